package iceberg

import (
	"fmt"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/table"
)

// The partition's columns are not in the files. Engines take their values from
// the Iceberg manifest, as others take them from the path.
var (
	dayColumn    = columnar.Field{Name: "day"}
	bucketColumn = columnar.Field{Name: "bucket"}
)

// Iceberg numbers the fields of partitions from 1000.
const (
	dayPartitionID = iceberg.PartitionDataIDStart + iota
	bucketPartitionID
)

var partitionSpec = iceberg.NewPartitionSpec(
	iceberg.PartitionField{SourceIDs: []int{dayColumn.ID()}, FieldID: dayPartitionID, Name: dayColumn.Name, Transform: iceberg.IdentityTransform{}},
	iceberg.PartitionField{SourceIDs: []int{bucketColumn.ID()}, FieldID: bucketPartitionID, Name: bucketColumn.Name, Transform: iceberg.IdentityTransform{}},
)

func partitionValues(p table.Partition) (map[int]any, error) {
	const secondsPerDay = 24 * 60 * 60
	day, err := time.Parse(time.DateOnly, p.Day)
	return map[int]any{dayPartitionID: iceberg.Date(day.Unix() / secondsPerDay), bucketPartitionID: int32(p.Bucket)}, err
}

func schemaOf(columns *columnar.Schema) *iceberg.Schema {
	var fields []iceberg.NestedField
	for _, f := range columns.Fields {
		fields = append(fields, iceberg.NestedField{ID: f.ID(), Name: f.Name, Type: typeOf(f), Doc: strings.ReplaceAll(f.Doc, "`", "")})
	}
	return iceberg.NewSchema(0, append(fields,
		iceberg.NestedField{ID: dayColumn.ID(), Name: dayColumn.Name, Type: iceberg.PrimitiveTypes.Date},
		iceberg.NestedField{ID: bucketColumn.ID(), Name: bucketColumn.Name, Type: iceberg.PrimitiveTypes.Int32},
	)...)
}

func typeOf(f columnar.Field) iceberg.Type {
	types := iceberg.PrimitiveTypes
	switch f.Kind {
	case columnar.KindInt:
		return types.Int64
	case columnar.KindFloat:
		return types.Float64
	case columnar.KindBool:
		return types.Bool
	case columnar.KindTime:
		return types.TimestampTz
	case columnar.KindText:
		return types.String
	case columnar.KindIntList:
		return &iceberg.ListType{ElementID: f.PartID("element"), Element: types.Int64, ElementRequired: true}
	case columnar.KindTextList:
		return &iceberg.ListType{ElementID: f.PartID("element"), Element: types.String, ElementRequired: true}
	case columnar.KindCounts:
		return &iceberg.MapType{KeyID: f.PartID("key"), KeyType: types.String, ValueID: f.PartID("value"), ValueType: types.Int64, ValueRequired: true}
	}
	panic(fmt.Sprintf("column %s has no Iceberg type", f.Name))
}
