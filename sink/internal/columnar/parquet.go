package columnar

import (
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Parquet's definition levels for our columns: all are optional, and elements never are.
const (
	levelNull    = 0
	levelPresent = 1 // a scalar, or an empty list
	levelElement = 2
)

const noFieldID = -1

// Times are stored in microseconds, the only unit that Iceberg takes. Files of
// dataset format 1 have milliseconds and no field ids, and are only read.
const microsPerMilli = 1000

// parquetSchema uses the standard three-level layout for lists and maps.
func parquetSchema(s *Schema) *schema.GroupNode {
	fields := make(schema.FieldList, len(s.Fields))
	for i, f := range s.Fields {
		switch f.Kind {
		case KindIntList:
			fields[i] = nestedNode(f, schema.NewListLogicalType(), "list", elementNode(f, "element", KindInt))
		case KindTextList:
			fields[i] = nestedNode(f, schema.NewListLogicalType(), "list", elementNode(f, "element", KindText))
		case KindCounts:
			fields[i] = nestedNode(f, schema.MapLogicalType{}, "key_value", elementNode(f, "key", KindText), elementNode(f, "value", KindInt))
		default:
			fields[i] = scalarNode(f.Name, f.ID(), f.Kind, parquet.Repetitions.Optional)
		}
	}
	return schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, noFieldID))
}

func nestedNode(f Field, logical schema.LogicalType, entry string, leaves ...schema.Node) schema.Node {
	entries := schema.MustGroup(schema.NewGroupNode(entry, parquet.Repetitions.Repeated, leaves, noFieldID))
	return schema.MustGroup(schema.NewGroupNodeLogical(f.Name, parquet.Repetitions.Optional, schema.FieldList{entries}, logical, int32(f.ID())))
}

func elementNode(f Field, name string, kind Kind) schema.Node {
	return scalarNode(name, f.PartID(name), kind, parquet.Repetitions.Required)
}

func scalarNode(name string, id int, kind Kind, repetition parquet.Repetition) schema.Node {
	var logical schema.LogicalType = schema.NoLogicalType{}
	physical := parquet.Types.Int64
	switch kind {
	case KindFloat:
		physical = parquet.Types.Double
	case KindBool:
		physical = parquet.Types.Boolean
	case KindTime:
		logical = schema.NewTimestampLogicalType(true, schema.TimeUnitMicros)
	case KindText:
		physical, logical = parquet.Types.ByteArray, schema.StringLogicalType{}
	}
	return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(name, repetition, logical, physical, -1, int32(id)))
}

// kindOf is the inverse of parquetSchema for the leaves of one column.
func kindOf(leaves []*schema.Column) (Kind, bool) {
	first, last := leaves[0], leaves[len(leaves)-1]
	if first.MaxDefinitionLevel() != levelPresent+first.MaxRepetitionLevel() || last.MaxDefinitionLevel() != first.MaxDefinitionLevel() {
		return 0, false
	}
	text, integer := first.PhysicalType() == parquet.Types.ByteArray, last.PhysicalType() == parquet.Types.Int64
	scalar, list := len(leaves) == 1 && first.MaxRepetitionLevel() == 0, len(leaves) == 1 && first.MaxRepetitionLevel() == 1
	_, timestamp := first.LogicalType().(schema.TimestampLogicalType)
	switch {
	case scalar && integer && timestamp:
		return KindTime, ticksPerMilli(first) != 0
	case scalar && integer:
		return KindInt, true
	case scalar && text:
		return KindText, true
	case scalar && first.PhysicalType() == parquet.Types.Double:
		return KindFloat, true
	case scalar && first.PhysicalType() == parquet.Types.Boolean:
		return KindBool, true
	case list && integer:
		return KindIntList, true
	case list && text:
		return KindTextList, true
	}
	return KindCounts, len(leaves) == 2 && first.MaxRepetitionLevel() == 1 && text && integer
}

// ticksPerMilli returns how many of a time column's units make a millisecond, or 0 for a unit that no release writes.
func ticksPerMilli(leaf *schema.Column) int64 {
	timestamp, _ := leaf.LogicalType().(schema.TimestampLogicalType)
	switch timestamp.TimeUnit() {
	case schema.TimeUnitMillis:
		return 1
	case schema.TimeUnitMicros:
		return microsPerMilli
	}
	return 0
}

// writerProperties favour CPU time. Only text gets a dictionary: for numbers,
// zstd finds the same repeats for less.
func writerProperties(s *Schema) *parquet.WriterProperties {
	properties := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd),
		parquet.WithCompressionLevel(1),
		parquet.WithDictionaryDefault(false),
		parquet.WithMaxStatsSize(256),
		parquet.WithBatchSize(256), // page sizes are checked between batches, and texts may be long
	}
	for _, f := range s.Fields {
		switch f.Kind {
		case KindText:
			properties = append(properties, parquet.WithDictionaryFor(f.Name, true))
		case KindTextList:
			properties = append(properties, parquet.WithDictionaryFor(f.Name+".list.element", true))
		case KindCounts:
			properties = append(properties, parquet.WithDictionaryFor(f.Name+".key_value.key", true))
		}
	}
	return parquet.NewWriterProperties(properties...)
}
