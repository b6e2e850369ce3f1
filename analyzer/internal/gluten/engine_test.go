package gluten

import (
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// These plans are synthetic. Their operators' names come from each engine's source or published plans.
func TestEnginesAreToldByTheirOperators(t *testing.T) {
	rules := mustCompile(t, Velox)
	for _, c := range []struct {
		engine string
		plan   app.Plan
	}{
		{"Auron", outline("NativeShuffleExchange", " NativeProject", "  NativeOrcScan db.t")},
		{"Auron", outline("ConvertToNative", " LocalTableScan")},
		{"OmniRuntime", outline("OmniColumnarSort", " ColumnarConditionProject", "  Range")},
		{"Gazelle", outline("ArrowColumnarToRow", " ColumnarConditionProject", "  ColumnarExchange", "   Range")},
		{"Gluten", outline("VeloxColumnarToRow", " ProjectExecTransformer", "  NativeFileScan parquet")},
		{"Gluten", outline("CHNativeColumnarToRow", " Range")},
		{"", outline("ColumnarToRow", " RowToColumnar", "  ArrowEvalPython", "   Range")},
		{"", app.Plan{{Name: "Scan parquet Comet.NativeTransformer", Parent: none}}},
	} {
		got := rules.Qualify(application(c.plan), 0.3)
		if got.NativeEngine != c.engine || (got.Verdict == app.GlutenAlreadyNative) != (c.engine != "") {
			t.Errorf("%s: %+v, want engine %q", c.plan[0].Name, got, c.engine)
		}
	}
}
