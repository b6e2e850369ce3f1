package eventlog

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzArguments(f *testing.F) {
	f.Add("Execute SaveIntoDataSourceCommand", "== Physical Plan ==\nExecute SaveIntoDataSourceCommand\n   +- SaveIntoDataSourceCommand org.X@1, Map(path -> /t, url -> jdbc:x), Append\n")
	f.Add("AppendData", "== Physical Plan ==\nAppendData (2)\n\n(2) AppendData\nInput: []\nArguments: f, IcebergWrite(table=lake.t, format=PARQUET)\n\n")
	f.Add("Execute OptimizeTableCommand", "== Physical Plan ==\n(1) ResolvedTable\nArguments: cat, default.t\n\n")
	f.Fuzz(func(t *testing.T, command, plan string) {
		line, err := json.Marshal(map[string]any{
			"Event": sqlEvent + "SQLExecutionStart", "physicalPlanDescription": plan, "sparkPlanInfo": map[string]string{"nodeName": command},
		})
		if err != nil {
			t.Fatal(err)
		}
		d := Decoder{MaxPlanNodes: 1}
		event, err := d.Decode(line)
		if err != nil {
			t.Fatal(err)
		}
		if got := d.Arguments(event.(*QueryStart)); len(got) > maxArgumentBytes || !utf8.ValidString(got) || strings.Contains(got, "\n") {
			t.Errorf("not one bounded line of text: %q", got)
		}
	})
}
