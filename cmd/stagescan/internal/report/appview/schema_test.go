package appview

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

var update = flag.Bool("update", false, "rewrite docs/analyze.schema.json and the golden files")

const schemaPath = "docs/analyze.schema.json"

type object = map[string]any

// hudiVocabulary holds the values that Hudi's envelope allows, by field.
var hudiVocabulary = map[string][]any{
	"schemaVersion": {"1.1.0"},
	"phase": {
		"SOURCE_READ_AND_TRANSFORM", "DEDUP_AND_INDEX_TAGGING", "DATA_TABLE_WRITE", "MARKER_RECONCILIATION",
		"METADATA_TABLE_WRITE", "PLANNING", "EXECUTION", "ARCHIVAL", "UNKNOWN",
	},
	"operation": {
		"WRITE_OPERATION", "COMPACTION", "LOG_COMPACTION", "CLUSTERING", "CLEANING", "ARCHIVAL", "ROLLBACK",
		"RESTORE", "SAVEPOINT", "BOOTSTRAP", "INDEXING", "STREAMER_SYNC", "UNKNOWN",
	},
}

func schemaOf(t reflect.Type) object {
	nullable := func(inner reflect.Type) object {
		schema := schemaOf(inner)
		schema["type"] = []any{schema["type"], "null"}
		return schema
	}
	switch t.Kind() {
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return object{"type": "integer"}
	case reflect.Float64:
		return object{"type": "number"}
	case reflect.Slice:
		return object{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case reflect.Pointer:
		return nullable(t.Elem())
	}
	if strings.HasPrefix(t.Name(), "Opt[") {
		return nullable(t.Field(0).Type)
	}
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous {
			continue
		}
		schema := schemaOf(field.Type)
		if option == "" {
			required = append(required, name)
		} else if field.Type.Kind() == reflect.Pointer {
			schema = schemaOf(field.Type.Elem()) // absent instead of null
		}
		if doc := field.Tag.Get("doc"); doc != "" {
			schema["description"] = doc
		}
		if values := hudiVocabulary[name]; values != nil && schema["type"] == "string" {
			schema["enum"] = values
		}
		properties[name] = schema
	}
	return object{"type": "object", "properties": properties, "required": required}
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	schema := schemaOf(reflect.TypeFor[envelope]())
	maps.Copy(schema, object{
		"$schema": "https://json-schema.org/draft/2020-12/schema",
		"title":   "stagescan analyze --output JSON",
		"description": "A superset of envelope 1.1.0 of Hudi's draft event-log analyzer. A number that cannot be derived is -1 " +
			"in that envelope's fields and null in the added ones. Later releases may add fields.",
	})
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	checkGolden(t, fixture.Path(t, schemaPath), string(text)+"\n")
}

func checkGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != got {
		t.Errorf("%s is out of date (%v); run go test ./cmd/stagescan/internal/report/appview -update and read the diff", path, err)
	}
}

func TestEveryLogMatchesTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(fixture.Path(t, schemaPath))
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text []byte) error {
		doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			return err
		}
		return schema.Validate(doc)
	}
	all := slices.Concat(analyzeAll(t, "testdata/logs"), analyzeAll(t, "testdata/hudi/logs/1.2.0-record-index.zstd"),
		analyzeAll(t, "testdata/history/12_skewed_key"), analyzeAll(t, "testdata/lakehouse/3.5-lineage.zstd"), []*app.Analysis{{App: &app.Application{}}})
	for i, analysis := range all {
		if err := validate(toJSON(t, analysis, i%2 == 0)); err != nil {
			t.Errorf("%s: %v", analysis.Log, err)
		}
	}
	for _, edit := range [][2]string{{`"phase": "UNKNOWN"`, `"phase": "OTHER"`}, {`"skewRatio"`, `"skew"`}} {
		if validate(bytes.Replace(toJSON(t, all[0], false), []byte(edit[0]), []byte(edit[1]), 1)) == nil {
			t.Errorf("the schema accepts %s", edit[1])
		}
	}
}
