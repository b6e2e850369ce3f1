package iceberg

import (
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

type object = map[string]any

// metadata returns the content of a table's metadata file, by version 2 of Iceberg's specification.
//
// iceberg-go's package table could build it, but linking that adds 130 ms of CPU
// to the start of every command, in which it loads the functions of Substrait.
func (e *export) metadata(manifestList string) object {
	var files, rows, bytes int64
	for _, f := range e.Files(e.columns.Name) {
		if !f.Empty() {
			files, rows, bytes = files+1, rows+f.Rows, bytes+f.Bytes
		}
	}
	location, id, at := e.path(Dir+"/"+e.columns.Name), e.snapshotID(), e.at.UnixMilli()
	return object{
		"format-version":       formatVersion,
		"table-uuid":           uuid.NewSHA1(uuid.NameSpaceURL, []byte(location)),
		"location":             location,
		"last-sequence-number": id,
		"last-updated-ms":      at,

		"schemas": []*iceberg.Schema{e.schema}, "current-schema-id": e.schema.ID, "last-column-id": e.schema.HighestFieldID(),
		"partition-specs": []iceberg.PartitionSpec{partitionSpec}, "default-spec-id": partitionSpec.ID(), "last-partition-id": bucketPartitionID,
		"sort-orders": []object{{"order-id": 0, "fields": []object{}}}, "default-sort-order-id": 0,

		// The files are not the engine's to delete.
		"properties": object{"gc.enabled": "false", "comment": strings.ReplaceAll(e.columns.Doc, "`", "")},

		"current-snapshot-id": id,
		"refs":                object{"main": object{"snapshot-id": id, "type": "branch"}},
		"snapshot-log":        []object{{"snapshot-id": id, "timestamp-ms": at}},
		"snapshots": []object{{
			"snapshot-id": id, "sequence-number": id, "timestamp-ms": at, "schema-id": e.schema.ID, "manifest-list": manifestList,
			"summary": object{
				"operation": "append", "total-data-files": fmt.Sprint(files), "total-records": fmt.Sprint(rows), "total-files-size": fmt.Sprint(bytes),
				"total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
			},
		}},
	}
}
