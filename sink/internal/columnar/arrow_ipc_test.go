package columnar

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/s2"

	"github.com/stagescan/stagescan/testkit/versus"
)

// StagedBlock is the rows of one application in one table.
type StagedBlock struct {
	Schema *Schema
	Block  []byte
}

// stagingFormat takes rows from vectors to bytes and back, which is all that a block is for.
type stagingFormat interface {
	encode(rows []vector) []byte
	decode(staged []byte, into []vector) error
}

// CompareWithArrowIPC stages the rows of blocks in both formats, compressed as a draft does it, and reads them back.
func CompareWithArrowIPC(b *testing.B, blocks []StagedBlock) {
	rows := make([][]vector, len(blocks))
	for i, block := range blocks {
		rows[i] = make([]vector, len(block.Schema.Fields))
		if err := (&blockFormat{schema: block.Schema}).decode(block.Block, rows[i]); err != nil {
			b.Fatal(err)
		}
	}
	prepare := func(newFormat func(*Schema) stagingFormat) (work func(), stagedBytes int) {
		formats, merged := map[*Schema]stagingFormat{}, map[*Schema][]vector{}
		var compressed, inflated []byte
		stage := func(i int) []vector {
			s := blocks[i].Schema
			if formats[s] == nil {
				formats[s], merged[s] = newFormat(s), make([]vector, len(s.Fields))
			}
			for column := range merged[s] {
				merged[s][column].reset()
			}
			compressed = s2.Encode(compressed[:cap(compressed)], formats[s].encode(rows[i]))
			var err error
			if inflated, err = s2.Decode(inflated[:cap(inflated)], compressed); err == nil {
				err = formats[s].decode(inflated, merged[s])
			}
			if err != nil {
				b.Fatal(err)
			}
			return merged[s]
		}
		for i := range blocks {
			if !slices.EqualFunc(stage(i), rows[i], sameVector) {
				b.Fatalf("rows of %s changed on their way", blocks[i].Schema.Name)
			}
			stagedBytes += len(compressed)
		}
		return func() {
			for i := range blocks {
				stage(i)
			}
		}, stagedBytes
	}
	ours, ourBytes := prepare(func(s *Schema) stagingFormat { return &blockFormat{schema: s} })
	theirs, theirBytes := prepare(func(s *Schema) stagingFormat { return newIPCFormat(b, s) })
	versus.Run(b, ours, theirs)
	b.ReportMetric(float64(theirBytes)/float64(ourBytes), "their-bytes/ours")
}

func sameVector(a, b vector) bool {
	return slices.Equal(a.valid, b.valid) && slices.Equal(a.ints, b.ints) && slices.Equal(a.texts, b.texts) && slices.Equal(a.ends, b.ends)
}

type blockFormat struct {
	schema *Schema
	block  []byte
}

func (f *blockFormat) encode(rows []vector) []byte {
	f.block = appendSegments(f.block[:0], f.schema, 0, len(rows[0].valid), func(dst []byte, i, from, to int) []byte {
		return rows[i].encode(dst, f.schema.Fields[i].Kind, from, to)
	})
	return f.block
}

func (f *blockFormat) decode(block []byte, into []vector) (err error) {
	for len(block) > 0 && err == nil {
		var body []byte
		if body, block, err = cutSegment(block, f.schema); err == nil {
			_, err = decodeSegment(body, f.schema, into)
		}
	}
	return err
}

// ipcFormat is Arrow IPC at its cheapest: a table's builder, writer and reader last for
// all its blocks, so that no block holds the schema. It checks no checksum and no UTF-8.
type ipcFormat struct {
	tb      testing.TB
	builder *array.RecordBuilder
	out, in bytes.Buffer
	writer  *ipc.Writer
	reader  *ipc.Reader
}

func newIPCFormat(tb testing.TB, s *Schema) *ipcFormat {
	number, text := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	types := map[Kind]arrow.DataType{
		KindInt: number, KindFloat: number, KindBool: number, KindTime: number, KindText: text, // as a vector has them
		KindIntList: arrow.ListOf(number), KindTextList: arrow.ListOf(text), KindCounts: arrow.MapOf(text, number),
	}
	var fields []arrow.Field
	for _, field := range s.Fields {
		fields = append(fields, arrow.Field{Name: field.Name, Type: types[field.Kind], Nullable: true})
	}
	schema := arrow.NewSchema(fields, nil)
	f := &ipcFormat{tb: tb, builder: array.NewRecordBuilder(memory.DefaultAllocator, schema)}
	f.writer = ipc.NewWriter(&f.out, ipc.WithSchema(schema))
	// The schema passes with a first batch of no rows.
	f.in.Write(f.encode(make([]vector, len(fields))))
	var err error
	if f.reader, err = ipc.NewReader(&f.in); err != nil || !f.reader.Next() {
		tb.Fatalf("start reading %s: %v", s.Name, err)
	}
	return f
}

func (f *ipcFormat) encode(rows []vector) []byte {
	for i := range rows {
		v := &rows[i]
		switch column := f.builder.Field(i).(type) {
		case *array.MapBuilder:
			for row, valid := range v.valid {
				column.Append(valid)
				appendValues(column.KeyBuilder(), v, v.start(row), v.ends[row], nil)
				appendValues(column.ItemBuilder(), v, v.start(row), v.ends[row], nil)
			}
		case *array.ListBuilder:
			for row, valid := range v.valid {
				column.Append(valid)
				appendValues(column.ValueBuilder(), v, v.start(row), v.ends[row], nil)
			}
		default:
			appendValues(column, v, 0, len(v.valid), v.valid)
		}
	}
	batch := f.builder.NewRecordBatch()
	defer batch.Release()
	f.out.Reset()
	if err := f.writer.Write(batch); err != nil {
		f.tb.Fatal(err)
	}
	return f.out.Bytes()
}

func appendValues(to array.Builder, v *vector, from, end int, valid []bool) {
	switch to := to.(type) {
	case *array.Int64Builder:
		to.AppendValues(v.ints[from:end], valid)
	case *array.StringBuilder:
		to.AppendValues(v.texts[from:end], valid)
	}
}

func (f *ipcFormat) decode(staged []byte, into []vector) error {
	f.in = *bytes.NewBuffer(staged)
	if !f.reader.Next() {
		return f.reader.Err()
	}
	for i, column := range f.reader.RecordBatch().Columns() {
		v := &into[i]
		for row := range column.Len() {
			v.valid = append(v.valid, column.IsValid(row))
		}
		takeValues(v, column)
	}
	return nil
}

func takeValues(v *vector, from arrow.Array) {
	takeEnds := func(list *array.List) {
		for _, end := range list.Offsets()[1 : list.Len()+1] {
			v.ends = append(v.ends, int(end))
		}
	}
	switch from := from.(type) {
	case *array.Int64:
		v.ints = append(v.ints, from.Int64Values()...)
	case *array.String:
		for i := range from.Len() {
			v.texts = append(v.texts, from.Value(i))
		}
	case *array.Map:
		takeEnds(from.List)
		takeValues(v, from.Keys())
		takeValues(v, from.Items())
	case *array.List:
		takeEnds(from)
		takeValues(v, from.ListValues())
	}
}
