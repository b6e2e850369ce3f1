package regress

import "github.com/stagescan/stagescan/analyzer/app"

// Cause is a kind of change that makes a job slower or dearer.
type Cause string

// The causes, in order of precedence. What was measured to account for the
// increase comes first, then what was changed, then what may follow from a change.
const (
	CauseFailures     Cause = "failures"
	CauseMoreInput    Cause = "more_input"
	CauseFewerCores   Cause = "fewer_cores"
	CauseMoreCores    Cause = "more_cores"
	CauseSparkVersion Cause = "spark_version"
	CauseSetting      Cause = "setting_changed"
	CausePlan         Cause = "plan_changed"
	CauseSkew         Cause = "skew"
	CauseStraggler    Cause = "straggler"
	CauseMoreShuffle  Cause = "more_shuffle"
	CauseDriver       Cause = "driver_time"
	CauseUnknown      Cause = "unknown" // the logs show none of the others
)

// Evidence is one difference between a slow sample and its references. It is one of the types below.
type Evidence interface{ Cause() Cause }

// Shift is a figure of the slow sample beside its median over the references.
type Shift struct{ Now, Usual int64 }

type (
	// FailedTasks is the milliseconds that failed tasks took.
	FailedTasks Shift
	// RetriedRun is an application that the cluster manager started again.
	RetriedRun struct{ Retries int }
	// RetriedStage is a blamed stage with more attempts than usual.
	RetriedStage struct {
		Stage   int
		Retries int64
	}
	// MoreInput is input records, or else bytes, of one stage or of all.
	MoreInput struct {
		Shift
		Stage app.Opt[int]
		Bytes bool
		Table *TableGrowth // nil if no one table shows it
	}
	// MoreShuffle is the shuffled records that a stage read.
	MoreShuffle struct {
		Shift
		Stage int
	}
	// FewerCores is the peak of cores, while tasks had to wait.
	FewerCores Shift
	// MoreCores is the peak of cores, for much the same work.
	MoreCores Shift
	// SparkVersion is a change of Spark.
	SparkVersion struct{ Now, Usual string }
	// ChangedSettings lists settings by key.
	ChangedSettings []ChangedSetting
	// ChangedPlan is a query of a blamed stage that ran with a plan that no reference had.
	ChangedPlan struct {
		Now QueryRun
		// Earlier is zero for a query that is new altogether.
		Earlier QueryRun
	}
	// Skew is a stage held up by a task that had more to read.
	Skew struct{ *StageAttempt }
	// Straggler is a stage held up by a task that had no more to read.
	Straggler struct{ *StageAttempt }
	// DriverTime is the milliseconds in which no Spark job ran.
	DriverTime Shift
)

// ChangedSetting is a setting whose value differs from that of most references. An unknown value is unset.
type ChangedSetting struct {
	Key        string
	Now, Usual app.Opt[string]
}

// QueryRun is one execution of a query.
type QueryRun struct {
	Sample *Sample
	ID     int64
}

// Cause implements [Evidence].
func (FailedTasks) Cause() Cause { return CauseFailures }

// Cause implements [Evidence].
func (RetriedRun) Cause() Cause { return CauseFailures }

// Cause implements [Evidence].
func (RetriedStage) Cause() Cause { return CauseFailures }

// Cause implements [Evidence].
func (MoreInput) Cause() Cause { return CauseMoreInput }

// Cause implements [Evidence].
func (MoreShuffle) Cause() Cause { return CauseMoreShuffle }

// Cause implements [Evidence].
func (FewerCores) Cause() Cause { return CauseFewerCores }

// Cause implements [Evidence].
func (MoreCores) Cause() Cause { return CauseMoreCores }

// Cause implements [Evidence].
func (SparkVersion) Cause() Cause { return CauseSparkVersion }

// Cause implements [Evidence].
func (ChangedSettings) Cause() Cause { return CauseSetting }

// Cause implements [Evidence].
func (ChangedPlan) Cause() Cause { return CausePlan }

// Cause implements [Evidence].
func (Skew) Cause() Cause { return CauseSkew }

// Cause implements [Evidence].
func (Straggler) Cause() Cause { return CauseStraggler }

// Cause implements [Evidence].
func (DriverTime) Cause() Cause { return CauseDriver }
