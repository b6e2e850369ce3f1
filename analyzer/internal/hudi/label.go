package hudi

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

const metadataSuffix = "_metadata"

// label is what a job's description says, if Hudi wrote it.
type label struct {
	step
	opSource string
	module   string
	current  bool // encoded as module:activity, not with the module as the job group

	table, basePath, instant string
	metadataPath             bool // its paths lie in the metadata table
	buildsRecordIndex        bool // it creates the record index's file groups
}

// parseLabel reads either encoding, and returns nil for a label that is not Hudi's.
// Backports exist, so the encoding is decided job by job.
func parseLabel(description, group string) *label {
	l := matchActivity(description)
	if l != nil {
		l.module = group
	} else if module, activity, found := strings.Cut(description, ":"); found {
		if l = matchActivity(activity); l != nil {
			l.module, l.current = module, true
		}
	}
	if l == nil {
		return nil
	}
	l.opSource = byLabel
	for _, rule := range moduleRules {
		// Up to 0.12 the write client also commits table services, so a write class never overrules the text.
		if strings.Contains(l.module, rule.class) && (rule.op != app.OpWrite || l.op == app.OpWrite) {
			l.op, l.opSource = rule.op, byModule
			break
		}
	}
	return l
}

func matchActivity(activity string) *label {
	for i := range labelRules {
		rule := &labelRules[i]
		if l := (label{step: rule.step}); l.match(rule.pattern, activity) {
			matched := l // a copy, so that failed attempts stay off the heap
			return &matched
		}
	}
	return nil
}

func (l *label) match(pattern, text string) bool {
	for {
		literal, rest, more := strings.Cut(pattern, "{")
		if len(text) < len(literal) || !strings.EqualFold(text[:len(literal)], literal) {
			return false
		}
		text = text[len(literal):]
		if !more {
			table, named := strings.CutPrefix(text, ":")
			if named {
				l.table = strings.TrimSpace(table)
			}
			return named || text == "" || text == "."
		}
		var field string
		field, pattern, _ = strings.Cut(rest, "}")
		end := len(text)
		if pattern != "" { // a field that is not the last is one word
			end = strings.IndexByte(text, ' ')
		}
		if end < 0 || !l.keep(field, strings.TrimSpace(text[:end])) {
			return false
		}
		text = text[end:]
	}
}

func (l *label) keep(field, value string) bool {
	switch field {
	case "n":
		return isNumber(value)
	case "instant":
		l.instant = value
		return isNumber(value)
	case "table":
		l.table = value
	case "partition":
		l.buildsRecordIndex = strings.HasPrefix(value, "record_index ")
	case "paths":
		l.readPaths(value)
	}
	return true
}

// readPaths recognises marker folders, which name the base path and the instant.
func (l *label) readPaths(paths string) {
	first, _, _ := strings.Cut(paths, ",")
	base, marker, isMarker := strings.Cut(first, "/.hoodie/.temp/")
	if isMarker {
		l.step = step{markers, subMarkerDirectory, ""}
		l.instant, _, _ = strings.Cut(marker, "/")
	}
	if l.phase == markers {
		l.basePath, l.metadataPath = strings.CutSuffix(strings.TrimSuffix(base, "/"), "/.hoodie/metadata")
	}
}

// className fits the names of Hudi's classes, and few job groups of users' own.
var className = regexp.MustCompile(`^([a-z]+\.)*[A-Z]\w*[A-Z][a-z]\w*( recursive listing step \d+)?$`)

// signed reports whether the label can stand alone as proof of Hudi: a user's own job may well be called "Tagging".
func (l *label) signed() bool { return l != nil && className.MatchString(l.module) }

// streams reports whether this is the label under which 1.1 runs a data write with
// its streaming metadata write. It names the metadata table, though that is the lesser part.
func (l *label) streams() bool { return strings.Contains(l.module, "MetadataTableFirstDeltaCommit") }

// runsNoJob reports whether Hudi sets this label for work on the driver alone. A job that bears it has only
// inherited it.
func (l *label) runsNoJob() bool {
	listsPaths := l.instant != "" && strings.HasSuffix(l.module, "FSUtils")
	return l.sub == subCleanPartitions || l.sub == subMarkerDirectory && !listsPaths
}

// subPhase returns the sub-phase of a frame's step. If that has none, it takes the label's, provided that the
// label is of the same phase.
func (l *label) subPhase(from step) string {
	if l != nil && l.phase == from.phase {
		return cmp.Or(from.sub, l.sub)
	}
	return from.sub
}

func isNumber(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == ""
}
