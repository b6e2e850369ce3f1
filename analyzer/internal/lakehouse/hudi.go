package lakehouse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// hudiCommands tell SQL's statements apart, which Hudi carries out as upserts and deletes.
var hudiCommands = map[string]app.Operation{
	"MergeIntoHoodieTableCommand":      app.OperationMerge,
	"UpdateHoodieTableCommand":         app.OperationUpdate,
	"CreateHoodieTableAsSelectCommand": app.OperationCreate,
}

// hudi restates Hudi's spans. A streamer's own jobs on its source are no write.
func (r *run) hudi(h *app.Hudi) (drafts []*draft) {
	if h == nil {
		return nil
	}
	owners := make([]*statement.Statement, len(r.app.Stages))
	for _, s := range r.statements {
		for _, i := range s.Stages {
			owners[i] = s
		}
	}
	for i := range h.Spans {
		if span := &h.Spans[i]; span.BasePath != "" && len(span.Stages) > 0 {
			r.learnCatalogName(span, owners[span.Stages[0]])
		}
	}
	for i := range h.Spans {
		span := &h.Spans[i]
		if span.Operation == app.OpStreamerSync || span.Operation == app.OpUnknown {
			continue
		}
		d := &draft{Write: app.Write{
			Span: span.Span, Failed: span.Failed, HudiSpan: app.Some(i), StreamID: span.StreamID, BatchID: span.BatchID,
			Command: cmp.Or(span.WriteType, strings.ToLower(string(span.Operation))),
		}}
		var owner *statement.Statement
		for _, index := range span.Stages {
			d.stages = append(d.stages, stage{index: index, phase: h.Stages[index].Phase})
			if owner == nil || owners[index] != nil && h.Stages[index].Phase == app.PhaseDataWrite {
				owner = owners[index]
			}
		}
		if owner != nil {
			d.QueryID = app.Some(owner.Head.ID)
		}
		if d.Table, d.Operation = r.hudiTable(span), hudiOperation(span, owner); d.Operation == app.OperationWrite {
			d.Command = ""
		}
		drafts = append(drafts, d)
	}
	return drafts
}

// learnCatalogName takes a table's name from the scan that its UPDATE or DELETE makes of it, outside any plan.
func (r *run) learnCatalogName(span *app.HudiSpan, owner *statement.Statement) {
	if owner == nil || owner.Name != "UpdateHoodieTableCommand" && owner.Name != "DeleteHoodieTableCommand" {
		return
	}
	var names []string
	for _, i := range owner.Stages {
		for _, rdd := range r.app.Stages[i].RDDs {
			for _, table := range r.tables.Scope(rdd.Scope).Tables {
				if strings.HasSuffix(table.Name, "."+span.Table) && !slices.Contains(names, table.Name) {
					names = append(names, table.Name)
				}
			}
		}
	}
	if len(names) == 1 { // a subquery may read its namesake in another database
		r.tables.Learn(app.Table{Name: names[0], Path: span.BasePath, Format: app.FormatHudi})
	}
}

// hudiTable returns a span's table. The name in Hudi's labels is not a catalog's, so it is used only where the
// path is unknown.
func (r *run) hudiTable(span *app.HudiSpan) app.Table {
	if span.BasePath == "" {
		return app.Table{Name: span.Table, Format: app.FormatHudi}
	}
	return r.tables.Complete(app.Table{Path: span.BasePath, Format: app.FormatHudi})
}

func hudiOperation(span *app.HudiSpan, owner *statement.Statement) app.Operation {
	switch kind := span.WriteType; {
	case span.Operation != app.OpWrite:
		return app.Operation(span.Operation)
	case owner != nil && hudiCommands[owner.Name] != "":
		return hudiCommands[owner.Name]
	case strings.Contains(kind, "overwrite"):
		return app.OperationOverwrite
	case strings.Contains(kind, "upsert"):
		return app.OperationUpsert
	case strings.Contains(kind, "insert"):
		return app.OperationAppend
	case strings.Contains(kind, "delete"):
		return app.OperationDelete
	}
	return app.OperationWrite
}
