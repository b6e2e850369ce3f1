package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/stagescan/stagescan/internal/store"
	_ "github.com/stagescan/stagescan/internal/store/cloud" // for s3://
)

const dayMillis = 24 * 60 * 60 * 1000

func defineSmall(flags *flag.FlagSet) func(*workspace) error {
	logs := flags.Int("logs", 10_000, "logs, spread over 30 days")
	stages := flags.Int64("stages", 3, "stages of each log, with 6 tasks each")
	latency := flags.Duration("s3", 0, "read the logs from an S3 server in this process that adds this to each request")
	return func(w *workspace) error {
		source := w.path("logs")
		decoded, err := writeSmallLogs(source, *logs, *stages)
		if err != nil {
			return err
		}
		var requests atomic.Int64
		if *latency > 0 {
			server, err := serveS3(source, *latency, &requests)
			if err != nil {
				return err
			}
			defer server.Close()
			source = "s3://logs"
		}

		printHeader(fmt.Sprintf("%d logs of %d kB | %s | Logs a second | S3 requests per log", *logs, decoded/int64(*logs)/1000, costColumns))
		for _, step := range []struct {
			name string
			run  func() (cost, error)
		}{
			{"first scan", func() (cost, error) { return w.scan(source) }},
			{"scan with nothing new", func() (cost, error) { return w.scan(source) }},
			{"bare listing", func() (cost, error) { return measureHere(func() error { return w.list(source) }) }},
		} {
			c, err := step.run()
			if err != nil {
				return err
			}
			printRow("%s | %s | %.0f | %.3f", step.name, c.cells(), float64(*logs)/c.wall.Seconds(), float64(requests.Swap(0))/float64(*logs))
		}
		return printFilesPerPartition(w.path("out"))
	}
}

// writeSmallLogs spreads synthetic logs over 30 days.
func writeSmallLogs(folder string, logs int, stages int64) (decoded int64, err error) {
	g, err := newGenerator()
	if err != nil {
		return 0, err
	}
	for i := range logs {
		id := fmt.Sprint("small-", i)
		size, err := g.log(filepath.Join(folder, id+".zstd"), id, firstDayMillis+int64(i)*30*dayMillis/int64(logs), stages, 6)
		if err != nil {
			return 0, err
		}
		decoded += size
	}
	return decoded, nil
}

func (w *workspace) list(source string) error {
	s, err := store.Open(w.ctx, source)
	if err != nil {
		return err
	}
	_, err = store.ListAll(w.ctx, s, "", store.ListOptions{})
	return err
}

func printFilesPerPartition(dataset string) error {
	files, err := filepath.Glob(filepath.Join(dataset, "[a-z]*", "day=*", "bucket=*", "*"))
	if err != nil {
		return err
	}
	partitions := map[string]bool{}
	for _, file := range files {
		partitions[filepath.Dir(file)] = true
	}
	fmt.Printf("\n%d files in %d partitions (table, day and bucket).\n", len(files), len(partitions))
	return nil
}

// serveS3 puts a folder into the bucket "logs" on loopback, and points this process and its children at it.
func serveS3(folder string, latency time.Duration, requests *atomic.Int64) (*httptest.Server, error) {
	backend := s3mem.New()
	files, err := os.ReadDir(folder)
	if err := errors.Join(err, backend.CreateBucket("logs")); err != nil {
		return nil, err
	}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(folder, file.Name()))
		if err != nil {
			return nil, err
		}
		if _, err := backend.PutObject("logs", file.Name(), map[string]string{}, bytes.NewReader(data), int64(len(data)), nil); err != nil {
			return nil, err
		}
	}
	s3 := gofakes3.New(backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		time.Sleep(latency)
		s3.ServeHTTP(w, r)
	}))
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "",
		"AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return server, err
}
