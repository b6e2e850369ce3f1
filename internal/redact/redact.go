// Package redact removes secrets from the settings and text of a log.
//
// Spark's own rule misses API keys, credentials in URLs and command lines, job
// properties and plans. No list of forms would end that, so this goes by structure:
//
//   - names.go judges how surely a name is that of a credential or of an environment variable.
//   - named.go finds the value that is tied to such a name, or stands near it, in any syntax.
//   - commands.go knows where cipher functions, logins and a few programs take a key.
//   - address.go finds the password in a URL.
//   - random.go finds tokens that look generated, wherever they stand.
package redact

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Mask replaces a secret. It is what Spark writes too.
const Mask = "*********(redacted)"

// Version rises whenever this package masks something that it did not before.
// What an earlier version left is then redacted again as it is read. A rise also needs a migration
// that rewrites what datasets store: their rows, and the snapshots of logs and of sealed segments.
const Version = 1

// Property returns a setting's value, masked wholly if its key marks it as a
// secret, else as [Text] does, and without the e-mail addresses that tags hold.
func Property(key, value string) string {
	if hasTrigger(key) && judge(key).hides(value) {
		return Mask
	}
	s := scan{text: value}
	s.findAll()
	s.findAddresses()
	return s.masked()
}

// Text masks the secrets inside free text, such as a URL, a command line, SQL or an error.
func Text(text string) string {
	s := scan{text: text}
	s.findAll()
	return s.masked()
}

// Memo remembers its results, for redacting stored texts, most of which repeat.
type Memo map[string]string

// Text is [Text], done once for each distinct text.
func (m Memo) Text(text string) string {
	redacted, known := m[text]
	if !known {
		redacted = Text(text)
		m[text] = redacted
	}
	return redacted
}

// scan gathers the secrets in one text.
type scan struct {
	text    string
	secrets []span
}

type span struct{ start, end int }

func (s *scan) findAll() {
	s.findUserInfo()
	s.findNamed()
	s.findAfterShortFlags()
	s.findRandom()
}

func (s *scan) add(secret span) {
	if strings.HasPrefix(s.text[secret.start:], Mask) {
		secret.end = max(secret.end, secret.start+len(Mask)) // or its bracket would pass for the text's
	}
	if secret.start < secret.end {
		s.secrets = append(s.secrets, secret)
	}
}

func (s *scan) at(place span) string { return s.text[place.start:place.end] }

// masked returns the text itself if it has no secrets.
func (s *scan) masked() string {
	if len(s.secrets) == 0 {
		return s.text
	}
	slices.SortFunc(s.secrets, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, secret := range s.secrets {
		if i == 0 || secret.start > done {
			out.WriteString(s.text[done:secret.start])
			out.WriteString(Mask)
		}
		done = max(done, secret.end)
	}
	return out.String() + s.text[done:]
}

// reach bounds every search around a name or an "@", which keeps the work linear.
const reach = 256

// before and after return the text within reach of an offset.
func (s *scan) before(at int) string { return s.text[max(0, at-reach):at] }
func (s *scan) after(at int) string  { return s.text[at:min(len(s.text), at+reach)] }

// until returns the offset of the first of stops at or after from, else the text's end.
func (s *scan) until(from int, stops string) int {
	if i := strings.IndexAny(s.text[from:], stops); i >= 0 {
		return from + i
	}
	return len(s.text)
}

func (s *scan) offsetsOf(c byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			i := strings.IndexByte(s.text[at:], c)
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}

// nameAround widens an offset to the name that it lies in.
func (s *scan) nameAround(at int) span {
	name := span{at, at}
	for name.start > 0 && isNameByte(s.text[name.start-1]) {
		name.start--
	}
	for name.end < len(s.text) && isNameByte(s.text[name.end]) {
		name.end++
	}
	return name
}

// byteBefore returns 0 at the start of the text.
func (s *scan) byteBefore(at int) byte {
	if at == 0 {
		return 0
	}
	return s.text[at-1]
}

const (
	space  = " \t\r\n"
	quotes = "\"'`"
)

func isLetter(c byte) bool   { return (c|0x20)-'a' < 26 }
func isUpper(c byte) bool    { return c-'A' < 26 }
func isLower(c byte) bool    { return c-'a' < 26 }
func isDigit(c byte) bool    { return c-'0' <= 9 }
func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '.' || c == '-' }

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
