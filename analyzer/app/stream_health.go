package app

// Pace says how a stream keeps up with its input.
type Pace string

// The paces of a stream.
const (
	PaceKeepingUp Pace = "keeping_up"
	// PaceOnTime says that batches end within their trigger, but the source does not tell what it holds back.
	PaceOnTime        Pace = "on_time"
	PaceFallingBehind Pace = "falling_behind"
	PaceCatchingUp    Pace = "catching_up"
	PaceIdle          Pace = "idle"
	PaceUnknown       Pace = "unknown"
)

// StreamStatus says whether a run of a stream has ended, and how.
type StreamStatus string

// The statuses of a stream's run.
const (
	StreamActive    StreamStatus = "active"    // the log has no end of it
	StreamStopped   StreamStatus = "stopped"   // on purpose, by finishing its data, or with its application
	StreamRestarted StreamStatus = "restarted" // it failed, and the application started it again
	StreamDied      StreamStatus = "died"      // it failed, and the application did not
)

// StreamHealth is how one run of a stream stood when it was last seen.
type StreamHealth struct {
	Stream
	SeenAt Time // its end, else the application's last event
	Status StreamStatus
	Error  string // the signature of the failure that ended it

	Batches                   []int // its progress reports in order of time, as indexes into Application.Batches
	FirstBatchAt, LastBatchAt Time  // the starts of those that ran
	// TriggerMillis is inferred from when batches began, since Spark does not log it.
	TriggerMillis Opt[int64]
	// RecentBatchMillis is the median of the batches by which Pace was judged.
	RecentBatchMillis Opt[int64]

	Pace     Pace
	Evidence string // for Pace
	// Stuck says that it is behind because its last batch does not end.
	Stuck bool
	// BehindSince is since when it has been falling behind without a break, if it now is.
	BehindSince Time
	// BehindMillis is the time for which it was falling behind, in all. It is unknown if it ran too little to tell.
	BehindMillis Opt[int64]
	// StateEvidence is empty unless its state grows without bound.
	StateEvidence string
}

// Label is what to call the stream: its name, else the start of its id.
func (s *Stream) Label() string {
	if s.Name != "" {
		return s.Name
	}
	return "query " + s.ID[:min(len(s.ID), 8)]
}

// GroupRuns gathers the runs of each stream, in order. A restart has the
// same id, or if it lacks the checkpoint, a new id and only the same name.
func GroupRuns(runs []StreamHealth) (streams [][]*StreamHealth) {
	byID, byName := map[string]int{}, map[string]int{}
	for i := range runs {
		run := &runs[i]
		n, known := byID[run.ID]
		if !known && run.Name != "" {
			n, known = byName[run.Name]
		}
		if !known {
			n, streams = len(streams), append(streams, nil)
		}
		byID[run.ID], byName[run.Name], streams[n] = n, n, append(streams[n], run)
	}
	return streams
}
