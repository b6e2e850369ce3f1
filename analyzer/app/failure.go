package app

import (
	"regexp"
	"strings"
)

// FailureKind says what failed.
type FailureKind string

// The kinds of failure.
const (
	TaskFailure     FailureKind = "task"
	StageFailure    FailureKind = "stage"
	JobFailure      FailureKind = "job"
	QueryFailure    FailureKind = "query"
	StreamFailure   FailureKind = "stream"
	ExecutorFailure FailureKind = "executor"
)

// Failure is one error. Task failures with one reason and signature in one stage attempt
// on one host are folded into one, which describes the first of them.
type Failure struct {
	Kind            FailureKind
	FirstAt, LastAt Time
	Count           int64
	Reason          string // Spark's name for it, such as ExceptionFailure
	Class           string // the innermost exception's class
	Message         string
	Signature       string // class and first line, with numbers, paths and addresses masked
	Consequent      bool   // a cancellation or abort that another failure or Spark itself caused

	JobID, StageID, StageAttempt Opt[int]
	QueryID                      Opt[int64]
	ExecutorID, Host             string
}

// cancellation matches how DAGScheduler words every cancellation of a job, whoever asked for it.
var cancellation = regexp.MustCompile(`^(\S+Exception: )?(\[SPARK_JOB_CANCELLED\] )?Job \d+ cancelled`)

// Cancelled reports whether the work was called off, and did not go wrong.
func (f *Failure) Cancelled() bool { return cancellation.MatchString(f.Message) }

// RanOutOf names the memory that a task or an executor ran out of, if it did.
func (f *Failure) RanOutOf() MemoryPart {
	inHeap := strings.Contains(f.Class, "OutOfMemory") || strings.Contains(f.Message, "OutOfMemoryError")
	switch lostExecutor := f.Kind == ExecutorFailure || f.Reason == "ExecutorLostFailure"; {
	case lostExecutor && ClassOfRemoval(f.Message) != RemovedOutOfMemory:
		return ""
	case lostExecutor && containerKilled.MatchString(f.Message):
		return OverheadMemory
	case !lostExecutor && (f.Kind != TaskFailure || !inHeap):
		return ""
	case outsideHeap.MatchString(f.Message):
		return OverheadMemory
	}
	return HeapMemory
}

var (
	containerKilled = regexp.MustCompile(`OOMKilled|memory limits|(?i:exit status:|exit code) -10[34]\b`)
	outsideHeap     = regexp.MustCompile(`(?i)direct buffer memory|direct memory|native thread`)
)

// Headline is the line of an error's message that says what went wrong: the first, or that after a Python traceback.
func Headline(message string) string {
	if _, frames, found := strings.Cut(message, "Traceback (most recent call last):\n"); found {
		for line := range strings.Lines(frames) {
			if line[0] != ' ' && line[0] != '\n' {
				return strings.TrimSpace(line)
			}
		}
	}
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return line
}
