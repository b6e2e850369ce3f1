package timeline

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/google/go-cmp/cmp"
	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/stagescan/stagescan/analyzer/app"
)

func some(n int64) app.Opt[int64] { return app.Some(n) }

func describe(t *testing.T, action, content string) app.Instant {
	t.Helper()
	m, err := schemas{}.decodeMetadata([]byte(content))
	if err != nil {
		t.Fatal(err)
	}
	instant := app.Instant{ID: "77", Action: action}
	m.describe(&instant, 6)
	return instant
}

func TestProperties(t *testing.T) {
	got := parseProperties("\ufeff# comment \\\r\n  a=1\r\nb : x\\:y\\\\\nc\\ d  two \\\n    lines\n!e=1\nf=\\u00e9\\uD83D\\uDE00\\t\ng\n").values
	want := map[string]string{"a": "1", "b": `x:y\`, "c d": "two lines", "f": "é😀\t", "g": ""}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for comments, want := range map[string]app.Opt[int64]{
		"#Updated at 2025-01-01T18:14:59.900Z\n#Thu Jan 02 00:00:00 GMT+05:45 2025":        some(5*3600 + 45*60),
		"#Properties saved on Tue Dec 21 03:01:13 UTC 2021\n#Tue Dec 21 03:01:13 UTC 2021": some(0),
		"#Tue Dec 21 03:01:13 CST 2021":                                   {}, // Chicago or Shanghai
		"#Updated at 2025-01-01T00:00:00Z\n#Tue Dec 21 03:01:13 CST 2021": {},
		"": {},
	} {
		if got := parseProperties(comments).offsetSeconds(); got != want {
			t.Errorf("%q: offset %v, want %v", comments, got, want)
		}
	}
}

func TestFileNames(t *testing.T) {
	for name, want := range map[string]struct {
		stage, task      int64
		log, inheritable bool
	}{
		"a-0_3-14-26_77.parquet":      {14, 26, false, false},
		"a-0_5-324-0_77.parquet":      {324, 0, false, false},
		".a-0_77.log.1_0-52-126":      {52, 126, true, false},
		".a-0_77.log.1_0-52-126.cdc":  {52, 126, true, false},
		".a-0_60.log.2_1-0-1":         {0, 1, true, true},
		"a-0_0-9-10_77_1.log.parquet": {9, 10, true, false},
		"external.parquet":            {-1, -1, false, true},
	} {
		writes := describe(t, "deltacommit", commitJSON(name, 7)).Writes.V
		token := writes.Tokens[0]
		if token.Stage != want.stage || token.FirstTask != want.task || token.Inheritable != want.inheritable || (writes.LogFiles == 1) != want.log {
			t.Errorf("%s: %+v with %d log files, want %+v", name, token, writes.LogFiles, want)
		}
	}
}

func TestUnknownIsNotZero(t *testing.T) {
	if instant := describe(t, "commit", ""); instant.Writes.Valid {
		t.Errorf("an empty file: %+v", instant.Writes)
	}
	if writes := describe(t, "commit", `{"partitionToWriteStats": {}}`).Writes; !writes.Valid || writes.V.Bytes != some(0) {
		t.Errorf("a commit that wrote nothing: %+v", writes)
	}
	writes := describe(t, "commit", `{"partitionToWriteStats": {"": [{"numWrites": 1, "numInserts": 1}, {"numWrites": 2, "numInserts": null}]}}`).Writes.V
	if want := (app.Volume{Files: 2, Records: some(3)}); writes.Volume != want {
		t.Errorf("with counters missing: %+v, want %+v", writes.Volume, want)
	}
}

// No release of Hudi writes these keys, so the commits are synthetic.
func TestReportedLookups(t *testing.T) {
	counted := app.IndexLookup{Records: some(10), Hits: some(7), Misses: some(3), Shards: some(2)}
	for extra, want := range map[string][]app.CallerLookup{
		`"hoodie.rli.lookup.tag.records_looked_up": "10", "hoodie.rli.lookup.tag.hits": "7", "hoodie.rli.lookup.tag.misses": "3",
		 "hoodie.rli.lookup.tag.shards_read": "2", "hoodie.rli.lookup.dedupe.hits": "0"`: {
			{Caller: "dedupe", IndexLookup: app.IndexLookup{Hits: some(0)}}, {Caller: "tag", IndexLookup: counted},
		},
		`"hoodie.rli.lookup.tag.lookup_record_index_key_count": "10", "hoodie.rli.lookup.tag.lookup_record_index_key_hit_count": "7",
		 "hoodie.rli.lookup.tag.lookup_record_index_key_miss_count": "3", "hoodie.rli.lookup.tag.lookup_record_index_shards_read": "2"`: {
			{Caller: "tag", IndexLookup: counted},
		},
		`"hoodie.rli.lookup.stats": "{\"version\":1,\"lookup_record_index_key_count\":10,\"lookup_record_index_key_hit_count\":7,` +
			`\"lookup_record_index_shards_read\":2,\"lookup_record_index_log_files_read\":9}"`: {{IndexLookup: counted}},
		`"db.trips.rli.lookup.lookup_record_index_time": "250"`:                             {{IndexLookup: app.IndexLookup{Millis: some(250)}}},
		`"hoodie.rli.lookup.stats": "{\"version\":2,\"lookup_record_index_key_count\":10}"`: nil,
		`"hoodie.rli.lookup.tag.hits": "-1", "hoodie.rli.lookup.tag.misses": "many"`:        nil,
		`"config.hoodie.metrics.rli.lookup.enable": "true"`:                                 nil,
	} {
		got := describe(t, "commit", `{"extraMetadata": {`+extra+`}}`).Lookups
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", extra, diff)
		}
	}
}

func TestOnlyKnownStampsAreKept(t *testing.T) {
	for _, key := range appIDKeys {
		got := describe(t, "commit", `{"extraMetadata": {"`+key+`": "application_1_2", "hudi.version": "1.2.1", "_password": "hunter2", "schema": null}}`)
		want := app.Instant{ID: "77", Action: "commit", AppID: "application_1_2", HudiVersion: "1.2.1", Writes: got.Writes}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", key, diff)
		}
	}
}

// The library's encoder is the independent side of this test.
func TestAvroContainers(t *testing.T) {
	const schema = `{"type": "record", "name": "M", "fields": [
		{"name": "ratio", "type": "double"}, {"name": "weight", "type": "float"}, {"name": "done", "type": "boolean"},
		{"name": "kind", "type": {"type": "enum", "name": "K", "symbols": ["A", "B"]}},
		{"name": "digest", "type": {"type": "fixed", "name": "D", "size": 2}},
		{"name": "nested", "type": {"type": "map", "values": {"type": "array", "items": "bytes"}}},
		{"name": "commitsRollback", "type": {"type": "array", "items": "string"}},
		{"name": "totalFilesDeleted", "type": ["int", "null"]}, {"name": "timeTakenInMillis", "type": ["null", "long"]}]}`
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate} {
		var file bytes.Buffer
		encoder, err := ocf.NewEncoder(schema, &file, ocf.WithCodec(codec))
		if err != nil {
			t.Fatal(err)
		}
		if err := encoder.Encode(map[string]any{
			"ratio": 0.5, "weight": float32(2), "done": true, "kind": "B", "digest": [2]byte{1, 2}, "nested": map[string][][]byte{"k": {{1}, {}}},
			"commitsRollback": []string{"2", "1"}, "totalFilesDeleted": 300, "timeTakenInMillis": nil,
		}); err != nil {
			t.Fatal(err)
		}
		if err := encoder.Close(); err != nil {
			t.Fatal(err)
		}
		want := app.Instant{ID: "77", Action: "rollback", FilesDeleted: some(300), RolledBack: []string{"1", "2"}}
		if diff := cmp.Diff(want, describe(t, "rollback", file.String())); diff != "" {
			t.Errorf("%s (-want +got):\n%s", codec, diff)
		}
	}
}

func TestAvroThatWouldNeverEnd(t *testing.T) {
	huge := binary.AppendVarint(nil, 1<<60)
	for _, field := range []string{
		`"name": "skipped", "type": {"type": "array", "items": "null"}`,
		`"name": "commitsRollback", "type": {"type": "array", "items": "null"}`,
		`"name": "skipped", "type": {"type": "map", "values": "long"}`,
		`"name": "operationType", "type": "string"`,
		`"name": "operationType", "type": "long"`,
		`"name": "self", "type": "M"`,
	} {
		schema, err := avro.ParseWithCache(`{"type": "record", "name": "M", "fields": [{`+field+`}]}`, "", &avro.SchemaCache{})
		if err != nil {
			t.Fatal(err)
		}
		if err := newWalker().decodeDatum(schema, huge, &metadata{}); err == nil {
			t.Errorf("%s: no error", field)
		}
	}
}

// Visiting every field for every record would take ten billion steps.
func TestWideSchemaOverManyEmptyRecords(t *testing.T) {
	const fields, records = 20_000, 500_000
	schema := []byte(`{"type": "record", "name": "M", "fields": [{"name": "f", "type": "long"}`)
	for i := range fields {
		schema = fmt.Appendf(schema, `, {"name": "f%d", "type": "long"}`, i)
	}
	schema = append(schema, "]}"...)
	var block []byte
	for _, part := range []any{
		[]int32{1, avroDataBlock, 1, schemaHeaderKey, int32(len(schema))}, schema, int64(0), []int32{1, records}, make([]int32, records),
	} {
		block, _ = binary.Append(block, binary.BigEndian, part)
	}
	err := schemas{}.decodeBlock(block, int64(len(block)), func(archivedInstant) { t.Error("an empty record gave an instant") })
	if !errors.Is(err, errAvroCut) {
		t.Errorf("error %v", err)
	}
}

func TestJSONOfTooManyValuesIsRefusedUnread(t *testing.T) {
	commit := `{"partitionToWriteStats": {"p": [0` + strings.Repeat(",0", maxJSONValues+1) + `]}}`
	if _, err := (schemas{}).decodeMetadata([]byte(commit)); !errors.Is(err, errTooLarge) {
		t.Errorf("error %v", err)
	}
}

func TestHistoryOfTooManyRowsIsRefusedWhateverItsTotalSays(t *testing.T) {
	table := ours(t, "ledger_120")
	data := []byte(table.files[table.names(t, "*.parquet")[0]])
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	footer := reader.MetaData()
	footer.RowGroups[0].NumRows = maxValues/2 + 1
	footer.RowGroups = append(footer.RowGroups, footer.RowGroups[0])
	serialized, err := footer.Serialize(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	data = append(binary.LittleEndian.AppendUint32(append(data, serialized...), uint32(len(serialized))), "PAR1"...)
	if err := (schemas{}).readHistory(data, nil, func(archivedInstant) { t.Error("a row was read") }); !errors.Is(err, errTooLarge) {
		t.Errorf("error %v", err)
	}
}

func TestInvalidDefaultsAreTolerated(t *testing.T) {
	if _, err := (schemas{}).parse([]byte(`{"type": "record", "name": "M", "fields": [{"name": "a", "type": ["null", "int"], "default": "null"}]}`)); err != nil {
		t.Error(err)
	}
}

func seed(f *testing.F, table string, patterns ...string) {
	files := ours(f, table)
	for _, pattern := range patterns {
		f.Add([]byte(files.files[files.names(f, pattern)[0]]))
	}
}

func FuzzProperties(f *testing.F) {
	seed(f, "ledger_120", "hoodie.properties")
	f.Add([]byte("a\\\n\\u12=\\"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if offset := parseProperties(string(data)).offsetSeconds(); max(offset.V, -offset.V) > 14*3600 {
			t.Errorf("offset %v", offset)
		}
	})
}

func FuzzInstant(f *testing.F) {
	seed(f, "ledger_0150", "*.deltacommit", "*.clean")
	seed(f, "stock_120", "*.commit", "*.rollback", "*.restore")
	f.Add([]byte(`{"extraMetadata": {"hoodie.rli.lookup.stats": "{\"version\":1,\"hits\":1}"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		timeline := synthetic("1.replacecommit", string(data), "2.restore", string(data)).read(t, nil)
		writes, inTokens := timeline.Instants[0].Writes.V, int64(0)
		for _, token := range writes.Tokens {
			inTokens += token.Files
		}
		if inTokens != writes.Files {
			t.Errorf("%d files, but %d by token", writes.Files, inTokens)
		}
	})
}

func fuzzArchive(f *testing.F, files func(data string) *memTable) {
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, problem := range files(string(data)).read(t, nil).Problems() {
			if !strings.HasPrefix(problem, ".hoodie/") {
				t.Errorf("the problem names no file: %s", problem)
			}
		}
	})
}

func FuzzArchiveBlocks(f *testing.F) {
	seed(f, "ledger_0150", ".commits_.archive.*")
	fuzzArchive(f, func(data string) *memTable { return synthetic("archived/.commits_.archive.1_1-0-1", data) })
}

func FuzzArchiveHistory(f *testing.F) {
	seed(f, "ledger_120", "*.parquet", "manifest_*")
	fuzzArchive(f, func(data string) *memTable {
		return synthetic("hoodie.properties", "hoodie.table.name=t\nhoodie.table.version=9",
			"timeline/history/_version_", "1", "timeline/history/manifest_1", data, "timeline/history/a.parquet", data)
	})
}
