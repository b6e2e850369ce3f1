package hudi_test

// These tests read testdata/hudi/pipelines, whose records list calls that may overlap, and the stage behind each file.

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

type pipeline struct {
	run
	Calls []pipelineCall `json:"calls"`
	Files []struct {
		Table, Class string
		StageID      int `json:"stage_id"`
	} `json:"files"`
}

type pipelineCall struct {
	Label, Operation, Index string
	Folder                  string `json:"table"`
	Name                    string // Hudi's, where it is not the folder's
	ConfiguredIndex         string `json:"configured_index"`
	Error                   string
	Start                   app.Time `json:"start_ms"`
	End                     app.Time `json:"end_ms"`
	Instants                []struct{ Instant, Operation string }
}

func (c *pipelineCall) covers(at app.Time) bool { return c.Start <= at && at <= c.End }

func (c *pipelineCall) changesTable() bool { return c.Operation != "none" && c.Operation != "read" }

func eachPipeline(t *testing.T, test func(*testing.T, *pipeline)) {
	for _, name := range []string{"1.0.2-append", "1.0.2-cdc", "1.0.2-sql", "1.0.2-stream"} {
		t.Run(name, func(t *testing.T) {
			record, err := os.ReadFile(fixture.Path(t, "testdata", "hudi", "pipelines", name+".json"))
			if err != nil {
				t.Fatal(err)
			}
			var p pipeline
			if err := json.Unmarshal(record, &p); err != nil {
				t.Fatal(err)
			}
			p.run = load(t, fixture.HudiRun{Name: name, Log: fixture.Path(t, "testdata", "hudi", "pipelines", name+".zstd")})
			test(t, &p)
		})
	}
}

// folderOf returns the last part of the base path of a stage's span.
func (p *pipeline) folderOf(stage int) string {
	if span := p.hudi.Stages[stage].Span; span.Valid {
		return path.Base(p.hudi.Spans[span.V].BasePath)
	}
	return ""
}

func TestPipelineStagesBelongToTheirCalls(t *testing.T) {
	eachPipeline(t, func(t *testing.T, p *pipeline) {
		for i, v := range p.hudi.Stages {
			s := &p.app.Stages[i]
			var folders []string
			for _, c := range p.Calls {
				if c.covers(s.SubmittedAt) && c.changesTable() {
					folders = append(folders, c.Folder)
				}
			}
			explained := v.Phase != app.PhaseUnknown && v.Operation != app.OpUnknown
			switch {
			case !s.Ran():
			case folders == nil && (v.Span.Valid || v.Phase != app.PhaseUnknown):
				t.Errorf("the user's stage %d got %+v", s.ID, v)
			case folders != nil && (!explained || !slices.Contains(folders, p.folderOf(i))):
				t.Errorf("stage %d worked on %v, and got %+v in %q", s.ID, folders, v, p.folderOf(i))
			}
		}
	})
}

func TestPipelineFilesNameStagesOfTheMatchingPhase(t *testing.T) {
	phases := map[string]app.Phase{"data": app.PhaseDataWrite, "service": app.PhaseExecution, "metadata": app.PhaseMetadataWrite}
	eachPipeline(t, func(t *testing.T, p *pipeline) {
		if len(p.Files) == 0 {
			t.Error("no file was checked")
		}
		for _, file := range p.Files {
			i, _ := p.app.Attempts(file.StageID)
			if got := p.hudi.Stages[i].Phase; got != phases[file.Class] || p.folderOf(i) != file.Table {
				t.Errorf("stage %d wrote a %s file of %s, and got %s of %s", file.StageID, file.Class, file.Table, got, p.folderOf(i))
			}
		}
	})
}

func TestPipelineSpansEqualTheRecord(t *testing.T) {
	eachPipeline(t, func(t *testing.T, p *pipeline) {
		matched := 0
		for _, c := range p.Calls {
			var want, got []string
			for _, instant := range c.Instants {
				if instant.Operation == string(app.OpRollback) {
					instant.Instant = "" // no job names a rollback's own instant
				}
				want = append(want, instant.Operation+" "+instant.Instant)
			}
			if c.Error != "" {
				want = append(want, string(app.OpWrite)+" ")
			}
			for _, s := range p.hudi.Spans {
				if !c.covers(s.Start) || !c.covers(s.End) || path.Base(s.BasePath) != c.Folder {
					continue
				}
				matched++
				got = append(got, string(s.Operation)+" "+s.Instant)
				rightWrite := strings.TrimSuffix(s.WriteType, "_prepped") == c.Operation &&
					(c.Index == "" || s.IndexType == c.Index) && s.AwaitsRecordIndex == (c.ConfiguredIndex != "")
				if s.Table != cmp.Or(c.Name, c.Folder) || s.Operation == app.OpWrite && !rightWrite {
					t.Errorf("%+v has the span %+v", c, s)
				}
			}
			slices.Sort(want)
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s has the spans %q, want %q", c.Label, got, want)
			}
		}
		if matched != len(p.hudi.Spans) {
			t.Errorf("%d of %d spans lie in no call", len(p.hudi.Spans)-matched, len(p.hudi.Spans))
		}
	})
}

// Both kinds of job run under a label that does not say what they are: the
// plan under cleaning's, and the metadata table's listing under the data table's.
func TestPipelineJobsUnderMisleadingLabels(t *testing.T) {
	r := load(t, fixture.HudiRun{Log: fixture.Path(t, "testdata", "hudi", "pipelines", "1.0.2-append.zstd")})
	clustering := r.hudi.Spans[slices.IndexFunc(r.hudi.Spans, func(s app.HudiSpan) bool { return s.Operation == app.OpClustering })]
	if first := r.hudi.Stages[clustering.Stages[0]]; first.SubPhase != "clusteringPlan" || !first.StaleLabel {
		t.Errorf("clustering begins with %+v", first)
	}
	listings := 0
	for i, v := range r.hudi.Stages {
		// These tables keep their own markers in the timeline server, so only their metadata tables list any.
		if strings.Contains(r.app.Stages[i].Description, "Obtaining marker files") {
			if listings++; v.Phase != app.PhaseMetadataWrite {
				t.Errorf("stage %d got %+v", r.app.Stages[i].ID, v)
			}
		}
	}
	if listings == 0 {
		t.Error("no stage was checked")
	}
}
