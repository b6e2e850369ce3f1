package app

import "cmp"

// Format is how a table is stored: one of the constants, or a file format in lower case, such as "parquet".
type Format string

// The formats that are more than a kind of file.
const (
	FormatHudi    Format = "hudi"
	FormatDelta   Format = "delta"
	FormatIceberg Format = "iceberg"
	FormatHive    Format = "hive" // read and written through a Hive SerDe
	FormatJDBC    Format = "jdbc"
	FormatKafka   Format = "kafka"
)

// Lakehouse reports whether the format keeps a history of commits.
func (f Format) Lakehouse() bool { return f == FormatHudi || f == FormatDelta || f == FormatIceberg }

// Remote reports whether its tables live in a server of their own, and so have no path and may share a catalog's names.
func (f Format) Remote() bool { return f == FormatJDBC || f == FormatKafka }

// Table is data that applications read or write. Any part may be unknown.
type Table struct {
	Name   string // a catalog's name without spark_catalog, a JDBC table or a Kafka topic
	Path   string // its root, without a slash at the end and without the scheme file:
	Format Format
}

// String is the table's name, else its path.
func (t Table) String() string { return cmp.Or(t.Name, t.Path) }

// Is reports whether both are known to be the same table.
func (t Table) Is(other Table) bool {
	if t.Path != "" && other.Path != "" {
		return t.Path == other.Path
	}
	sameServer := t.Format == other.Format || !t.Format.Remote() && !other.Format.Remote()
	return t.Name != "" && t.Name == other.Name && sameServer
}

// Direction says whether a table was read or written.
type Direction string

// The directions.
const (
	DirectionRead  Direction = "read"
	DirectionWrite Direction = "write"
)

// Lineage says which tables an application's statements read and wrote.
type Lineage struct {
	Accesses []Access // by statement
	// Scans names the table of each scan, whether it ran or not.
	Scans map[OperatorRef]Table
}

// OperatorRef names a node of a query's final plan.
type OperatorRef struct {
	QueryID  int64
	Operator int
}

// Access is all that one statement read from a table, or all that it wrote to it.
type Access struct {
	// QueryID is the statement's SQL execution, which stands for those nested in it too.
	// It is unknown for Hudi's work outside SQL.
	QueryID   Opt[int64]
	StartedAt Time
	Failed    bool
	Direction Direction
	Table     Table
	Operation Operation // of a write
	// ForWrite marks a statement's reading of the very table that it writes.
	ForWrite bool

	Bytes, Rows, Files Opt[int64]
	// TaskMillis is of the stages that read or wrote. One that served several accesses is shared equally.
	TaskMillis          Opt[int64]
	StatementTaskMillis int64
}
