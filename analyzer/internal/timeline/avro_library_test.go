package timeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hamba/avro/v2"
	twmb "github.com/twmb/avro"

	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/versus"
)

// taggedMetadata is [metadata] with the exact names that a library needs.
type taggedMetadata struct {
	OperationType         string `avro:"operationType"`
	PartitionToWriteStats map[string][]struct {
		FileID           string `avro:"fileId"`
		Path             string `avro:"path"`
		PrevCommit       string `avro:"prevCommit"`
		NumWrites        *int64 `avro:"numWrites"`
		NumInserts       *int64 `avro:"numInserts"`
		NumUpdateWrites  *int64 `avro:"numUpdateWrites"`
		NumDeletes       *int64 `avro:"numDeletes"`
		TotalWriteBytes  *int64 `avro:"totalWriteBytes"`
		FileSizeInBytes  *int64 `avro:"fileSizeInBytes"`
		TotalWriteErrors int64  `avro:"totalWriteErrors"`
	} `avro:"partitionToWriteStats"`
	PartitionToReplaceFileIDs map[string][]string `avro:"partitionToReplaceFileIds"`
	ExtraMetadata             map[string]string   `avro:"extraMetadata"`
	TimeTakenInMillis         *int64              `avro:"timeTakenInMillis"`
	TotalFilesDeleted         *int64              `avro:"totalFilesDeleted"`
	CommitsRollback           []string            `avro:"commitsRollback"`
	InstantsToRollback        []string            `avro:"instantsToRollback"`
	HoodieRestoreMetadata     map[string][]struct {
		TotalFilesDeleted int64 `avro:"totalFilesDeleted"`
	} `avro:"hoodieRestoreMetadata"`
}

// avroInstant is the record of a completed instant, with its schema as each library parses it.
type avroInstant struct {
	name  string
	datum []byte
	hamba avro.Schema
	twmb  *twmb.Schema
}

// avroInstants returns those of all the tables that our workloads wrote. Hudi compresses none.
func avroInstants(tb testing.TB) (instants []avroInstant) {
	tb.Helper()
	tables, parsed := os.DirFS(fixture.Path(tb, "testdata/hudi/tables")), map[string]avroInstant{}
	err := fs.WalkDir(tables, ".", func(name string, entry fs.DirEntry, err error) error {
		if state := path.Ext(name); err != nil || entry.IsDir() || state == ".requested" || state == ".inflight" {
			return err
		}
		data, err := fs.ReadFile(tables, name)
		if !bytes.HasPrefix(data, []byte(avroMagic)) {
			return err
		}
		header, datum, err := firstBlock(data)
		if err != nil {
			return err
		}
		text := header["avro.schema"]
		instant, known := parsed[string(text)]
		if !known {
			var hambaErr, twmbErr error
			instant.hamba, hambaErr = schemas{}.parse(text)
			instant.twmb, twmbErr = twmb.Parse(string(text))
			parsed[string(text)], err = instant, errors.Join(hambaErr, twmbErr)
		}
		instant.name, instant.datum = name, datum
		instants = append(instants, instant)
		return err
	})
	if err != nil || len(instants) < 100 {
		tb.Fatalf("found %d instants: %v", len(instants), err)
	}
	return instants
}

func TestTheWalkerReadsWhatALibraryReads(t *testing.T) {
	for _, instant := range avroInstants(t) {
		var got, want metadata
		var tagged taggedMetadata
		_, libraryErr := instant.twmb.Decode(instant.datum, &tagged, twmb.SkipUnknown())
		text, err := json.Marshal(tagged)
		if err := errors.Join(libraryErr, err, json.Unmarshal(text, &want), newWalker().decodeDatum(instant.hamba, instant.datum, &got)); err != nil {
			t.Fatalf("%s: %v", instant.name, err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-library +walker):\n%s", instant.name, diff)
		}
	}
}

// Each level doubles the values, none of which takes a byte. This is what the walker
// is kept for: at 26 levels twmb/avro already takes most of a minute, and cannot be interrupted.
func TestASmallSchemaCannotMakeEndlessWork(t *testing.T) {
	text := `{"type": "record", "name": "R0", "fields": []}`
	for level := 1; level <= 14; level++ {
		text = fmt.Sprintf(`{"type": "record", "name": "R%d", "fields": [{"name": "a", "type": %s}, {"name": "b", "type": "R%d"}]}`, level, text, level-1)
	}
	schema, err := schemas{}.parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if err := newWalker().decodeDatum(schema, nil, &metadata{}); !errors.Is(err, errAvroCut) {
		t.Errorf("error %v", err)
	}
}

// BenchmarkWalkerAgainstLibraries decodes every Avro instant of the fixtures, with schemas that are already parsed.
func BenchmarkWalkerAgainstLibraries(b *testing.B) {
	instants := avroInstants(b)
	all := func(b *testing.B, decode func(avroInstant) error) func() {
		return func() {
			for _, instant := range instants {
				if err := decode(instant); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	walk := func(i avroInstant) error { return newWalker().decodeDatum(i.hamba, i.datum, new(metadata)) }
	b.Run("hamba", func(b *testing.B) {
		// It fills a struct only if its pointers are where the schema's unions are, which differs among Hudi's records.
		versus.Run(b, all(b, walk), all(b, func(i avroInstant) error { return avro.Unmarshal(i.hamba, i.datum, new(any)) }))
	})
	b.Run("twmb", func(b *testing.B) {
		versus.Run(b, all(b, walk), all(b, func(i avroInstant) error {
			_, err := i.twmb.Decode(i.datum, new(taggedMetadata), twmb.SkipUnknown())
			return err
		}))
	})
}
