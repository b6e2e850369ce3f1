package app

// Identity recognises a job, its stages and its queries across runs.
type Identity struct {
	// JobKey is readable text that every run of a recurring job shares. A run
	// that nothing ties to others has a key of its own and the source [JobUngrouped].
	JobKey       string
	JobKeySource JobKeySource
	// Arguments are the program's own, with what differs between runs masked. Runs
	// of one job are compared only with those that have the same. It is empty if
	// there are none, or if the log does not show them.
	Arguments string
	// Interactive says that a person or a client may have driven it, as in a shell, a notebook or a SQL server.
	Interactive bool
	Queue       string          // the YARN queue or Kubernetes namespace, if the log names one
	Tables      []string        // those that plans read or write, and Hudi's; sorted
	Stages      []StageIdentity // one for each of Application.Stages
	Queries     []QueryIdentity // one for each of Application.Queries
}

// JobKeySource says how a job key was derived.
type JobKeySource string

// The sources of a job key, in the order in which they are tried.
const (
	JobFromRule       JobKeySource = "rule"
	JobFromProperty   JobKeySource = "property"
	JobFromAirflow    JobKeySource = "airflow"
	JobFromDatabricks JobKeySource = "databricks"
	JobFromGlue       JobKeySource = "glue"
	JobFromKubernetes JobKeySource = "kubernetes"
	JobFromName       JobKeySource = "name"
	JobFromScript     JobKeySource = "script"
	JobFromQueries    JobKeySource = "queries"
	JobUngrouped      JobKeySource = "ungrouped"
)

// StageIdentity recognises a stage across runs of one job. Stages that repeat
// the same work, as in a loop or a stream, share a key: add them up.
type StageIdentity struct {
	Key    string
	Source StageKeySource
	// Label says in a few words what the stage does, such as "scan orders, join, aggregate".
	Label string
}

// StageKeySource says how a stage key was derived.
type StageKeySource string

// The sources of a stage key.
const (
	StageFromHudi     StageKeySource = "hudi"      // table, operation, phase and call site
	StageFromPlan     StageKeySource = "plan"      // the query and the part of its plan that the stage computes
	StageFromCallSite StageKeySource = "call_site" // call sites, operations and parent stages
)

// QueryIdentity recognises a query and its plans across runs.
type QueryIdentity struct {
	// Key names what the query computes, whichever plan Spark chose for it.
	Key string
	// The hashes change with the plan's operators, but not with literals, ids
	// or partition counts. Without adaptive execution they are equal.
	InitialPlanHash, FinalPlanHash string
}
