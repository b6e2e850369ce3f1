package iceberg

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/stagescan/stagescan/sink/table"
)

type object = map[string]any

// metadata returns the content of a table's metadata file, by version 2 of Iceberg's specification.
func (e *export) metadata() object {
	location := e.path(Dir + "/" + e.columns.Name)
	return object{
		"format-version":       formatVersion,
		"table-uuid":           uuid.NewSHA1(uuid.NameSpaceURL, []byte(location)),
		"location":             location,
		"last-sequence-number": e.snapshotID(),
		"last-updated-ms":      e.at.UnixMilli(),

		"schemas": []*schema{e.schema}, "current-schema-id": e.schema.ID, "last-column-id": e.schema.highestID,
		"partition-specs": []object{{"spec-id": 0, "fields": partitionFields}}, "default-spec-id": 0, "last-partition-id": bucketPartitionID,
		"sort-orders": []object{{"order-id": 0, "fields": []object{}}}, "default-sort-order-id": 0,

		// The files are not the engine's to delete.
		"properties": object{"gc.enabled": "false", "comment": table.PlainText(e.columns.Doc)},
	}
}

// snapshot returns the fields of the metadata that make a manifest's files the table's rows.
func (e *export) snapshot(listed listedManifest, list string) object {
	id, at := e.snapshotID(), e.at.UnixMilli()
	return object{
		"current-snapshot-id": id,
		"refs":                object{"main": object{"snapshot-id": id, "type": "branch"}},
		"snapshot-log":        []object{{"snapshot-id": id, "timestamp-ms": at}},
		"snapshots": []object{{
			"snapshot-id": id, "sequence-number": id, "timestamp-ms": at, "schema-id": e.schema.ID, "manifest-list": list,
			"summary": object{
				"operation": "append", "total-data-files": fmt.Sprint(listed.AddedFiles), "total-records": fmt.Sprint(listed.AddedRows),
				"total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
			},
		}},
	}
}
