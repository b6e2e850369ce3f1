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
}

func candidateOf(row *table.LogRow) candidate {
	return candidate{row.Log, row.AppKey, row.Events.V, row.Completed.V, row.HasRows, row.DuplicateOf}
}

// stands reports whether the log has rows or could have.
func (c *candidate) stands() bool { return c.HasRows || c.DuplicateOf != "" }

// byCompleteness puts the log that counts first among those of its application.
func byCompleteness(a, b candidate) int {
	if a.Key != b.Key {
		return cmp.Compare(a.Key, b.Key)
	}
	if a.Completed != b.Completed {
		if a.Completed {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.Events, a.Events), cmp.Compare(a.Log, b.Log))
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
