package app

// Platform is where and how an application ran, as far as that decides which advice can work.
type Platform struct {
	Manager Manager
	Mode    Mode
	Dynamic bool // Spark's dynamic allocation added and removed its executors
	GPU     bool // its tasks ran on GPUs, so idle CPU cores are no waste
}

// Manager is what gave an application its executors.
type Manager string

// The cluster managers. That of any other application is empty.
const (
	ManagerLocal      Manager = "local"
	ManagerStandalone Manager = "standalone"
	ManagerYARN       Manager = "yarn"
	ManagerKubernetes Manager = "kubernetes"
	ManagerDatabricks Manager = "databricks"
)

// Mode says what an application waits for while it runs no job.
type Mode string

// The modes.
const (
	ModeBatch       Mode = "batch"       // only its own driver
	ModeInteractive Mode = "interactive" // perhaps a person or a client
	ModeStream      Mode = "stream"      // its next batch
)
