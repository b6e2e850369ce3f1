package analyzer_test

import (
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
)

func TestBadGlutenOptions(t *testing.T) {
	gain := 30.0
	for want, opts := range map[string]analyzer.GlutenOptions{
		"neither velox nor reference": {Rules: "clickhouse"},
		"30 is not a fraction":        {AssumedGain: &gain},
		"line 1":                      {CustomRules: "extend: velox"},
	} {
		_, explainErr := analyzer.Explain("log", &app.Application{}, analyzer.Options{Gluten: opts})
		if err := opts.Validate(); err == nil || explainErr == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v and %v, want %q", opts, err, explainErr, want)
		}
	}
}
