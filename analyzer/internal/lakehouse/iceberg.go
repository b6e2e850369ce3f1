package lakehouse

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// iceberg returns the writes to Iceberg tables. Iceberg labels only its maintenance, so the plan tells the rest.
func (r *run) iceberg() (drafts []*draft) {
	maintenance := actions{}
	for _, s := range r.statements {
		d, isMaintenance := maintenance.add(r, s)
		if !isMaintenance {
			d = r.icebergWrite(s)
		}
		if d != nil {
			drafts = append(drafts, d)
		}
	}
	return drafts
}

func (r *run) icebergWrite(s *statement.Statement) *draft {
	if s.Name == "ReplaceData" || s.Name == "WriteDelta" {
		return r.icebergRowChange(s)
	}
	table := r.tables.Target(s)
	if s.Node == nil || table.Format != app.FormatIceberg {
		return nil
	}
	c, found := sparkCommand(s)
	if !found {
		return nil
	}
	d := newDraft(s, table, c.operation, c.word)
	for _, i := range s.Stages {
		logged := &r.app.Stages[i]
		d.stages = append(d.stages, stage{index: i, phase: r.appendPhase(logged, r.app.Query(logged.QueryID.V))})
	}
	d.Changes = r.icebergChanges(d, s.Queries)
	if d.Operation != app.OperationDelete && d.Operation != app.OperationAlter {
		d.RowsInserted = d.RowsWritten
	}
	return d
}

// icebergChanges reads the commit's counts, which Iceberg posts from 1.11 on Spark 4. Its tasks report rows and bytes in any release.
func (r *run) icebergChanges(d *draft, queries []*app.Query) (c app.Changes) {
	c.RowsWritten, c.BytesAdded = r.output(d.stages, app.PhaseDataWrite)
	for _, q := range queries {
		// A staged table commits later, and its write posts nothing or zeros.
		if node := statement.CommandOf(q).Node; node != nil && node.Metric("total number of data files").V > 0 {
			c.RowsWritten, c.BytesAdded = node.Metric("number of added records"), node.Metric("total size of added files (bytes)")
			c.FilesAdded, c.DeleteFilesAdded = node.Metric("number of added data files"), node.Metric("number of added delete files")
			c.FilesRemoved, c.BytesRemoved = node.Metric("number of removed data files"), node.Metric("total size of removed files (bytes)")
		}
	}
	return c
}
