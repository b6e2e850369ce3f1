package app

// Outcome is how an application attempt ended, as far as logs can tell.
type Outcome struct {
	Kind OutcomeKind
	// Reason gives the evidence, in a sentence.
	Reason string
	// Signature is that of the error that ended it, as in [Failure].
	Signature string
}

// OutcomeKind is a verdict on an attempt.
type OutcomeKind string

// The outcomes. A log that has no end and is still named as in progress is
// running, although its driver may have been killed without a trace.
const (
	OutcomeSucceeded OutcomeKind = "succeeded"
	OutcomeFailed    OutcomeKind = "failed"
	OutcomeKilled    OutcomeKind = "killed"
	OutcomeRunning   OutcomeKind = "running"
	OutcomeUnknown   OutcomeKind = "unknown"
)

// EndedBadly reports whether the run failed or was killed.
func (k OutcomeKind) EndedBadly() bool { return k == OutcomeFailed || k == OutcomeKilled }
