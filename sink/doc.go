// Package sink is the dataset: its tables, their Parquet files, and the
// protocol by which runs change them.
//
// Readers call [Open]. Everything about [Run], its tasks and its plan is the
// commit protocol that the coordinator and the worker share, which
// docs/runs.md describes. What it writes changes only with [Format].
package sink
