package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Table is a table's metadata file, as a catalog hands it out.
type Table struct {
	Location string          `json:"metadata-location"`
	Metadata json.RawMessage `json:"metadata"`
}

// Exported is the metadata of all tables as one run left them.
type Exported struct {
	Run    int
	Tables map[string]Table
}

// Usable says why engines cannot read a state of a dataset as Iceberg tables, if so.
func Usable(m *manifest.Manifest) error {
	switch dataset := m.URL().Display(); {
	case m.Format < manifest.Format:
		return fmt.Errorf("%s has format 1, and gets Iceberg metadata in its next scan or rebuild", dataset)
	case m.Location != m.URL().String():
		return fmt.Errorf("the Iceberg metadata of %s is for %s; name it so, or if it has moved, run stagescan rebuild on it", dataset, m.Location)
	}
	return nil
}

// Read returns the metadata of a state. A run exports after it has committed, so
// until it has done that for every table, the result is of the run before.
func Read(ctx context.Context, m *manifest.Manifest) (*Exported, error) {
	var tables []*columnar.Schema
	for _, columns := range table.All() {
		if _, stored := m.Layout.Tables[columns.Name]; stored {
			tables = append(tables, columns)
		}
	}
	for run := m.Run; run >= max(m.Retention.Horizon, m.Run-1, 1); run-- {
		read := make([]Table, len(tables))
		err := parallel.Each(ctx, parallel.Partitions, tables, func(ctx context.Context, i int, columns *columnar.Schema) (err error) {
			key := metadataKey(columns.Name, run)
			read[i].Location = Location(m.URL().Join(key))
			if read[i].Metadata, _, err = store.ReadAll(ctx, m.Store(), key); err == nil && !json.Valid(read[i].Metadata) {
				err = fmt.Errorf("%s is damaged; the next run writes it anew", m.URL().Join(key).Display())
			}
			return err
		})
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		exported := &Exported{run, map[string]Table{}}
		for i, columns := range tables {
			exported.Tables[columns.Name] = read[i]
		}
		return exported, err
	}
	return nil, fmt.Errorf("run %d of %s has not written its Iceberg metadata yet: %w", m.Run, m.URL().Display(), store.ErrNotFound)
}

// View returns the metadata of a view for Trino, by version 1 of Iceberg's specification of views.
func View(m *manifest.Manifest, v table.View, catalog, namespace string) Table {
	schema := schemaOf(table.Named(v.Base))
	for _, name := range v.Added {
		schema.addLong(name)
	}
	location := Location(m.URL().Join(Dir + "/" + v.Name))
	metadata, _ := json.Marshal(object{ // plain data
		"view-uuid": uuid.NewSHA1(uuid.NameSpaceURL, []byte(location)), "format-version": 1, "location": location,
		"schemas": []any{schema}, "current-version-id": 1, "version-log": []object{},
		"versions": []object{{
			"version-id": 1, "schema-id": schema.ID, "timestamp-ms": 0, "summary": object{}, "default-catalog": catalog, "default-namespace": []string{namespace},
			"representations": []object{{"type": "sql", "dialect": "trino", "sql": v.Query}},
		}},
		"properties": object{"comment": table.PlainText(v.Doc)},
	})
	return Table{location + "/metadata/v1.metadata.json", metadata}
}
