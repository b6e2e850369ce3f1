package analyzer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/codec"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/worker/source"
)

func find(tb testing.TB, location string) []analyzer.Log {
	tb.Helper()
	logs, err := source.Logs(tb.Context(), location)
	if err != nil || len(logs) == 0 {
		tb.Fatalf("%s: %d logs, error %v", location, len(logs), err)
	}
	return logs
}

func replay(tb testing.TB, log analyzer.Log) *app.Application {
	tb.Helper()
	a, err := analyzer.Replay(tb.Context(), log, analyzer.Limits{})
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

// ownLogs returns the logs that Spark wrote for this project.
func ownLogs(tb testing.TB) []analyzer.Log { return find(tb, fixture.Path(tb, "testdata/logs")) }

func ownLog(tb testing.TB, name string) analyzer.Log {
	return find(tb, fixture.Path(tb, "testdata/logs", name))[0]
}

// textOf returns a log's decoded lines, with their line ends.
func textOf(tb testing.TB, log analyzer.Log) []string {
	tb.Helper()
	var text strings.Builder
	for _, part := range log.Parts {
		stored, err := part.Open(tb.Context())
		if err != nil {
			tb.Fatal(err)
		}
		err = codec.Decode(&text, stored)
		if _, damaged := errors.AsType[*codec.DamageError](err); (err != nil && !damaged) || stored.Close() != nil {
			tb.Fatal(err)
		}
	}
	return slices.Collect(strings.Lines(text.String()))
}

func memoryPart(name, content string) analyzer.Part {
	return analyzer.Part{
		Name: name, Size: int64(len(content)), Version: fmt.Sprint(crc32.ChecksumIEEE([]byte(content))),
		Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil },
	}
}

func memoryLog(lines ...string) analyzer.Log {
	return analyzer.Log{URL: "file:///logs/test", Parts: []analyzer.Part{memoryPart("test", strings.Join(lines, ""))}}
}

// equalModels compares in the stored form, which is far faster than a diff and as strict.
func equalModels(a, b *app.Application) bool {
	return bytes.Equal((&analyzer.Snapshot{App: a}).Encode(), (&analyzer.Snapshot{App: b}).Encode())
}

func assertSameModel(tb testing.TB, want, got *app.Application) {
	tb.Helper()
	if !equalModels(want, got) {
		tb.Fatalf("the models differ:\n%.4000s", cmp.Diff(want, got, cmpopts.EquateEmpty()))
	}
}
