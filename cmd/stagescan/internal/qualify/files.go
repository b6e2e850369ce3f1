package qualify

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/safetext"
)

// reports are the files of one run. The first two are those of Gluten's Qualification Tool.
var reports = []struct {
	name string
	rows func([]App) [][]string
}{
	{"AppsRecommendedForBoost", appRows},
	{"UnsupportedOperators", operatorRows},
	{"AppVerdicts", verdictRows},
}

// WriteFiles writes the reports into dir and returns their paths. Earlier
// reports are kept: the new ones then end in _1, _2 and so on.
func WriteFiles(dir string, apps []App) ([]string, error) {
	apps = ranked(apps)
	paths := freePaths(dir)
	for i, report := range reports {
		if err := create(paths[i], tsv(report.rows(apps))); err != nil {
			for _, written := range paths[:i] {
				_ = os.Remove(written)
			}
			return nil, err
		}
	}
	return paths, nil
}

func freePaths(dir string) []string {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	for n, suffix := 1, ""; ; n, suffix = n+1, "_"+strconv.Itoa(n) {
		var paths []string
		for _, report := range reports {
			paths = append(paths, filepath.Join(dir, report.name+suffix+".tsv"))
		}
		if !slices.ContainsFunc(paths, exists) {
			return paths
		}
	}
}

func create(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

func tsv(rows [][]string) string {
	var b strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				b.WriteByte('\t')
			}
			b.WriteString(safetext.TSV(cell))
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func appRows(apps []App) [][]string {
	rows := [][]string{{
		"applicationId", "applicationName", "batchUuid", "rddPercentage", "unsupportedSqlPercentage", "totalTaskTime",
		"supportedTaskTime", "supportedSqlPercentage", "recommendedForBoost", "expectedRuntimeReduction",
	}}
	for _, a := range apps {
		shares := [3]int64{tenths(a.RDD.Share.V), tenths(a.Unsupported.Share.V), tenths(a.Supported.Share.V)}
		if a.Method == app.GlutenByTaskTime {
			shares = apportion([3]int64{a.RDD.Millis, a.Unsupported.Millis + a.Unsure.Millis + a.Native.Millis, a.Supported.Millis})
		}
		var reduction int64
		if a.Verdict != app.GlutenAlreadyNative {
			reduction = tenths(a.Supported.Share.V * a.AssumedGain)
		}
		rows = append(rows, []string{
			a.ID, a.Name, a.BatchUUID, percent(shares[0]), percent(shares[1]), number(a.TaskTimeMillis),
			number(a.Supported.Millis), percent(shares[2]), strconv.FormatBool(a.recommended()), percent(reduction),
		})
	}
	return rows
}

func operatorRows(apps []App) [][]string {
	rows := [][]string{{"unsupportedOperator", "cumulativeCpuMs", "count"}}
	for _, b := range sumBlockers(apps) {
		rows = append(rows, []string{b.name, number(b.blockedMillis), number(b.count)})
	}
	return rows
}

// verdictRows hold what the tool's columns have no room for.
func verdictRows(apps []App) [][]string {
	rows := [][]string{{
		"log", "app_id", "app_name", "verdict", "native_engine", "task_time_ms", "supported_ms", "unsupported_ms", "unsure_ms",
		"native_ms", "rdd_ms", "assumed_gain", "assumed_saving_ms", "top_blocker", "rules", "gluten_version", "caveats",
	}}
	for _, a := range apps {
		row := []string{a.Log, a.ID, a.Name, string(a.Verdict), a.NativeEngine, number(a.TaskTimeMillis)}
		for _, part := range []app.GlutenPart{a.Supported, a.Unsupported, a.Unsure, a.Native, a.RDD} {
			row = append(row, optional(a.millis(part)))
		}
		rows = append(rows, append(row,
			strconv.FormatFloat(a.AssumedGain, 'f', -1, 64), optional(a.AssumedSavingMillis), a.topBlocker(),
			a.Rules, a.GlutenVersion, strings.Join(a.Caveats, " ")))
	}
	return rows
}

// millis returns the time of a part, if the rules can tell it.
func (a App) millis(part app.GlutenPart) app.Opt[int64] {
	return app.Opt[int64]{V: part.Millis, Valid: part.Share.Valid || a.TaskTimeMillis == 0}
}

func (a App) topBlocker() string {
	if len(a.Blockers) == 0 {
		return ""
	}
	return a.Blockers[0].Name
}

// tenths is a fraction in tenths of a percent, rounded down in the tool's two steps.
func tenths(fraction float64) int64 { return int64(math.Floor(float64(fraction*100) * 10)) }

// apportion divides 100.0% among parts by largest remainder, so that the printed shares add up.
func apportion(parts [3]int64) (shares [3]int64) {
	whole := parts[0] + parts[1] + parts[2]
	if whole <= 0 {
		return shares
	}
	var remainders [3]float64
	for i, part := range parts {
		exact := float64(part) / float64(whole) * 1000
		shares[i], remainders[i] = int64(exact), exact-math.Floor(exact)
	}
	for range min(1000-shares[0]-shares[1]-shares[2], 3) {
		i := slices.Index(remainders[:], slices.Max(remainders[:]))
		shares[i], remainders[i] = shares[i]+1, -1
	}
	return shares
}

func percent(tenths int64) string { return fmt.Sprintf("%.1f%%", float64(tenths)/10) }

func number(n int64) string { return strconv.FormatInt(n, 10) }

func optional(n app.Opt[int64]) string {
	if !n.Valid {
		return ""
	}
	return number(n.V)
}
