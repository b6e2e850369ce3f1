package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/stagescan/stagescan/testkit/testserver"
)

func defineServe(flags *flag.FlagSet) func(*workspace) error {
	stages := flags.Int64("stages", 190, "stages of the large log, with 1,000 tasks each; 0 skips it")
	jobs := flags.Int("jobs", 2525, "daily jobs of the fleet, over 400 days; 0 skips it")
	clients := flags.Int("clients", 20, "clients, each of which sends its next request as soon as it has an answer")
	dataset := flags.String("fleet", "", "keep the fleet's dataset in this `folder`, or use the one that is there")
	return func(w *workspace) error {
		if *stages > 0 {
			if err := w.firstStageList(*stages); err != nil {
				return err
			}
		}
		if *jobs == 0 {
			return nil
		}
		return w.manyClients(cmp.Or(*dataset, w.path("fleet")), *jobs, *clients)
	}
}

// firstStageList asks each server for a log that it has listed and never opened.
func (w *workspace) firstStageList(stages int64) (err error) {
	g, err := newGenerator()
	if err != nil {
		return err
	}
	const id = "large"
	log := w.path("large", id+".zstd")
	decoded, err := g.log(log, id, firstDayMillis, stages, 1000)
	if err != nil {
		return err
	}
	scan, err := w.freshScan(log)
	if err != nil {
		return err
	}
	ours, err := w.startServe(w.path("out"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ours.stop()) }()

	port, err := freePort()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(w.ctx)
	spark := testserver.HistoryCommand(ctx, filepath.Dir(log), port)
	if err := spark.Start(); err != nil {
		stop()
		return fmt.Errorf("start the History Server, which .ci/install-services installs: %w", err)
	}
	defer func() { stop(); _ = spark.Wait() }() // it was killed

	fmt.Printf("A log of %d MB, with %d stages. Its scan took %.1f s.\n", decoded/1e6, stages, scan.wall.Seconds())
	printHeader("Server | First stage list, ms | First task list after it, ms")
	var lists []float64
	for _, s := range []struct{ name, url string }{{"History Server", fmt.Sprint("http://127.0.0.1:", port)}, {"stagescan", ours.url}} {
		api := s.url + "/api/v1/applications"
		if err := await(w.ctx, api, id); err != nil {
			return err
		}
		list, listTime, listErr := fetch(w.ctx, api+"/"+id+"/stages")
		tasks, tasksTime, tasksErr := fetch(w.ctx, api+"/"+id+"/stages/1/0/taskList")
		if err := cmp.Or(listErr, tasksErr); err != nil || strings.Count(list, `"stageId"`) != int(stages) || strings.Count(tasks, `"taskId"`) != 20 {
			return errors.Join(err, fmt.Errorf("%s does not list %d stages and 20 tasks", s.name, stages))
		}
		printRow("%s | %.1f | %.0f", s.name, 1000*listTime.Seconds(), 1000*tasksTime.Seconds())
		lists = append(lists, listTime.Seconds())
	}
	fmt.Printf("\nThe first stage list comes %.0f times sooner.\n", lists[0]/lists[1])
	return nil
}
