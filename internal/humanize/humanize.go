// Package humanize writes quantities for people, the same in every locale.
package humanize

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	gohumanize "github.com/dustin/go-humanize"
)

// Millis writes a duration: "850 ms", "12.3 s", "4m 05s", "2h 03m", "3d 04h".
func Millis(ms int64) string {
	if ms < 0 {
		return "-" + Millis(-max(ms, -math.MaxInt64))
	}
	seconds := int64(math.Round(float64(ms) / 1000))
	minutes := (seconds + 30) / 60
	hours := (minutes + 30) / 60
	switch {
	case ms < 1000:
		return fmt.Sprintf("%d ms", ms)
	case ms < 59_950:
		return fmt.Sprintf("%.1f s", float64(ms)/1000)
	case seconds < 3600:
		return fmt.Sprintf("%dm %02ds", seconds/60, seconds%60)
	case minutes < 48*60:
		return fmt.Sprintf("%dh %02dm", minutes/60, minutes%60)
	}
	return fmt.Sprintf("%dd %02dh", hours/24, hours%24)
}

// CoreMillis writes core time: "42 core-s", "12.5 core-min", "1,204 core-h".
func CoreMillis(ms int64) string {
	switch seconds := float64(ms) / 1000; {
	case math.Abs(seconds) < 120:
		return Number(seconds) + " core-s"
	case math.Abs(seconds) < 3600:
		return Number(seconds/60) + " core-min"
	default:
		return Number(seconds/3600) + " core-h"
	}
}

// Bytes writes a size in binary units: "512 B", "1.5 GiB".
func Bytes(n int64) string {
	if -1024 < n && n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for math.Abs(size) >= 1023.95 {
		size /= 1024
		unit++
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}

// Count writes an integer with thousands separators: "1,234,567".
func Count[T int | int64](n T) string { return gohumanize.Comma(int64(n)) }

// Plural writes a count and its noun, which takes an s unless there is one: "3 stages".
func Plural[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Number writes one decimal where it matters: "0.4", "12.5", "3", "1,204".
func Number(x float64) string {
	if math.Abs(x) >= 99.95 || math.Abs(x) < 0.05 {
		return Count(int64(math.Round(x)))
	}
	return strings.TrimSuffix(strconv.FormatFloat(x, 'f', 1, 64), ".0")
}

// Percent writes a fraction: "7.5%", "60%".
func Percent(fraction float64) string { return Number(fraction*100) + "%" }

// Times writes a ratio: "1.6×".
func Times(ratio float64) string { return Number(ratio) + "×" }

// Money gives an amount with its cents, unless it is large.
func Money(amount float64) string {
	if amount >= 100 {
		return Number(amount)
	}
	return fmt.Sprintf("%.2f", amount)
}
