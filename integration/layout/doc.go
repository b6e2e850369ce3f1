// Package layout holds the test that imports point down the table in docs/design.md.
package layout
