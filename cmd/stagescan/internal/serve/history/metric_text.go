package history

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// metricText writes a SQL metric as Spark's MetricUtils.stringValue does, since clients parse that.
func metricText(kind string, s app.MetricSpread) string {
	var format func(int64) string
	switch kind {
	case "sum":
		return humanize.Count(s.Sum)
	case "size":
		format = sizeText
	case "timing":
		format = durationText
	case "nsTiming":
		format = func(nanos int64) string { return durationText(nanos / 1e6) }
	case "average": // stored as ten times its value
		format = func(tenths int64) string {
			return strings.TrimSuffix(fmt.Sprintf("%s.%d", humanize.Count(tenths/10), tenths%10), ".0")
		}
	default:
		return "N/A" // only the data source's own class could add these up
	}
	if s.N <= 1 {
		return format(s.Sum)
	}
	where := "(driver)"
	if s.TaskID.Valid {
		where = fmt.Sprintf("(stage %d.%d: task %d)", s.StageID, s.StageAttempt, s.TaskID.V)
	}
	spread := fmt.Sprintf("(%s, %s, %s %s)", format(s.Min), format(s.Median), format(s.Max), where)
	if kind == "average" {
		return "(min, med, max (stageId: taskId)):\n" + spread
	}
	return "total (min, med, max (stageId: taskId))\n" + format(s.Sum) + " " + spread
}

// decimals rounds half up, as Java does and strconv does not.
func decimals(value float64, places int) string {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(value, 'f', -1, 64))
	return exact.FloatString(places)
}

func sizeText(bytes int64) string {
	for i, unit := range []string{"EiB", "PiB", "TiB", "GiB", "MiB", "KiB"} {
		if size := int64(1) << (60 - 10*i); bytes >= 2*size {
			return decimals(float64(bytes)/float64(size), 1) + " " + unit
		}
	}
	return decimals(float64(bytes), 1) + " B"
}

func durationText(millis int64) string {
	// Spark divides in single precision, which decides how a half is rounded.
	in := func(unit float32) float64 { return float64(float32(millis) / unit) }
	switch {
	case millis < 1000:
		return fmt.Sprint(millis, " ms")
	case millis < 60_000:
		return decimals(in(1000), 1) + " s"
	case millis < 3_600_000:
		return decimals(in(60_000), 1) + " m"
	}
	return decimals(in(3_600_000), 2) + " h"
}
