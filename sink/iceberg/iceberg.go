// Package iceberg describes a run's tables as Apache Iceberg tables, over the
// same immutable files. That is an export and never the commit: each run writes
// every table's metadata afresh, with one schema and one snapshot.
package iceberg

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"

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
	hints := make([]commit.Replacement, len(tables))
	err = parallel.Each(ctx, parallel.Partitions, tables, func(ctx context.Context, i int, columns *columnar.Schema) error {
		e := &export{Manifest: m, columns: columns, schema: schemaOf(columns), id: id, at: run.StartedAt}
		hint := e.key("version-hint.text")
		hints[i] = commit.Replacement{Key: hint, Write: func(ctx context.Context, opts store.WriteOptions) error {
			return store.WriteAll(ctx, m.Store(), hint, []byte(strconv.Itoa(m.Run)), opts)
		}}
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

var runInName = regexp.MustCompile(`/metadata/v(\d+)[.-][^/]*$`)

// export is one try at writing one table's metadata.
type export struct {
	*manifest.Manifest
	columns *columnar.Schema
	schema  *iceberg.Schema
	id      string // keeps rival tries apart
	at      time.Time
}

func (e *export) key(name string) string { return Dir + "/" + e.columns.Name + "/metadata/" + name }

// path returns the absolute URL by which Iceberg refers to a file.
func (e *export) path(key string) string { return Location(e.URL().Join(key)) }

// snapshotID is also the snapshot's sequence number.
func (e *export) snapshotID() int64 { return int64(e.Run) }

// write stores the metadata file last, since that makes the others count.
func (e *export) write(ctx context.Context) error {
	listKey := e.key(fmt.Sprintf("v%d-%s-list.avro", e.Run, e.id))
	manifests, err := e.writeManifests(ctx)
	if err != nil {
		return err
	}
	err = store.Write(ctx, e.Store(), listKey, store.WriteOptions{}, func(out io.Writer) error {
		return iceberg.WriteManifestList(formatVersion, out, e.snapshotID(), nil, new(e.snapshotID()), 0, manifests)
	})
	if err != nil {
		return err
	}
	return record.Create(ctx, e.Store(), e.key(fmt.Sprintf("v%d.metadata.json", e.Run)), e.metadata(e.path(listKey)))
}

// writeManifests lists the table's files in one Iceberg manifest, or in none if it has no rows.
func (e *export) writeManifests(ctx context.Context) ([]iceberg.ManifestFile, error) {
	var entries []iceberg.ManifestEntry
	for _, f := range e.Files(e.columns.Name) {
		if f.Empty() {
			continue
		}
		partition, err := partitionValues(f.Partition)
		if err != nil {
			return nil, err
		}
		file, err := iceberg.NewDataFileBuilder(partitionSpec, iceberg.EntryContentData, e.path(f.Key), iceberg.ParquetFile, partition, nil, nil, f.Rows, f.Bytes)
		if err != nil {
			return nil, err
		}
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(e.snapshotID()), nil, nil, file.Build()))
	}
	if len(entries) == 0 {
		return nil, nil
	}
	key := e.key(fmt.Sprintf("v%d-%s-files.avro", e.Run, e.id))
	var written iceberg.ManifestFile
	err := store.Write(ctx, e.Store(), key, store.WriteOptions{}, func(out io.Writer) (err error) {
		written, err = iceberg.WriteManifest(e.path(key), out, formatVersion, partitionSpec, e.schema, e.snapshotID(), entries)
		return err
	})
	return []iceberg.ManifestFile{written}, err
}

// Location spells a URL as engines on the JVM know it. One on Azure needs its storage account for that.
func Location(u place.URL) string {
	if container, account, domain := u.AzureParts(); account != "" {
		return "abfss://" + container + "@" + account + ".dfs." + domain + "/" + u.Path
	}
	return u.String()
}
