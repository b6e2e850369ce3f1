package gluten

import "strings"

// textAfter returns what follows the first label in text, up to any of the bytes in stops.
func textAfter(text, label, stops string) (string, bool) {
	_, rest, found := strings.Cut(text, label)
	return textBefore(rest, stops), found
}

func textBefore(text, stops string) string {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}

func firstRunes(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for i := range text {
		if n == 0 {
			return text[:i]
		}
		n--
	}
	return text
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
