package analyzer

import (
	"reflect"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
	"github.com/stagescan/stagescan/analyzer/internal/snapshot"
	"github.com/stagescan/stagescan/internal/redact"
)

// redactAgain applies this release's redaction to a snapshot that an earlier one made, checkpoints included.
func (s *Snapshot) redactAgain() {
	texts := redactor{redact.Memo{}}
	s.Redacted = texts.application(s.App)
	s.Tally = nil           // it is made again from segments, which are redacted as they are read
	s.resume.Bookmark = nil // its file is read from the start, by the present rules
	for _, checkpoint := range []*[]byte{&s.resume.Closed, &s.resume.End} {
		var state replay.State
		if snapshot.Decode(*checkpoint, &state) != nil {
			*checkpoint = nil // nothing could resume from it, or say what it holds
		} else if texts.application(&state.App) {
			*checkpoint, s.Redacted = snapshot.Encode(&state), true
		}
	}
}

// redactor redacts the texts of models in place.
type redactor struct{ redact.Memo }

// application redacts every text of a model but its id, and reports whether that changed any.
func (r redactor) application(a *app.Application) bool {
	id, attempt := a.ID, a.Attempt
	a.ID, a.Attempt = "", ""
	changed := r.walk(reflect.ValueOf(a).Elem())
	a.ID, a.Attempt = id, attempt
	return changed
}

// walk goes by reflection, so that a field that the model gains cannot be forgotten.
func (r redactor) walk(v reflect.Value) (changed bool) {
	switch v.Kind() {
	case reflect.String:
		text := v.String()
		v.SetString(r.Text(text))
		return v.String() != text
	case reflect.Slice:
		for i := range v.Len() {
			changed = r.walk(v.Index(i)) || changed
		}
	case reflect.Struct:
		if p, ok := v.Addr().Interface().(*app.Property); ok {
			before := *p
			p.Key, p.Value = redact.Text(p.Key), redact.Property(p.Key, p.Value)
			return *p != before
		}
		for i := range v.NumField() {
			changed = r.walk(v.Field(i)) || changed
		}
	}
	return changed
}
