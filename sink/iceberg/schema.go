package iceberg

import (
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/table"
)

// schema is a table's columns, in the JSON of Iceberg's specification.
type schema struct {
	Type   string  `json:"type"`
	ID     int     `json:"schema-id"`
	Fields []field `json:"fields"`

	highestID int
}

type field struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     any    `json:"type"`
	Doc      string `json:"doc,omitempty"`
}

// The partition's columns are not in the files. Engines take their values from
// the Iceberg manifest, as others take them from the path.
var (
	dayColumn    = field{ID: columnar.Field{Name: "day"}.ID(), Name: "day", Type: "date"}
	bucketColumn = field{ID: columnar.Field{Name: "bucket"}.ID(), Name: "bucket", Type: "int"}
)

// The ids of the partition's fields, as in manifest_entry.avsc.
const (
	dayPartitionID    = 1000
	bucketPartitionID = 1001
)

var partitionFields = []object{
	{"source-id": dayColumn.ID, "field-id": dayPartitionID, "name": dayColumn.Name, "transform": "identity"},
	{"source-id": bucketColumn.ID, "field-id": bucketPartitionID, "name": bucketColumn.Name, "transform": "identity"},
}

func schemaOf(columns *columnar.Schema) *schema {
	s := &schema{Type: "struct", highestID: max(dayColumn.ID, bucketColumn.ID)}
	use := func(id int) int {
		s.highestID = max(s.highestID, id)
		return id
	}
	for _, f := range columns.Fields {
		column := field{ID: use(f.ID()), Name: f.Name, Type: scalarTypes[f.Kind], Doc: table.PlainText(f.Doc)}
		switch f.Kind {
		case columnar.KindIntList:
			column.Type = object{"type": "list", "element-id": use(f.PartID("element")), "element": "long", "element-required": true}
		case columnar.KindTextList:
			column.Type = object{"type": "list", "element-id": use(f.PartID("element")), "element": "string", "element-required": true}
		case columnar.KindCounts: // no value is NULL, but readers built on Arrow cannot take a map that says so
			column.Type = object{"type": "map", "key-id": use(f.PartID("key")), "key": "string", "value-id": use(f.PartID("value")), "value": "long", "value-required": false}
		}
		s.Fields = append(s.Fields, column)
	}
	s.Fields = append(s.Fields, dayColumn, bucketColumn)
	return s
}

var scalarTypes = map[columnar.Kind]string{
	columnar.KindInt: "long", columnar.KindFloat: "double", columnar.KindBool: "boolean", columnar.KindTime: "timestamptz", columnar.KindText: "string",
}

func (s *schema) addLong(name string) {
	s.highestID++
	s.Fields = append(s.Fields, field{ID: s.highestID, Name: name, Type: scalarTypes[columnar.KindInt]})
}
