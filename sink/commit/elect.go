package commit

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/sink/table"
)

// candidate is what an election knows of a log.
type candidate struct {
	Log         string `json:"log"`
	Key         string `json:"key"`
	Events      int64  `json:"events,omitempty"`
	Completed   bool   `json:"completed,omitempty"`
	HasRows     bool   `json:"has_rows,omitempty"` // in the tables, or staged
	DuplicateOf string `json:"duplicate_of,omitempty"`
	Pruned      bool   `json:"pruned,omitempty"`
	// SegmentDays are those in which a long application has rows.
	SegmentDays []string `json:"segment_days,omitempty"`
}

func candidateOf(row *table.LogRow) candidate {
	return candidate{row.Log, row.AppKey, row.Events.V, row.Completed.V, row.HasRows, row.DuplicateOf, row.Pruned, row.SegmentDays}
}

// stands reports whether the log takes part in an election: it has rows, or is a duplicate that could get
// them.
func (c *candidate) stands() bool { return c.HasRows || c.DuplicateOf != "" }

// Completeness is how much of its application a log holds.
type Completeness struct {
	Log       string
	Events    int64
	Completed bool
}

// Compare orders the logs of one application, with the one that counts first. The number
// of events matters more than the end, since a finished copy with fewer has lost some.
func (c Completeness) Compare(other Completeness) int {
	switch {
	case c.Events != other.Events:
		return cmp.Compare(other.Events, c.Events)
	case c.Completed == other.Completed:
		return cmp.Compare(c.Log, other.Log)
	case c.Completed:
		return -1
	}
	return 1
}

func (c *candidate) completeness() Completeness { return Completeness{c.Log, c.Events, c.Completed} }

// byCompleteness groups logs by application, and puts the one that counts first in each group.
func byCompleteness(a, b candidate) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), a.completeness().Compare(b.completeness()))
}

// copiesOfPruned returns the newcomers that hold no more than a pruned log of their
// application did. Without it, moving an archive would bring back all that was pruned.
func copiesOfPruned(newcomers, held []candidate) (copies []string) {
	prunedEvents := map[string]int64{}
	for _, c := range held {
		if c.Pruned {
			prunedEvents[c.Key] = max(prunedEvents[c.Key], c.Events)
		}
	}
	for _, c := range newcomers {
		if events, pruned := prunedEvents[c.Key]; pruned && c.HasRows && c.Events <= events {
			copies = append(copies, c.Log)
		}
	}
	return copies
}

// elect chooses one log for each application. Logs of one application share
// its start day and id, and so a partition: no election needs to see another.
//
// It returns the losers whose rows must change, each with its winner, and the
// winners that have no rows yet.
func elect(candidates []candidate) (demoted map[string]string, promoted []string) {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.stands() })
	slices.SortFunc(candidates, byCompleteness)
	demoted = map[string]string{}
	var winner candidate
	for i, c := range candidates {
		switch {
		case i == 0 || c.Key != winner.Key:
			if winner = c; !c.HasRows {
				promoted = append(promoted, c.Log)
			}
		case c.HasRows || c.DuplicateOf != winner.Log:
			demoted[c.Log] = winner.Log
		}
	}
	return demoted, promoted
}
