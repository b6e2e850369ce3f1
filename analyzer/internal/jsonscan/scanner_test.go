package jsonscan

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// walk rebuilds a value from the scanner, with every scalar but strings as nil.
func walk(s *Scanner) any {
	switch s.Peek() {
	case '{':
		object := map[string]any{}
		for key := range s.Fields {
			object[Unescape(key)] = walk(s)
		}
		return object
	case '[':
		list := []any{}
		for range s.Elements {
			list = append(list, walk(s))
		}
		return list
	case '"':
		return Unescape(s.Raw())
	}
	s.Int()
	return nil
}

func withoutScalars(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = withoutScalars(v[key])
		}
	case []any:
		for i := range v {
			v[i] = withoutScalars(v[i])
		}
	case string:
	default:
		return nil
	}
	return value
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":[true,null,-2.5e3,{"c":"}]\"\\"}],"":{}}`, ` [ 1 , [ ] , "x" ] `,
		`"\ud83d\ude80 \ud83d \u00e9\n\/"`, `{"a":`, `{"a" 1}`, `[1,]`, `"\`, "\"\xff\"",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var walked, skipped Scanner
		walked.Reset(data, 0)
		got := walk(&walked)
		skipped.Reset(data, 0)
		skipped.Skip()
		if text := Unescape(data); !utf8.ValidString(text) {
			t.Errorf("Unescape gave invalid UTF-8: %q", text)
		}

		var want any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if !json.Valid(data) || !utf8.Valid(data) || decoder.Decode(&want) != nil {
			return
		}
		if walked.Finish() != nil || skipped.Finish() != nil {
			t.Fatalf("valid JSON refused: walking %v, skipping %v", walked.Err(), skipped.Err())
		}
		if diff := cmp.Diff(withoutScalars(want), got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestEveryCutIsAnError(t *testing.T) {
	const whole = `{"a":{"b":[1,"}",{"c":null}]},"d":"\"}"}`
	for n := range len(whole) {
		var s Scanner
		s.Reset([]byte(whole[:n]), 0)
		for range s.Fields { //nolint:revive // an empty body skips each value
		}
		if s.Finish() == nil {
			t.Errorf("%s was accepted", whole[:n])
		}
	}
}

func TestOptInt(t *testing.T) {
	for text, want := range map[string]any{
		`12`: int64(12), `-7`: int64(-7), `1.0`: int64(1), `1.7e3`: int64(1700), `9223372036854775807`: int64(1<<63 - 1),
		`1e30`: nil, `"12"`: int64(12), `"12a"`: nil, `""`: nil, `null`: nil, `[1]`: nil, `NaN`: nil,
	} {
		var s Scanner
		s.Reset([]byte(text), 0)
		var got any
		if n, ok := s.OptInt(); ok {
			got = n
		}
		if got != want || s.Finish() != nil {
			t.Errorf("%s: got %v, error %v; want %v", text, got, s.Err(), want)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	var s Scanner
	s.Reset([]byte(strings.Repeat("[", MaxDepth+2)+strings.Repeat("]", MaxDepth+2)), 0)
	if walk(&s); s.Err() == nil || !strings.Contains(s.Err().Error(), "limit") {
		t.Errorf("error %v, want the limit", s.Err())
	}
}
