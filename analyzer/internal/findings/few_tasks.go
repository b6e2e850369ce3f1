package findings

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/division"
	"github.com/stagescan/stagescan/analyzer/internal/identity"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// checkFewTasks looks for a long stage whose tasks cannot fill the cores, and names what limits them.
func (c *checker) checkFewTasks(i int, s *app.Stage) {
	times, phase := &s.TaskTimeMillis, c.hudiStage(i).Phase
	dividedByHudi := phase != "" && phase != app.PhaseSource
	if times.Max < millis(c.t.FewTasksMinSeconds) || s.Attempt > 0 || dividedByHudi || c.isFormatsOwn(i) || c.Platform.GPU {
		return
	}
	cores := c.cores.mean(stageSpan(s))
	if float64(times.N)*c.taskCores() > c.t.FewTasksShare*cores {
		return
	}
	d := division.Of(c.App, s)
	// Several tasks for no cause that shows may be all the work there is, which is a case of idle cores.
	if d.Cause == division.Unknown && times.N > 1 {
		return
	}
	running := app.Span{Start: s.CompletedAt - app.Time(times.Max), End: s.CompletedAt}
	idle := scale(times.Max, c.cores.free(running, s, c.taskCores())) - c.coreMillis(s.Metrics.TaskTimeMillis)
	// Stages with one key may have few tasks for different causes.
	t := c.stageHitOn(&fewTasks, fmt.Sprint(c.Identity.Stages[i].Key, d.Cause, s.NumTasks), i, idle)
	if t == nil {
		return
	}
	scope := c.settings.In(s)
	cause, advice := c.explainDivision(d, s, scope)
	t.Evidence = fmt.Sprintf("%s ran for %s on %s cores. %s", humanize.Plural(times.N, "task"), humanize.Millis(times.Max), humanize.Number(cores), cause)
	t.Threshold = fmt.Sprintf("tasks for at most %s of the cores, for %s", humanize.Percent(c.t.FewTasksShare), humanize.Millis(millis(c.t.FewTasksMinSeconds)))
	t.advise(scope, advice...)
}

const repartitionFirst = "Repartition before the costly work."

func (c *checker) explainDivision(d division.Division, s *app.Stage, scope conf.Scope) (cause string, advice []remedy) {
	say := func(text string) []remedy { return []remedy{{text: text}} }
	files, bytes := d.Files()
	read := func() string {
		return fmt.Sprintf("It reads %s in %s of %s", humanize.Bytes(bytes), humanize.Plural(files, "file"), cmp.Or(identity.Table(d.Source), "an unnamed table"))
	}
	switch d.Cause {
	case division.Repartition:
		return fmt.Sprintf("It follows repartition(%d).", s.NumTasks),
			say("Remove the repartition or give it a larger number. If it is there to make few files, move it after the costly work.")
	case division.Coalesce:
		return fmt.Sprintf("It holds coalesce(%d), which narrows all the work of its stage.", s.NumTasks),
			say("Remove the coalesce. If it is there to make few files, use repartition after the costly work.")
	case division.Window:
		return "A window without PARTITION BY moves every row to one task: " + operatorText(d.Consumer),
			say("Partition the window by a key. If it only numbers rows, use monotonically_increasing_id or zipWithIndex.")
	case division.Limit:
		return "A limit gathers its rows in one task.", say("Repartition after the limit, or take a sample instead.")
	case division.Total:
		return "An aggregate without keys ends in one task: " + operatorText(d.Consumer),
			say("Aggregate by a key first, or use an approximate function.")
	case division.Partitions:
		return "It has one task for each shuffle partition.", []remedy{c.partitionsRemedy(scope, "Raise")}
	case division.Adaptive:
		return fmt.Sprintf("Adaptive execution merged its partitions by their size, %s in all, which says nothing of their cost.", humanize.Bytes(s.Metrics.ShuffleReadBytes())),
			[]remedy{
				{text: "Repartition by a number before the costly work."},
				{conf.ParallelismFirst, "true", "Or turn on " + conf.ParallelismFirst + ".", false},
				{conf.MinPartitionBytes, "", "Or lower " + conf.MinPartitionBytes + ".", !scope.On(conf.ParallelismFirst)},
			}
	case division.Unsplittable:
		return read() + ", which Spark cannot split, as with gzip or multi-line records.",
			say("Store the data in more files, or in a format that splits. Until then, repartition right after the read.")
	case division.Splits:
		return read() + ", which Spark divides by size alone.", say(repartitionFirst)
	case division.Buckets:
		return "It has one task for each bucket that it reads.", say(repartitionFirst)
	case division.JDBC:
		return fmt.Sprintf("It reads over JDBC in %s.", humanize.Plural(s.NumTasks, "partition")),
			say("Give the read partitionColumn, lowerBound, upperBound and as large a numPartitions as the database can bear.")
	default:
		return "The log does not show why.", say("If its work can be divided, give its source more partitions, or repartition before the costly work.")
	}
}

// planIDs matches the numbers that Spark gives to columns and operators, which differ between queries.
var planIDs = regexp.MustCompile(`#\d+L?|,? ?\[(plan_)?id=#?\d+\]`)

// operatorText quotes the start of an operator, as the end of a sentence.
func operatorText(node *app.PlanNode) string {
	text := safetext.Cut(planIDs.ReplaceAllString(cmp.Or(node.Description, node.Name), ""), 120)
	if strings.HasSuffix(text, "…") {
		return text
	}
	return text + "."
}
