// Package conf says which settings a run's Spark and Hudi have, and which values were in force.
package conf

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Scope looks settings up for an application, or for one of its stages.
type Scope struct {
	app         *app.Application
	hudiVersion string
	// changed holds what the program set as it ran: the stage's properties, and its query's.
	changed [2]app.Properties
}

// Of returns the scope of a whole application. hudi may be nil.
func Of(a *app.Application, hudi *app.Hudi) Scope {
	s := Scope{app: a}
	if hudi != nil {
		s.hudiVersion = hudi.Version
	}
	return s
}

// In narrows the scope to a stage.
func (s Scope) In(stage *app.Stage) Scope {
	if q := s.app.QueryOf(stage.QueryID); q != nil {
		s = s.InQuery(q)
	}
	s.changed[0] = stage.Properties
	return s
}

// InQuery narrows the scope to a SQL execution.
func (s Scope) InQuery(q *app.Query) Scope {
	s.changed[1] = q.ModifiedConfigs
	return s
}

// Releases that stand in for one that the log does not name. What they have, all later ones have too.
const (
	unnamedSpark = "2.0"
	unnamedHudi  = "0.14"
)

// Has reports whether the run's release of Spark or Hudi has a setting of the table.
func (s Scope) Has(key string) bool {
	e, listed := table[key]
	if strings.HasPrefix(key, "hoodie.") {
		return listed && AtLeast(cmp.Or(s.hudiVersion, unnamedHudi), e.since)
	}
	return listed && s.SparkSince(e.since)
}

// SparkSince reports whether the run's Spark is of a release such as "3.2", or later.
func (s Scope) SparkSince(release string) bool {
	return AtLeast(cmp.Or(s.app.Version(), unnamedSpark), release)
}

// AtLeast reports whether a version is of a release such as "3.2", or later.
func AtLeast(version, release string) bool {
	have, need := majorMinor(version), majorMinor(release)
	return slices.Compare(have[:], need[:]) >= 0
}

// majorMinor passes over what vendors append, as in 3.3.0-amzn-1.
func majorMinor(version string) (numbers [2]int) {
	for i := range numbers {
		rest := strings.TrimLeft(version, "0123456789")
		numbers[i], _ = strconv.Atoi(version[:len(version)-len(rest)]) // 0 without digits
		version = strings.TrimPrefix(rest, ".")
	}
	return numbers
}

// Logged returns a setting's value in the log, or "". Hudi also reads its keys after "spark.".
func (s Scope) Logged(key string) string {
	value := cmp.Or(s.changed[0].Get(key), s.changed[1].Get(key), s.app.Environment.Spark.Get(key))
	if value == "" && strings.HasPrefix(key, "hoodie.") {
		return s.Logged("spark." + key)
	}
	return strings.TrimSpace(value)
}

// InProgram reports whether the program changed a setting after Spark had started.
func (s Scope) InProgram(key string) bool {
	return s.Logged(key) != strings.TrimSpace(s.app.Environment.Spark.Get(key))
}

// Value returns the value in force: the log's, or else the release's default. It is "" if there is neither.
func (s Scope) Value(key string) string {
	if !s.Has(key) {
		return ""
	}
	if value := s.Logged(key); value != "" {
		return value
	}
	if !s.SparkSince(onSince[key]) {
		return "false"
	}
	return table[key].fallback
}

// On reports whether a switch is on.
func (s Scope) On(key string) bool { return strings.EqualFold(s.Value(key), "true") }

// Int returns a count, or 0.
func (s Scope) Int(key string) int64 {
	n, err := strconv.ParseInt(s.Value(key), 10, 32)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// Fraction returns a share above 0 and up to 1, or 0.
func (s Scope) Fraction(key string) float64 {
	if x, err := strconv.ParseFloat(s.Value(key), 64); err == nil && x > 0 && x <= 1 {
		return x
	}
	return 0
}

// Bytes returns a size whose bare numbers are bytes, or 0.
func (s Scope) Bytes(key string) int64 {
	return app.Properties{{Key: key, Value: s.Value(key)}}.Bytes(key, "b").V
}

// Timeout returns a time whose bare numbers are seconds. One that cannot be read never ends.
func (s Scope) Timeout(key string) time.Duration {
	text := strings.Replace(strings.ToLower(s.Value(key)), "min", "m", 1)
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil {
		return math.MaxInt64
	}
	return timeout
}

// Coalesces reports whether adaptive execution merges small shuffle partitions.
func (s Scope) Coalesces() bool { return s.On(Adaptive) && s.On(Coalescing) }

// PartitionsKey names the setting that says into how many partitions SQL shuffles.
func (s Scope) PartitionsKey() string {
	if s.Coalesces() && s.Int(InitialPartitions) > 0 {
		return InitialPartitions
	}
	return ShufflePartitions
}
