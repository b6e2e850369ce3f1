package eventlog

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/jsonscan"
	"github.com/stagescan/stagescan/internal/redact"
	"github.com/stagescan/stagescan/internal/safetext"
)

// maxOffsetLength bounds an offset, which for Kafka has a number for each partition.
const maxOffsetLength = 500

// streamSource also returns the source's inputRowsPerSecond.
func (d *Decoder) streamSource() (source app.StreamSource, rowsPerSecond float64) {
	var start, end, latest string
	for key := range d.scan.Fields {
		switch string(key) {
		case "description":
			source.Description = d.text()
		case "numInputRows":
			source.InputRows = d.count()
		case "inputRowsPerSecond":
			rowsPerSecond = d.scan.Float()
		case "startOffset":
			start = jsonscan.Unescape(d.scan.Raw())
		case "endOffset":
			end = jsonscan.Unescape(d.scan.Raw())
		case "latestOffset":
			latest = jsonscan.Unescape(d.scan.Raw())
		case "metrics":
			source.BacklogBytes = d.outstandingBytes()
		}
	}
	source.BacklogRecords = backlog(source.Description, end, latest)
	source.StartOffset, source.EndOffset = d.offset(start), d.offset(end)
	if source.LatestOffset = source.EndOffset; latest != end {
		source.LatestOffset = d.offset(latest)
	}
	return source, rowsPerSecond
}

// offset passes by the cache of texts, since offsets do not recur. It cuts
// after redacting, as half of a secret might not be recognised.
func (d *Decoder) offset(text string) string {
	text = safetext.Cut(redact.Text(text), maxOffsetLength)
	d.texts.total += int64(len(text))
	return text
}

// outstandingBytes reads the backlog that Databricks' Delta and file sources report.
func (d *Decoder) outstandingBytes() (bytes app.Opt[int64]) {
	for key := range d.scan.Fields {
		if string(key) == "numBytesOutstanding" {
			bytes = d.count()
		}
	}
	return bytes
}

// backlog counts the records between a batch's end and the source's latest offset, which Spark logs from 3.2.
// Only Kafka's offsets count records, but any source that is read to its latest offset has none left.
func backlog(description, end, latest string) app.Opt[int64] {
	switch {
	case end == "" || latest == "":
		return app.Opt[int64]{}
	case end == latest:
		return app.Some[int64](0)
	case !strings.HasPrefix(description, "Kafka"):
		return app.Opt[int64]{}
	}
	var taken, available map[string]map[string]int64 // by topic, then partition
	if json.Unmarshal([]byte(end), &taken) != nil || json.Unmarshal([]byte(latest), &available) != nil || len(available) == 0 {
		return app.Opt[int64]{}
	}
	var records int64
	for topic, partitions := range available {
		for partition, last := range partitions {
			at, known := taken[topic][partition]
			if !known || at < 0 || last < at || last-at > math.MaxInt64-records {
				return app.Opt[int64]{}
			}
			records += last - at
		}
	}
	return app.Some(records)
}

// sincePrevious recovers the time since the trigger before, by which Spark divided the rows. For a
// run's first batch it divides by infinity, and writes 0, or in old releases "NaN".
func sincePrevious(rows int64, rowsPerSecond float64) app.Opt[int64] {
	if millis := math.Round(1000 * float64(rows) / rowsPerSecond); millis > 0 && millis < maxTime {
		return app.Some(int64(millis))
	}
	return app.Opt[int64]{}
}
