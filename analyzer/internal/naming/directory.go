// Package naming finds the tables in plans, commands and streams, and gives each one name.
//
// Spark prints a table by its name in one place and by its path in another, and seldom
// by both. A [Directory] reads the whole application first, and completes each mention from the others.
package naming

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// Directory knows the tables of one application.
type Directory struct {
	files    fileSystem
	catalogs *icebergCatalogs
	scans    map[*app.PlanNode]Scan
	targets  map[*app.Query]app.Table // by a statement's head

	names   map[string]string     // by path
	paths   map[string]string     // by name; "" for a name that had several
	formats map[string]app.Format // by path and by name
}

// NewDirectory reads an application's plans, on top of the tables that its earlier segments named.
func NewDirectory(a *app.Application, statements []*statement.Statement, earlier ...app.Table) *Directory {
	d := &Directory{
		files: fileSystemOf(a), catalogs: catalogsOf(a), scans: map[*app.PlanNode]Scan{}, targets: map[*app.Query]app.Table{},
		names: map[string]string{}, paths: map[string]string{}, formats: map[string]app.Format{},
	}
	for _, table := range earlier {
		d.note(table)
	}
	for i := range a.Queries {
		d.noteScans(a.Queries[i].Plan)
		d.noteScans(a.Queries[i].InitialPlan)
	}
	for _, s := range statements {
		if target := d.spell(d.targetOf(s)); target != (app.Table{}) {
			d.targets[s.Head] = target
			d.note(target)
		}
	}
	d.linkManagedTables()
	return d
}

// linkManagedTables joins the name db.t to a path that ends in /db.db/t, which is where Spark's catalog puts it.
func (d *Directory) linkManagedTables() {
	for _, location := range slices.Sorted(maps.Keys(d.formats)) {
		database, isManaged := strings.CutSuffix(path.Base(path.Dir(location)), ".db")
		name := database + "." + path.Base(location)
		if _, hasPath := d.paths[name]; isManaged && !hasPath && d.names[location] == "" && d.formats[name] != "" {
			d.note(app.Table{Name: name, Path: location, Format: d.formats[name]})
		}
	}
}

func (d *Directory) noteScans(plan app.Plan) {
	for i := range plan {
		if !strings.Contains(plan[i].Name, "Scan") {
			continue
		}
		scan := d.spellAll(parseScan(&plan[i]))
		if len(scan.Tables) > 0 || scan.Metadata {
			d.scans[&plan[i]] = scan
		}
		for _, table := range scan.Tables {
			d.note(table)
		}
	}
}

// targetOf adds what the inner commands say, such as the path of a table that the statement creates.
func (d *Directory) targetOf(s *statement.Statement) app.Table {
	if s.Node == nil {
		if s.Stream == nil {
			return app.Table{}
		}
		return parseSink(s.Stream.Sink)
	}
	target := parseTarget(s.Command, d.catalogs)
	for _, q := range s.Queries[1:] {
		if inner := statement.CommandOf(q); inner.Node != nil {
			more := parseTarget(inner, d.catalogs)
			if strings.Contains(inner.Arguments, "StagedDeltaTable") {
				more.Format = app.FormatDelta
			}
			if target.Format == app.FormatIceberg { // a staged table's own name lacks its catalog
				continue
			}
			if target.Name != "" && more.Name == "" && strings.Contains(more.Path, "*") { // taken for a table of many days
				more.Path = ""
			}
			target = app.Table{Name: cmp.Or(target.Name, more.Name), Path: cmp.Or(target.Path, more.Path), Format: cmp.Or(target.Format, more.Format)}
		}
	}
	return target
}

func (d *Directory) spell(t app.Table) app.Table {
	if t.Format == app.FormatIceberg && t.Path == "" {
		t.Path = d.catalogs.path(t.Name)
	}
	t.Path = d.files.qualify(t.Path)
	return t
}

// spellAll also drops the tables of which nothing is left.
func (d *Directory) spellAll(scan Scan) Scan {
	for i, table := range scan.Tables {
		scan.Tables[i] = d.spell(table)
	}
	scan.Tables = slices.DeleteFunc(scan.Tables, func(t app.Table) bool { return t.String() == "" })
	return scan
}

func (d *Directory) note(t app.Table) {
	if t.Format.Remote() {
		return
	}
	if t.Name != "" && t.Path != "" {
		d.names[t.Path] = min(t.Name, cmp.Or(d.names[t.Path], t.Name))
		if known, seen := d.paths[t.Name]; seen && known != t.Path {
			d.paths[t.Name] = ""
		} else {
			d.paths[t.Name] = t.Path
		}
	}
	for _, key := range [...]string{t.Name, t.Path} {
		if key != "" && precision(t.Format) > precision(d.formats[key]) {
			d.formats[key] = t.Format
		}
	}
	if t.Format == app.FormatIceberg && t.Name != "" {
		d.catalogs.seen[t.Name] = true
	}
}

// precision ranks what is said of one table's format. Spark reads CSV as text to find its columns.
func precision(f app.Format) int {
	switch {
	case f == "":
		return 0
	case f == "text" || f == app.FormatHive:
		return 1
	case f.Lakehouse():
		return 3
	}
	return 2
}

// Complete spells a table as all others are, and adds what the application says of it elsewhere.
func (d *Directory) Complete(t app.Table) app.Table { return d.complete(d.spell(t)) }

func (d *Directory) complete(t app.Table) app.Table {
	if t.Format.Remote() {
		return t
	}
	t.Name, t.Path = cmp.Or(t.Name, d.names[t.Path]), cmp.Or(t.Path, d.paths[t.Name])
	if known := d.formats[cmp.Or(t.Path, t.Name)]; precision(known) > precision(t.Format) {
		t.Format = known
	}
	return t
}

func (d *Directory) completeAll(scan Scan) Scan {
	for i, table := range scan.Tables {
		scan.Tables[i] = d.complete(table)
	}
	return scan
}

// Scan returns what a node of one of the application's plans reads.
func (d *Directory) Scan(node *app.PlanNode) Scan { return d.completeAll(d.scans[node]) }

// Scope returns what an RDD reads, if its scope is a scan that names a table.
func (d *Directory) Scope(scope string) Scan {
	scan := d.completeAll(d.spellAll(parseScan(&app.PlanNode{Name: scope})))
	// Without its text and metrics, Iceberg's metadata looks like any other V2 table.
	scan.Metadata = scan.Metadata || slices.ContainsFunc(scan.Tables, func(t app.Table) bool {
		return t.Format == "" && slices.Contains(icebergMetadataTables, t.Name[strings.LastIndexByte(t.Name, '.')+1:])
	})
	return scan
}

// Target returns the table that a statement writes. It may know the format alone, or nothing.
func (d *Directory) Target(s *statement.Statement) app.Table {
	return d.complete(d.targets[s.Head])
}

// Learn adds that a name and a path belong together, which no one plan says.
func (d *Directory) Learn(t app.Table) { d.note(d.spell(t)) }

// TargetOf returns the table that one of several commands of a statement writes.
func (d *Directory) TargetOf(c statement.Command) app.Table {
	return d.Complete(parseTarget(c, d.catalogs))
}

// Source returns the tables behind a stream's source.
func (d *Directory) Source(description string) []app.Table {
	return d.completeAll(d.spellAll(scanOf(parseSource(description)...))).Tables
}

// Iceberg completes the name or path by which Iceberg's own messages call a table.
func (d *Directory) Iceberg(name string) app.Table {
	return d.Complete(nameOrPath(name, app.FormatIceberg))
}
