package grid

import (
	"strings"
	"testing"
)

func TestLayout(t *testing.T) {
	table := NewTable("name", ">n")
	table.Row("売上", "1")
	table.Note("a\x1b[2Jb")
	table.Row("orders", "200")
	var text Text
	text.Heading("Jobs")
	text.Table(table)
	text.Prose("- ", strings.Repeat("123456789 ", 12))

	want := "Jobs\n----\nname      n\n売上      1\n    a\\x1b[2Jb\norders  200\n-" + strings.Repeat(" 123456789", 10) + "\n  123456789 123456789\n"
	var got strings.Builder
	if _, err := text.WriteTo(&got); err != nil || got.String() != want {
		t.Errorf("got\n%s\nwant\n%s\n%v", &got, want, err)
	}
}

func TestACharacterOfSeveralRunesTakesItsOwnWidth(t *testing.T) {
	for title, want := range map[string]string{"e\u0301": "-", "👩\u200d🔬": "--", "❤\ufe0f": "--", "\u1112\u1161\u11ab": "--"} {
		var text Text
		text.Heading(title)
		if got := text.b.String(); got != title+"\n"+want+"\n" {
			t.Errorf("got %q, want %q beneath", got, want)
		}
	}
}
