package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/sink"
)

//go:embed SparkReplay.java
var sparkReplaySource []byte

// baseline is a reader of all logs. It says how many ended tasks it found in each, in any order.
type baseline struct {
	name string
	read func() (cost, []int64, error)
}

func defineBaselines(flags *flag.FlagSet) func(*workspace) error {
	copies := flags.Int("copies", 20, "copies of the log")
	rounds := flags.Int("rounds", 1, "rounds, of which the median counts")
	spark := flags.String("spark", "", "a Spark installation, or pyspark's `folder`, whose replay to measure")
	profiler := flags.String("profiler", "", "the rapids-4-spark-tools `jar` whose profiler to measure")
	profilerSpark := flags.String("profiler-spark", "", "a Spark `folder` of that jar's Scala version (default: that of -spark)")
	options := flags.String("jvm", "-Xmx8g -XX:+UseParallelGC", "options of each JVM")
	return func(w *workspace) error {
		if flags.NArg() != 1 || *spark+*profiler == "" || *spark+*profilerSpark == "" {
			return errors.New("give -spark, or -profiler and a Spark for it, and then a log")
		}
		text, err := readLog(flags.Arg(0))
		if err != nil {
			return err
		}
		tasks := int64(bytes.Count(text, []byte(`"Event":"SparkListenerTaskEnd"`)))
		folder := w.path("logs")
		if err := writeCopies(flags.Arg(0), folder, "zstd", *copies); err != nil {
			return err
		}
		logs, err := filepath.Glob(filepath.Join(folder, "*"))
		if err != nil {
			return err
		}

		java := jvm{w, strings.Fields(*options)}
		baselines := []baseline{{"stagescan scan", func() (cost, []int64, error) { return w.scanTasks(folder) }}}
		if *spark != "" {
			baselines = append(baselines, baseline{"Spark's replay", func() (cost, []int64, error) { return java.replay(*spark, logs) }})
		}
		if *profiler != "" {
			baselines = append(baselines, baseline{"NVIDIA's profiler", func() (cost, []int64, error) {
				return java.profile(*profiler, cmp.Or(*profilerSpark, *spark), logs)
			}})
		}
		var contenders []func() (cost, error)
		for _, b := range baselines {
			contenders = append(contenders, func() (cost, error) {
				c, found, err := b.read()
				if err == nil && !slices.Equal(found, slices.Repeat([]int64{tasks}, *copies)) {
					err = fmt.Errorf("%s found %v tasks, want %d in each of %d logs", b.name, found, tasks, *copies)
				}
				return c, err
			})
		}
		costs, err := medians(*rounds, contenders...)
		if err != nil {
			return err
		}
		printHeader(fmt.Sprintf("Reader of %d logs with %d tasks each | %s | CPU against scan | Wall against scan", *copies, tasks, costColumns))
		for i, c := range costs {
			printRow("%s | %s | %.1f | %.1f", baselines[i].name, c.cells(), c.cpu.Seconds()/costs[0].cpu.Seconds(), c.wall.Seconds()/costs[0].wall.Seconds())
		}
		return nil
	}
}

// scanTasks takes the median of several scans, as one is short enough for a noisy moment to spoil.
func (w *workspace) scanTasks(folder string) (cost, []int64, error) {
	costs, err := medians(5, func() (cost, error) { return w.freshScan(folder) })
	if err != nil {
		return cost{}, nil, err
	}
	var log string
	var complete, failed, killed int64
	tasks := map[string]int64{}
	err = w.eachStage(sink.Into{"log": &log, "tasks_complete": &complete, "tasks_failed": &failed, "tasks_killed": &killed}, func() {
		tasks[log] += complete + failed + killed
	})
	return costs[0], slices.Collect(maps.Values(tasks)), err
}

// jvm runs Java programs in a workspace.
type jvm struct {
	*workspace
	options []string
}

func (j jvm) command(classPath string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(j.ctx, "java", slices.Concat(j.options, []string{"-cp", classPath}, args)...)
	cmd.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost") // spares a slow look-up
	return cmd
}

func withSpark(code, spark string) string {
	return code + string(os.PathListSeparator) + filepath.Join(spark, "jars", "*")
}

func (j jvm) replay(spark string, logs []string) (cost, []int64, error) {
	source, classPath := j.path("SparkReplay.java"), withSpark(j.dir, spark)
	if err := os.WriteFile(source, sparkReplaySource, 0o644); err != nil {
		return cost{}, nil, err
	}
	if _, err := measure(exec.CommandContext(j.ctx, "javac", "-proc:none", "-cp", classPath, source)); err != nil {
		return cost{}, nil, err
	}
	var output bytes.Buffer
	cmd := j.command(classPath, append([]string{"SparkReplay"}, logs...)...)
	cmd.Stdout = &output
	c, err := measure(cmd)
	if err != nil {
		return c, nil, err
	}
	tasks, err := parseCounts(strings.Fields(output.String()))
	return c, tasks, err
}

func (j jvm) profile(jar, spark string, logs []string) (cost, []int64, error) {
	out := j.path("profile")
	if err := os.RemoveAll(out); err != nil {
		return cost{}, nil, err
	}
	c, err := measure(j.command(withSpark(jar, spark), append([]string{
		"com.nvidia.spark.rapids.tool.profiling.ProfileMain", "--csv", "--num-threads", strconv.Itoa(runtime.NumCPU()), "--output-directory", out,
	}, logs...)...))
	if err != nil {
		return c, nil, err
	}
	tables, err := filepath.Glob(filepath.Join(out, "*", "*", "stage_level_aggregated_task_metrics.csv"))
	tasks := make([]int64, len(tables))
	for i := 0; i < len(tables) && err == nil; i++ {
		tasks[i], err = sumColumn(tables[i], "numTasks")
	}
	return c, tasks, err
}

func sumColumn(path, name string) (sum int64, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || len(rows) == 0 || !slices.Contains(rows[0], name) {
		return 0, errors.Join(fmt.Errorf("%s is no table with a column %s", path, name), err)
	}
	for _, row := range rows[1:] {
		n, err := strconv.ParseInt(row[slices.Index(rows[0], name)], 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", path, err)
		}
		sum += n
	}
	return sum, nil
}

func parseCounts(words []string) (counts []int64, err error) {
	counts = make([]int64, len(words))
	for i := 0; i < len(words) && err == nil; i++ {
		counts[i], err = strconv.ParseInt(words[i], 10, 64)
	}
	return counts, err
}
