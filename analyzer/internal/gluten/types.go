package gluten

import (
	"iter"
	"strings"
)

// dataType is the name of a type, or of a way to nest two of them.
type dataType struct {
	name    string
	nesting bool
	column  string // set for a field of the outermost struct
	// outermost is whether it describes such a field's own type, and no type within that.
	outermost bool
}

// typesIn yields every type in Spark's text for one, such as
// struct<id:bigint,tags:array<struct<k:string>>>, without the field names. After
// a nested type it also yields the nesting: "array of struct", "map with struct
// keys" or "map with array values". A name cut short by "..." is left out.
func typesIn(text string) iter.Seq[dataType] {
	return func(yield func(dataType) bool) {
		type container struct {
			name    string
			members int
		}
		var open []container
		for rest := text; rest != ""; {
			var within container
			if last := len(open) - 1; last >= 0 {
				within = open[last]
				open[last].members++
			}
			var field string
			if within.name == "struct" && rest[0] != '>' {
				field, rest, _ = strings.Cut(rest, ":")
			}
			if len(open) != 1 {
				field = ""
			}
			name := textBefore(rest, "<>,(.")
			if rest = rest[len(name):]; strings.HasPrefix(rest, ".") {
				return
			}
			if name != "" && !yield(dataType{name: typeFamily(name), column: field, outermost: len(open) == 1}) {
				return
			}

			if inner, nested := strings.CutPrefix(rest, "<"); nested {
				if pair := nesting(within.name, within.members, name); pair != "" && !yield(dataType{name: pair, nesting: true, outermost: len(open) == 2}) {
					return
				}
				open, rest = append(open, container{name: name}), inner
				continue
			}
			if strings.HasPrefix(rest, "(") {
				_, rest, _ = strings.Cut(rest, ")")
			}
			for len(open) > 0 && strings.HasPrefix(rest, ">") {
				open, rest = open[:len(open)-1], rest[1:]
			}
			if len(open) == 0 {
				return
			}
			rest = strings.TrimPrefix(rest, ",")
		}
	}
}

func nesting(outer string, member int, inner string) string {
	switch {
	case outer == "array":
		return "array of " + inner
	case outer == "map" && member == 0:
		return "map with " + inner + " keys"
	case outer == "map":
		return "map with " + inner + " values"
	}
	return ""
}

// typeFamily gives the many ANSI interval types the names of their two kinds.
func typeFamily(name string) string {
	unit, isInterval := strings.CutPrefix(name, "interval ")
	switch {
	case !isInterval:
		return name
	case strings.HasPrefix(unit, "year"), strings.HasPrefix(unit, "month"):
		return "interval year to month"
	}
	return "interval day to second"
}
