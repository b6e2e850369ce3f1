package iceberg

import (
	"bytes"
	_ "embed"
	"sync"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
)

// The schemas have the fields that the specification requires, and none of the optional statistics.
var (
	//go:embed manifest_entry.avsc
	entrySchema string
	//go:embed manifest_file.avsc
	listSchema string

	encodeEntries = avroEncoder[entry](entrySchema)
	encodeList    = avroEncoder[listedManifest](listSchema)
)

// entry is a record of an Iceberg manifest. It inherits its sequence numbers from the list.
type entry struct {
	Status     int      `avro:"status"`
	SnapshotID *int64   `avro:"snapshot_id"`
	File       dataFile `avro:"data_file"`
}

const statusAdded = 1

type dataFile struct {
	Content   int       `avro:"content"` // 0 is rows
	Path      string    `avro:"file_path"`
	Format    string    `avro:"file_format"`
	Partition partition `avro:"partition"`
	Rows      int64     `avro:"record_count"`
	Bytes     int64     `avro:"file_size_in_bytes"`
}

type partition struct {
	Day    *time.Time `avro:"day"`
	Bucket *int       `avro:"bucket"`
}

// listedManifest is a record of a manifest list.
type listedManifest struct {
	Path          string `avro:"manifest_path"`
	Bytes         int64  `avro:"manifest_length"`
	SpecID        int    `avro:"partition_spec_id"`
	Content       int    `avro:"content"` // 0 is rows
	Sequence      int64  `avro:"sequence_number"`
	MinSequence   int64  `avro:"min_sequence_number"`
	SnapshotID    int64  `avro:"added_snapshot_id"`
	AddedFiles    int    `avro:"added_files_count"`
	ExistingFiles int    `avro:"existing_files_count"`
	DeletedFiles  int    `avro:"deleted_files_count"`
	AddedRows     int64  `avro:"added_rows_count"`
	ExistingRows  int64  `avro:"existing_rows_count"`
	DeletedRows   int64  `avro:"deleted_rows_count"`
}

// compressFrom is the number of records from which compression is worth setting up.
const compressFrom = 100

// avroEncoder returns a function that makes Avro files of one schema.
func avroEncoder[T any](schemaText string) func(header map[string][]byte, records []T) ([]byte, error) {
	schema := sync.OnceValue(func() avro.Schema { return avro.MustParse(schemaText) })
	// The library's own form of a schema would leave out the field ids.
	verbatim := ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return []byte(schemaText), nil })
	return func(header map[string][]byte, records []T) ([]byte, error) {
		codec := ocf.Null
		if len(records) >= compressFrom {
			codec = ocf.Deflate
		}
		var file bytes.Buffer
		encoder, err := ocf.NewEncoderWithSchema(schema(), &file, verbatim, ocf.WithMetadata(header), ocf.WithCodec(codec), ocf.WithBlockLength(10_000))
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if err := encoder.Encode(record); err != nil {
				return nil, err
			}
		}
		err = encoder.Close()
		return file.Bytes(), err
	}
}
