package commits

import (
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // equal rows on machines with and without a zone database

	"github.com/stagescan/stagescan/analyzer/app"
)

// wallTime is a reading of a writer's clock, in milliseconds as if its zone
// were UTC. Instants are such readings, so the join compares in these terms. Zero is unknown.
type wallTime int64

const oneDay = wallTime(24 * time.Hour / time.Millisecond)

// parseInstant reads yyyyMMddHHmmss[SSS], and ignores any digits after that.
func parseInstant(id string) wallTime {
	const layout = "20060102150405"
	if len(id) < len(layout) {
		return 0
	}
	t, err := time.Parse(layout, id[:len(layout)])
	if err != nil || t.Unix() <= 0 { // such as the instants of a bootstrap, which count from zero
		return 0
	}
	var millis int64
	if rest := id[len(layout):]; len(rest) >= 3 {
		millis, _ = strconv.ParseInt(rest[:3], 10, 64) // instants are all digits
	}
	return wallTime(t.UnixMilli() + millis)
}

func (w wallTime) in(zone *time.Location) app.Time {
	if w == 0 || zone == nil {
		return 0
	}
	t := time.UnixMilli(int64(w)).UTC()
	return app.Time(time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).UnixMilli())
}

// zones finds the zone in which a table's instants were written.
type zones struct {
	timeline *app.Timeline
	byName   map[string]*time.Location
}

// of returns the zone of a writer whose user.timezone is name, and how it is known. It may be nil.
func (z zones) of(name string) (*time.Location, string) {
	if z.timeline.UTC {
		return time.UTC, "table"
	}
	zone, ok := z.byName[name]
	if !ok {
		zone = javaZone(name)
		z.byName[name] = zone
	}
	if zone != nil {
		return zone, "log"
	}
	if offset := z.timeline.OffsetSeconds; offset.Valid {
		return time.FixedZone("", int(offset.V)), "properties"
	}
	return nil, ""
}

var (
	offsetZonePattern = regexp.MustCompile(`^GMT([+-])(\d{1,2}):?(\d\d)?$`)
	namedZonePattern  = regexp.MustCompile(`^[A-Z][\w+/-]{1,60}$`)
)

// javaZone reads a Java zone id, and returns nil for one that it does not know.
func javaZone(name string) *time.Location {
	if match := offsetZonePattern.FindStringSubmatch(name); match != nil {
		hours, _ := strconv.Atoi(match[2])
		minutes, _ := strconv.Atoi(match[3]) // 0 if absent
		seconds := hours*3600 + minutes*60
		if match[1] == "-" {
			seconds = -seconds
		}
		return time.FixedZone(name, seconds)
	}
	if name == "Local" || !namedZonePattern.MatchString(name) { // "Local" and "" would mean our own zone and UTC
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	return zone
}

// fileClockSlack is how far the time of an instant's first file may be from the instant itself. Beyond that
// the table was probably copied, and its files' times are not the writer's.
const fileClockSlack = app.Time(time.Minute / time.Millisecond)

// completedByFile returns the completion time of an instant of layout 1, which
// only its file's modification time records.
func completedByFile(instant *app.Instant, requestedAt app.Time) app.Time {
	drift := instant.FirstFileAt - requestedAt
	if !requestedAt.Known() || max(drift, -drift) > fileClockSlack || instant.LastFileAt < max(instant.FirstFileAt, requestedAt) {
		return 0
	}
	return instant.LastFileAt
}

func setTimes(c *app.Commit, zone *time.Location, source string) {
	requested, completed := parseInstant(c.ID), parseInstant(c.CompletionID)
	c.RequestedAt, c.CompletedAt = requested.in(zone), completed.in(zone)
	if c.RequestedAt.Known() || c.CompletedAt.Known() {
		c.ZoneSource = source
	}
	if completed == 0 {
		c.CompletedAt = completedByFile(&c.Instant, c.RequestedAt)
	}
	switch {
	case c.Operation == app.OpSavepoint: // its id is that of the commit that it saves
	case zone == nil && completed != 0:
		c.DurationMillis = app.Span{Start: app.Time(requested), End: app.Time(completed)}.Millis()
	default:
		c.DurationMillis = app.Span{Start: c.RequestedAt, End: c.CompletedAt}.Millis()
	}
}
