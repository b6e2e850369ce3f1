package eventlog

import "github.com/stagescan/stagescan/analyzer/internal/pattern"

var (
	taskStarts = taskHeads(`{"Event":"SparkListenerTaskStart","Stage ID":#,"Stage Attempt ID":#,`)
	taskEnds   = taskHeads(`{"Event":"SparkListenerTaskEnd","Stage ID":#,"Stage Attempt ID":#,"Task Type":"$","Task End Reason":{"Reason":"Success"},`)

	sqlUpdate = pattern.Compile(`{"ID":#,"Name":"$","Update":"#","Value":"_","Internal":true,"Count Failed Values":true,"Metadata":"sql"}`)
	// An internal update holds nothing needed. If it ends in internalTail, the brace was its own.
	internalUpdate = pattern.Compile(`{"ID":_,"Name":"` + internalPrefix + `*}`)
)

const internalTail = `,"Internal":true,"Count Failed Values":true}`

// taskHeads returns patterns for a task event up to its accumulables. Spark 3.3 added the partition.
func taskHeads(event string) (heads []*pattern.Pattern) {
	for _, partition := range []string{`"Partition ID":_,`, ""} {
		heads = append(heads, pattern.Compile(event+`"Task Info":{"Task ID":#,"Index":#,"Attempt":#,`+partition+
			`"Launch Time":#,"Executor ID":"$","Host":"$","Locality":"$","Speculative":false,`+
			`"Getting Result Time":_,"Finish Time":#,"Failed":false,"Killed":false,"Accumulables":[`))
	}
	return heads
}

// The captures of a task's info, which follow those of its event.
const (
	capturedTaskID = iota
	capturedIndex
	capturedAttempt
	capturedLaunch
	capturedExecutor
	capturedHost
	_ // the locality
	capturedFinish

	startCaptures, endCaptures = 2, 3
)

func (d *Decoder) fastTaskEvent(line cursor) Event {
	const prefix = `{"Event":"SparkListenerTask`
	switch {
	case line.has(prefix+"E") && d.fastTaskEnd(line):
		return &d.taskEnd
	case line.has(prefix+"S") && d.fastTaskStart(line):
		return &d.taskStart
	}
	return nil
}

func (d *Decoder) capturedStart(line cursor, info int) TaskStart {
	return TaskStart{
		StageID: int(d.captures[0]), StageAttempt: int(d.captures[1]), LaunchedAt: toTime(d.captures[info+capturedLaunch]),
		ExecutorID: d.texts.get(d.captures.Text(info+capturedExecutor, line)),
	}
}

func (d *Decoder) fastTaskStart(line cursor) bool {
	c := d.match(line, taskStarts...)
	if c == nil {
		return false
	}
	d.taskStart = d.capturedStart(line, startCaptures)
	if !c.has("]") { // the task had ended by the time its start was logged
		c = d.fastAccumulables(c, d.resetTask())
	}
	return string(c) == "]}}"
}

func (d *Decoder) fastTaskEnd(line cursor) bool {
	c := d.match(line, taskEnds...)
	if c == nil {
		return false
	}
	e, info := d.resetTask(), d.captures[endCaptures:]
	e.TaskStart, e.Reason = d.capturedStart(line, endCaptures), "Success"
	e.TaskID, e.Index, e.FinishedAt = info[capturedTaskID], info[capturedIndex], toTime(info[capturedFinish])
	e.Attempt = int(info[capturedAttempt])
	e.Host = d.texts.get(d.captures.Text(endCaptures+capturedHost, line))

	if !c.has("]") {
		c = d.fastAccumulables(c, e)
	}
	c = c.after(`]}`)
	var values numbers
	if rest := c.after(`,"Task Executor Metrics":`); rest != nil {
		c = d.fastMetrics(rest, &d.executorMetrics, executorMetricFields, &values)
		e.Memory = values.toMemory()
	}
	c = d.fastMetrics(c.after(`,"Task Metrics":`), &d.taskMetrics, taskMetricFields, &values)
	values.toTask(e)
	return string(c) == "}"
}

func (d *Decoder) fastMetrics(c cursor, predicted *shape, fields fieldTree, values *numbers) cursor {
	if c == nil {
		return nil
	}
	if n := predicted.match(c, &d.captures, values); n > 0 {
		return c[n:]
	}
	*values = numbers{}
	d.scan.Reset(c, 0)
	predicted.learn(&d.scan, fields, values)
	return d.scan.Rest() // empty after an error
}

// fastAccumulables reads a list that is not empty, up to its closing bracket.
// An unusual entry alone goes to the general decoder.
func (d *Decoder) fastAccumulables(c cursor, e *TaskEnd) cursor {
	for internal := false; ; c = c[1:] {
		n := 0
		if !internal { // Spark lists the internal updates last
			n = d.takeSQLUpdate(c, e)
		}
		if n == 0 {
			n = d.skipInternal(c)
			internal = n > 0
		}
		if n == 0 {
			d.scan.Reset(c, 0)
			d.accumulable(e)
			n = d.scan.Pos()
		}
		if c = c[n:]; !c.has(",") {
			return c
		}
	}
}

// takeSQLUpdate adds the SQL metric that c starts with to e, and returns its length, or 0.
func (d *Decoder) takeSQLUpdate(c cursor, e *TaskEnd) int {
	n := sqlUpdate.Match(c, &d.captures)
	if n > 0 && !cursor(d.captures.Text(1, c)).has(internalPrefix) {
		e.Updates = append(e.Updates, Update{d.captures[0], d.captures[2]})
	}
	return n
}

// skipInternal returns the length of the internal update that c starts with, or 0.
func (d *Decoder) skipInternal(c cursor) int {
	if n := internalUpdate.Match(c, &d.captures); n >= len(internalTail) && c[n-len(internalTail):].has(internalTail) {
		return n
	}
	return 0
}
