package app

// FindingKind names a check, in snake_case, such as "data_skew".
type FindingKind string

// Finding is something worth fixing, with its evidence. Stages that share a
// key and a fault are folded into one finding, which describes the worst of them.
type Finding struct {
	Kind  FindingKind
	Title string // the same for every finding of a kind

	StageID, StageAttempt Opt[int] // unknown if it concerns no single stage
	StageKey              string
	QueryID               Opt[int64]
	Table                 string // the table or the scanned data
	Format                Format // of a Hudi, Delta or Iceberg table
	Phase                 Phase
	Stream                string // the name of the streaming query
	Occurrences           int64  // stage attempts, scans or commits folded into it

	Evidence, Threshold, Advice string
	Setting                     string // the setting to move, if there is one

	// RecoverableCoreMillis estimates what a fix would save, given Assumption.
	// Findings overlap, so a sum over several kinds overstates it.
	RecoverableCoreMillis Opt[int64]
	Assumption            string
}

// Withheld is a check that could not run, so that its silence proves nothing.
type Withheld struct {
	Kind   FindingKind
	Reason string
}
