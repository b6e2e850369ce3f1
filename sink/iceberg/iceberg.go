// Package iceberg describes a run's tables as Apache Iceberg tables, over the
// same immutable files. That is an export and never the commit: each run writes
// every table's metadata afresh, with one schema and one snapshot.
//
// It follows version 2 of Iceberg's specification without apache/iceberg-go, whose
// fixed costs are too much for a small scan; docs/design.md has the figures. The
// tests read its output with that library.
package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Dir holds a folder for each table, which is that table's location. No rows lie
// below it, so an engine that drops a table with its folder loses none.
const Dir = "_iceberg"

const formatVersion = 2

// Export writes the metadata of the state that a run has committed.
func Export(ctx context.Context, run *commit.Run) error {
	m, err := run.After(ctx)
	if err != nil {
		return err
	}
	tables, id := table.All(), record.NewID()
	// Engines that are given only a table's folder read the newest version from a hint. All tables' are alike.
	hint := fmt.Sprintf("%s/v%d-%s-hint.text", Dir, m.Run, id)
	if err := create(ctx, m.Store(), hint, []byte(strconv.Itoa(m.Run))); err != nil {
		return err
	}
	hints := make([]commit.Copy, len(tables))
	err = parallel.Each(ctx, parallel.Partitions, tables, func(ctx context.Context, i int, columns *columnar.Schema) error {
		e := &export{Manifest: m, columns: columns, schema: schemaOf(columns), id: id, at: run.StartedAt}
		hints[i] = commit.Copy{From: hint, To: e.key("version-hint.text"), NoSync: true}
		if err := e.write(ctx); err != nil {
			return fmt.Errorf("export %s to Iceberg: %w", columns.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return run.Replace(ctx, hints)
}

// RunOf returns the run that wrote a file below [Dir].
func RunOf(key string) (int, bool) {
	match := runInName.FindStringSubmatch(key)
	if match == nil {
		return 0, false
	}
	run, err := strconv.Atoi(match[1])
	return run, err == nil
}

var runInName = regexp.MustCompile(`/v(\d+)[.-][^/]*$`)

// export is one try at writing one table's metadata.
type export struct {
	*manifest.Manifest
	columns *columnar.Schema
	schema  *schema
	id      string // keeps rival tries apart
	at      time.Time
}

func keyIn(tableName, file string) string { return Dir + "/" + tableName + "/metadata/" + file }

func metadataKey(tableName string, run int) string {
	return keyIn(tableName, fmt.Sprintf("v%d.metadata.json", run))
}

func (e *export) key(name string) string { return keyIn(e.columns.Name, name) }

// path returns the absolute URL by which Iceberg refers to a file.
func (e *export) path(key string) string { return Location(e.URL().Join(key)) }

// snapshotID is also the snapshot's sequence number.
func (e *export) snapshotID() int64 { return int64(e.Run) }

// write stores the metadata file last, since that makes the others count. A table without rows has no snapshot.
func (e *export) write(ctx context.Context) error {
	metadata := e.metadata()
	if files := slices.DeleteFunc(slices.Clone(e.Files(e.columns.Name)), manifest.File.Empty); len(files) > 0 {
		listed, err := e.writeManifest(ctx, files)
		if err != nil {
			return err
		}
		list, err := e.writeList(ctx, listed)
		if err != nil {
			return err
		}
		maps.Copy(metadata, e.snapshot(listed, list))
	}
	text, err := json.Marshal(metadata)
	if err != nil {
		return err
	}
	return create(ctx, e.Store(), metadataKey(e.columns.Name, e.Run), text)
}

// writeManifest lists files in one manifest of Iceberg's kind.
func (e *export) writeManifest(ctx context.Context, files []manifest.File) (listedManifest, error) {
	key, id := e.key(fmt.Sprintf("v%d-%s-files.avro", e.Run, e.id)), e.snapshotID()
	listed := listedManifest{Path: e.path(key), Sequence: id, MinSequence: id, SnapshotID: id, AddedFiles: len(files)}
	entries := make([]entry, len(files))
	for i, f := range files {
		day, err := time.Parse(time.DateOnly, f.Day)
		if err != nil {
			return listed, err
		}
		entries[i] = entry{statusAdded, &id, dataFile{Path: e.path(f.Key), Format: "PARQUET", Partition: partition{&day, &f.Bucket}, Rows: f.Rows, Bytes: f.Bytes}}
		listed.AddedRows += f.Rows
	}
	schemaText, _ := json.Marshal(e.schema) // plain data
	specText, _ := json.Marshal(partitionFields)
	content, err := encodeEntries(map[string][]byte{
		"format-version": fmt.Append(nil, formatVersion), "content": []byte("data"),
		"schema": schemaText, "schema-id": []byte("0"), "partition-spec": specText, "partition-spec-id": []byte("0"),
	}, entries)
	if err != nil {
		return listed, err
	}
	listed.Bytes = int64(len(content))
	return listed, create(ctx, e.Store(), key, content)
}

// writeList returns the path of a new manifest list.
func (e *export) writeList(ctx context.Context, listed listedManifest) (string, error) {
	key, id := e.key(fmt.Sprintf("v%d-%s-list.avro", e.Run, e.id)), fmt.Append(nil, e.snapshotID())
	content, err := encodeList(map[string][]byte{"format-version": fmt.Append(nil, formatVersion), "snapshot-id": id, "sequence-number": id}, []listedManifest{listed})
	if err != nil {
		return "", err
	}
	return e.path(key), create(ctx, e.Store(), key, content)
}

// create writes a file unless a rival has. It does not wait for a local disk:
// should a power cut damage the file, the next run writes all of them anew.
func create(ctx context.Context, s store.Store, key string, content []byte) error {
	return store.WriteOnce(ctx, s, key, content, store.WriteOptions{NoSync: true})
}

// Location spells a URL as engines on the JVM know it. One on Azure needs its storage account for that.
func Location(u place.URL) string {
	if container, account, domain := u.AzureParts(); account != "" {
		return "abfss://" + container + "@" + account + ".dfs." + domain + "/" + u.Path
	}
	return u.String()
}
