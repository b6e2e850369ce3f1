// Package plantext reads the pieces of Spark's plan text that more than one package needs.
package plantext

import (
	"regexp"
	"slices"
	"strings"
)

// CommandName returns a command's class from the name of its node. Databricks adds Edge to its own Delta commands.
func CommandName(node string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(node), "Execute "), "Edge")
}

// alters are the commands behind ALTER TABLE: Spark's own, and those of Iceberg's extensions.
var alters = []string{
	"AlterTable", "SetWriteDistributionAndOrdering", "AddPartitionField", "DropPartitionField", "ReplacePartitionField",
	"SetIdentifierFields", "DropIdentifierFields", "CreateOrReplaceBranch", "CreateOrReplaceTag", "DropBranch", "DropTag",
}

// IsAlter reports whether a command changes a V2 table's schema, layout or properties.
func IsAlter(command string) bool { return slices.Contains(alters, command) }

// Between returns the text from after the first open up to the next closing, or "".
func Between(text, open, closing string) string {
	_, rest, _ := strings.Cut(text, open)
	if inside, _, closed := strings.Cut(rest, closing); closed {
		return inside
	}
	return ""
}

// HasRuntimeFilter reports whether a V2 scan was narrowed as it ran. Iceberg counts its files before that.
func HasRuntimeFilter(scan string) bool {
	_, filters, found := strings.Cut(scan, "RuntimeFilters: [")
	return found && !strings.HasPrefix(filters, "]")
}

// option is the start of an entry of a map, which Spark prints as [a=1, b=2] or, before 3.4, as Map(a -> 1, b -> 2).
var option = regexp.MustCompile(`(?:\[|Map\(|, )([\w.-]+)(?:=| -> )`)

// saveMode ends the arguments of a write to a data source. A long map is cut with a count of the rest.
var saveMode = regexp.MustCompile(`(?:, \.\.\. \d+ more fields)?[\])], (Append|Overwrite|ErrorIfExists|Ignore)\b`)

// Save is what a SaveIntoDataSourceCommand says of its table.
type Save struct {
	Provider, Mode string
	Options        map[string]string // those that name a table, by their keys in lower case
}

var tableOptions = []string{"path", "dbtable", "topic", "hoodie.table.name"}

// ParseSave reads the arguments of a SaveIntoDataSourceCommand.
func ParseSave(arguments string) Save {
	s := Save{Options: map[string]string{}}
	s.Provider, _, _ = strings.Cut(arguments, ", ")
	ends := saveMode.FindAllStringSubmatchIndex(arguments, -1)
	if ends == nil {
		return s
	}
	end := ends[len(ends)-1]
	s.Mode, arguments = arguments[end[2]:end[3]], arguments[:end[0]]
	for _, at := range slices.Backward(option.FindAllStringSubmatchIndex(arguments, -1)) {
		if key := strings.ToLower(arguments[at[2]:at[3]]); slices.Contains(tableOptions, key) {
			s.Options[key] = arguments[at[1]:]
		}
		arguments = arguments[:at[0]]
	}
	return s
}

// KeepTableOptions drops all other options from such arguments, since any of them may be a secret.
func KeepTableOptions(arguments string) string {
	s := ParseSave(arguments)
	if s.Mode == "" {
		return s.Provider
	}
	var kept []string
	for _, key := range tableOptions {
		if value, set := s.Options[key]; set {
			kept = append(kept, key+"="+value)
		}
	}
	return s.Provider + ", [" + strings.Join(kept, ", ") + "], " + s.Mode
}

// ContainsAny reports whether a text has any of some words.
func ContainsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
