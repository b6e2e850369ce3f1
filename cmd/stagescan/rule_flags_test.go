package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
)

func TestGlutenRulesTravelByContent(t *testing.T) {
	const rules = "extends: velox\r\nname: équipe\r\nassumed_gain: 0.5\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(rules)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{rules, "\ufeff" + rules, utf16} {
		path := filepath.Join(t.TempDir(), "rules.yaml")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := loadGlutenRules(path)
		if err != nil {
			t.Fatal(err)
		}
		pinned, err := json.Marshal(analyzer.Options{Gluten: loaded})
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}

		var opts analyzer.Options
		if err := json.Unmarshal(pinned, &opts); err != nil {
			t.Fatal(err)
		}
		got, err := analyzer.Explain("log", &app.Application{}, opts)
		if err != nil || got.Gluten.Rules != "équipe" || got.Gluten.AssumedGain != 0.5 || got.Gluten.GlutenVersion == "" {
			t.Errorf("%q: %+v, %v", saved, got, err)
		}
	}
}
