package analyzer

import (
	"context"
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/commits"
	"github.com/stagescan/stagescan/analyzer/internal/holding"
	"github.com/stagescan/stagescan/analyzer/internal/hudi"
	"github.com/stagescan/stagescan/analyzer/internal/lakehouse"
	"github.com/stagescan/stagescan/analyzer/internal/lineage"
	"github.com/stagescan/stagescan/analyzer/internal/naming"
	"github.com/stagescan/stagescan/analyzer/internal/outcome"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// Analyze replays a log and explains it.
func Analyze(ctx context.Context, log Log, opts Options) (*app.Analysis, error) {
	application, err := Replay(ctx, log, opts.Limits)
	if err != nil {
		return nil, err
	}
	return Explain(log.URL, application, opts)
}

// Explain applies the outcome, table, Gluten, identity and findings rules to an
// application that came from the log at logURL or from its snapshot.
func Explain(logURL string, a *app.Application, opts Options) (*app.Analysis, error) {
	return ExplainSegment(logURL, a, app.Tally{}, opts)
}

// ExplainSegment is [Explain] for a segment, given the [app.Analysis.Tally] of the one before it.
func ExplainSegment(logURL string, a *app.Application, earlier app.Tally, opts Options) (_ *app.Analysis, err error) {
	defer recoverAsError(logURL, &err)
	statements := statement.Of(a)
	analysis := &app.Analysis{Log: logURL, Key: KeyOf(logURL, a), App: a, Earlier: earlier, Hudi: hudi.Attribute(a, statements, opts.LabelsOnly)}
	tables := naming.NewDirectory(a, statements, earlier.Named...)
	analysis.Lakehouse = lakehouse.Attribute(a, analysis.Hudi, statements, tables)
	analysis.Lineage = lineage.Trace(a, &analysis.Lakehouse, statements, tables)
	analysis.Outcome, analysis.Days = outcome.Of(a), holding.ByDay(a)
	analysis.HudiEvidence = commits.Evidence(analysis)
	if analysis.Gluten, err = opts.Gluten.qualify(a, earlier.Gluten); err != nil {
		return nil, fmt.Errorf("qualify %s: %w", logURL, err)
	}
	opts.Config.apply(analysis)
	return analysis, nil
}
