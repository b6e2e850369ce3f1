package eventlog

import (
	"bytes"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/jsonscan"
)

func (d *Decoder) jobStart() *JobStart {
	e := new(JobStart)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Job ID":
			e.ID = d.int()
		case "Submission Time":
			e.At = d.time()
		case "Stage IDs":
			e.StageIDs = d.ints()
		case "Stage Infos":
			for range d.scan.Elements {
				e.Stages = append(e.Stages, d.stageInfo())
			}
		case "Properties":
			e.Properties = d.properties()
		}
	}
	slices.Sort(e.StageIDs)
	return e
}

func (d *Decoder) jobEnd() *JobEnd {
	e := new(JobEnd)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Job ID":
			e.ID = d.int()
		case "Completion Time":
			e.At = d.time()
		case "Job Result":
			for key := range d.scan.Fields {
				switch string(key) {
				case "Result":
					e.Failed = d.text() != "JobSucceeded"
				case "Exception":
					e.Message = d.textField("Message")
				}
			}
		}
	}
	return e
}

// textField decodes one string out of an object.
func (d *Decoder) textField(name string) (text string) {
	for key := range d.scan.Fields {
		if string(key) == name {
			text = d.text()
		}
	}
	return text
}

func (d *Decoder) stageEvent() *StageSubmitted {
	e := new(StageSubmitted)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Stage Info":
			e.StageInfo = d.stageInfo()
		case "Properties":
			e.Properties = d.properties()
		}
	}
	return e
}

func (d *Decoder) stageInfo() (info StageInfo) {
	for key := range d.scan.Fields {
		switch string(key) {
		case "Stage ID":
			info.ID = d.int()
		case "Stage Attempt ID":
			info.Attempt = d.int()
		case "Stage Name":
			info.Name = d.text()
		case "Number of Tasks":
			info.NumTasks = d.scan.Int()
		case "RDD Info":
			info.RDDs = d.rdds(info.ID)
		case "Parent IDs":
			info.ParentIDs = d.ints()
		case "Details":
			info.Details = d.text()
		case "Submission Time":
			info.SubmittedAt = d.time()
		case "Completion Time":
			info.CompletedAt = d.time()
		case "Failure Reason":
			info.Failed = d.scan.Peek() == '"'
			info.FailureReason = d.text()
		case "Accumulables":
			d.skipStageAccumulables()
		case "Resource Profile Id":
			info.ResourceProfileID = d.int()
		}
	}
	slices.Sort(info.ParentIDs)
	return info
}

// rddList remembers a stage's RDDs, which Spark writes out three times.
type rddList struct {
	raw  []byte
	rdds []app.RDD
}

const (
	// rddListSlots is more than the stages that are usually open at once.
	rddListSlots = 32
	// maxRDDListBytes bounds what the slots hold. A longer list is decoded each time.
	maxRDDListBytes = 256 << 10
)

func (d *Decoder) rdds(stageID int) []app.RDD {
	known := &d.rddLists[uint(stageID)%rddListSlots]
	if d.scan.Consume(known.raw) {
		return known.rdds
	}
	if d.scan.Peek() != '[' {
		return nil
	}
	var buffer [16]app.RDD
	start, list := d.scan.Pos(), buffer[:0]
	for range d.scan.Elements {
		list = append(list, d.rdd())
	}
	rdds := append([]app.RDD(nil), list...)
	if raw := d.scan.Since(start); d.scan.Err() == nil && len(raw) <= maxRDDListBytes {
		*known = rddList{append(known.raw[:0], raw...), rdds}
	}
	return rdds
}

func (d *Decoder) rdd() (rdd app.RDD) {
	if rdd, ok := d.fastRDD(); ok {
		return rdd
	}
	for key := range d.scan.Fields {
		switch string(key) {
		case "RDD ID":
			rdd.ID = d.int()
		case "Name":
			rdd.Name = d.text()
		case "Scope":
			rdd.Scope = d.scopeName(d.scan.Raw())
		case "Callsite":
			rdd.CallSite = d.text()
		case "Parent IDs":
			rdd.ParentIDs = d.ints()
		case "Number of Partitions":
			rdd.Partitions = d.scan.Int()
		case "Storage Level":
			for key := range d.scan.Fields {
				if bytes.HasPrefix(key, []byte("Use ")) && d.scan.Bool() {
					rdd.Persisted = true
				}
			}
		}
	}
	return rdd
}

// scopeName reads the name out of a scope, which is JSON inside a string.
func (d *Decoder) scopeName(raw []byte) string {
	_, name, _ := bytes.Cut(raw, []byte(`\",\"name\":\"`))
	if name, ok := bytes.CutSuffix(name, []byte(`\"}`)); ok && bytes.IndexByte(name, '\\') < 0 {
		return strings.TrimSpace(d.texts.get(name))
	}
	var scope jsonscan.Scanner
	scope.Reset([]byte(jsonscan.Unescape(raw)), 0)
	name = nil
	for key := range scope.Fields {
		if string(key) == "name" {
			name = scope.Raw()
		}
	}
	return strings.TrimSpace(d.texts.get(name))
}
