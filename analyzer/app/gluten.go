package app

// Gluten says how much of an application Apache Gluten could run natively.
type Gluten struct {
	Rules         string // the rule set's name
	GlutenVersion string // the release that the rules describe
	Method        GlutenMethod
	Verdict       GlutenVerdict
	NativeEngine  string // such as Gluten, Photon or Comet, if the run already used one

	// TaskTimeMillis is the whole that the parts below divide.
	TaskTimeMillis int64
	Supported      GlutenPart // stages whose every operator would run natively
	Unsupported    GlutenPart // stages with an operator that would fall back
	Unsure         GlutenPart // stages of which the log says too little
	Native         GlutenPart // stages that already ran on a native engine
	RDD            GlutenPart // work outside Spark SQL

	// AssumedGain is the fraction of supported time taken to be saved. It is a
	// setting, never a measurement.
	AssumedGain float64
	// AssumedSavingMillis is supported time times AssumedGain. It is unknown
	// for a run that is already native or has no task time.
	AssumedSavingMillis Opt[int64]

	Blockers []GlutenBlocker // most time unlocked first, then most time blocked
	Caveats  []string        // sorted
}

// GlutenPart is a part of an application's task time.
type GlutenPart struct {
	Millis int64
	Share  Opt[float64] // of the whole, from 0 to 1
}

// GlutenMethod is how a rule set turns verdicts on operators into time.
type GlutenMethod string

// The methods of qualification.
const (
	// GlutenByTaskTime gives each stage's task time to one part, so that the parts add up.
	GlutenByTaskTime GlutenMethod = "task-time"
	// GlutenByCodegenTime is the method of Gluten's Qualification Tool: it
	// divides executor run time in the ratio of whole-stage-codegen durations.
	GlutenByCodegenTime GlutenMethod = "codegen-time"
)

// GlutenVerdict says whether an application is worth trying on Gluten.
type GlutenVerdict string

// The verdicts on an application.
const (
	GlutenRecommended    GlutenVerdict = "recommended"
	GlutenNotRecommended GlutenVerdict = "not_recommended"
	GlutenUndecided      GlutenVerdict = "unsure" // recommended only if its unsure time is supported
	GlutenAlreadyNative  GlutenVerdict = "already_native"
	GlutenNoTasks        GlutenVerdict = "no_tasks"
)

// GlutenBlocker is one thing that keeps work off the native engine, or may.
type GlutenBlocker struct {
	Name   string // such as "Function sequence"; equal across applications
	Kind   string // operator, function, udf, type, scan, write, setting or log
	Reason string
	Unsure bool // the log does not show whether it blocks

	// Count is how many operators have it, or for a setting how many queries.
	// BlockedMillis is the task time of the stages that have it, so blockers
	// overlap. GlutenByCodegenTime also charges both for every ancestor.
	Count, BlockedMillis int64
	// UnlockedMillis is the task time of the stages that nothing else blocks.
	// It is unknown under GlutenByCodegenTime.
	UnlockedMillis Opt[int64]

	// The first place where it occurs.
	QueryID  Opt[int64]
	Operator string
}

// GlutenSupport is the verdict on one operator.
type GlutenSupport string

// The verdicts on an operator.
const (
	GlutenSupported   GlutenSupport = "supported"
	GlutenUnsupported GlutenSupport = "unsupported"
	GlutenUnsure      GlutenSupport = "unsure"
	GlutenHeldBack    GlutenSupport = "held back" // supported, but counted with an operator that is not
	GlutenNeutral     GlutenSupport = "neutral"   // does no work that an engine could take over
	GlutenNative      GlutenSupport = "native"
)

// GlutenNode is one operator of an explained plan. A plan lists them in pre-order.
type GlutenNode struct {
	Node    int // an index into Query.Plan
	Depth   int
	Reused  bool // listed before, so its children are left out
	Support GlutenSupport
	Reasons []string
}
