package regress

import (
	"cmp"
	"math"
	"slices"
)

const (
	// BaselineRuns is the most earlier values that a value is compared with.
	BaselineRuns = 30
	// AloneFactor widens the margin for a past value that its successor does not confirm.
	AloneFactor = 1.75
)

// Limits say when a value is too high for the values before it.
type Limits struct {
	History     int     // earlier values needed
	Ratio       float64 // over their median
	Deviations  float64 // median absolute deviations of their logarithms
	MinIncrease float64 // in the values' unit
}

// Outlier is a value that was too high for the values before it.
type Outlier struct {
	index           int
	Baseline, Limit float64
}

// outliers judges each of a series of positive values against those before it.
// Noise in run times is multiplicative, so median and spread are of logarithms.
//
// Over a month even a steady job crosses the limit once by chance. A value
// therefore counts only if it is the newest, if the next one crosses the same
// limit, or if it is far beyond it. The report's sections.sql says the same in SQL.
func outliers(values []float64, l Limits) []Outlier {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	var found []Outlier
	scratch := make([]float64, 0, BaselineRuns)
	for i := l.History; i < len(values); i++ {
		scratch = append(scratch[:0], logs[max(0, i-BaselineRuns):i]...)
		centre := Median(scratch)
		margin := math.Log(l.Ratio)
		if logs[i]-centre <= margin {
			continue
		}
		for j, v := range scratch {
			scratch[j] = math.Abs(v - centre)
		}
		margin = max(margin, l.Deviations*Median(scratch))
		limit := max(math.Exp(centre+margin), math.Exp(centre)+l.MinIncrease)
		confirmed := i == len(values)-1 || values[i+1] > limit || logs[i]-centre > AloneFactor*margin
		if values[i] > limit && confirmed {
			found = append(found, Outlier{i, math.Exp(centre), limit})
		}
	}
	return found
}

// Median sorts values and returns their middle, or 0 if there are none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func medianOf[T any](items []T, value func(T) int64) int64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = float64(value(item))
	}
	return Round(Median(values))
}

// rankTrend is Spearman's correlation of values with their positions: 1 if they only ever rise.
// Equal values rank with the later one lower, so that a flat series shows no rise.
func rankTrend(values []float64) float64 {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(values[a], values[b]), b-a) })
	var squares float64
	for rank, position := range order {
		squares += float64(rank-position) * float64(rank-position)
	}
	n := float64(len(values))
	return 1 - 6*squares/(n*(n*n-1))
}

// Round gives the nearest integer.
func Round(x float64) int64 { return int64(math.Round(x)) }
