package table

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Partition is the folder of a table that holds one day's rows of one bucket.
type Partition struct {
	Day    string `json:"day"` // as 2006-01-02
	Bucket int    `json:"bucket"`
}

// BucketOf returns the bucket of an application id: the first four bytes of its
// MD5 hash modulo the number of buckets, which SQL engines can compute too.
func BucketOf(appID string, buckets int) int {
	sum := md5.Sum([]byte(appID))
	return int(binary.BigEndian.Uint32(sum[:4]) % uint32(buckets))
}

// DayOf returns the day, in UTC, of the partition for something that started at a time.
func DayOf(start app.Time) string {
	// A year beyond 9999 would not be read as a date.
	if start.Known() && start.UTC().Year() <= 9999 {
		return start.UTC().Format(time.DateOnly)
	}
	return Timeless.Day
}

// SegmentOn returns the index of the segment that covers a day, given the days on which
// an application's segments begin. For a day before them all, it is 0.
func SegmentOn(segmentDays []string, day string) int {
	i, begins := slices.BinarySearch(segmentDays, day)
	if begins {
		return i
	}
	return max(i-1, 0)
}

// Timeless holds logs without any time, and an empty file of every table, so
// that a glob always finds the table's columns.
var Timeless = Partition{Day: "1970-01-01"}

// PartitionOf places an application's rows.
func PartitionOf(day, appID string, buckets int) Partition {
	if day == Timeless.Day {
		return Timeless
	}
	return Partition{day, BucketOf(appID, buckets)}
}

// String returns the partition's path within a table.
func (p Partition) String() string { return "day=" + p.Day + "/bucket=" + strconv.Itoa(p.Bucket) }

// Compare orders partitions by day, then by bucket.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(strings.Compare(p.Day, other.Day), cmp.Compare(p.Bucket, other.Bucket))
}

// PlainKey returns where a table's rows of the partition are published for plain globs.
func (p Partition) PlainKey(table string) string { return table + "/" + p.String() + "/data.parquet" }
