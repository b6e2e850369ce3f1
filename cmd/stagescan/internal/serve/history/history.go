// Package history answers the REST API of Spark's History Server from a dataset.
//
// Names, parameters, orders and errors are those of Spark 4.1. What a snapshot holds is
// answered from it. Single tasks and the texts of plans take a replay of the log, and
// without the log an answer leaves them out and says so in [PartialHeader].
// docs/history-api.md lists what differs.
package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

// PartialHeader holds the reason why an answer comes from the snapshot alone, and lacks something.
const PartialHeader = "Stagescan-Partial"

// apiVersion is the release of Spark whose API this is.
const apiVersion = "4.1.0"

// request is one call. Its run is set for the paths below an application.
type request struct {
	*http.Request
	params
	state  *live.State
	run    *live.Run
	header http.Header // of the answer
}

// endpoint returns what to send as JSON.
type endpoint func(*request) (any, error)

// stream is an answer that writes itself, as it may be too large to hold.
type stream func(io.Writer) error

// runEndpoints lie below applications/ID and applications/ID/ATTEMPT.
var runEndpoints = map[string]endpoint{
	"jobs":                                 listJobs,
	"jobs/{job}":                           oneJob,
	"stages":                               listStages,
	"stages/{stage}":                       stageAttempts,
	"stages/{stage}/{attempt}":             oneStage,
	"stages/{stage}/{attempt}/taskSummary": taskSummary,
	"stages/{stage}/{attempt}/taskList":    taskList,
	"executors":                            activeExecutors,
	"allexecutors":                         allExecutors,
	"environment":                          environment,
	"sql":                                  listQueries,
	"sql/{query}":                          oneQuery,

	"executors/{executor}/threads": refuse(http.StatusServiceUnavailable, "Thread dumps not available through the history server."),
	"logs":                         refuse(http.StatusForbidden, "Event logs hold secrets, so stagescan does not serve them."),
}

// unserved are the first words of the History Server's other paths below an application.
var unserved = []string{"storage", "streaming", "allmiscellaneousprocess", "threads"}

func refuse(status int, text string) endpoint {
	return func(*request) (any, error) { return nil, &live.Refusal{Status: status, Text: text} }
}

var noSuchPath = refuse(http.StatusNotFound, "stagescan does not serve this path of the History Server's API")

type handler struct {
	dataset *live.Dataset
	logger  *slog.Logger
	// below routes the part of a path that follows the application and its attempt.
	below *http.ServeMux
}

// Handler serves the paths below /api/v1, with that prefix removed.
func Handler(dataset *live.Dataset, logger *slog.Logger) http.Handler {
	h := &handler{dataset, logger, http.NewServeMux()}
	for pattern, answer := range runEndpoints {
		h.below.Handle("GET /"+pattern, h.serve(inRun(answer)))
	}
	h.below.Handle("GET /", h.serve(noSuchPath))

	mux := http.NewServeMux()
	mux.Handle("GET /version", h.serve(func(*request) (any, error) { return map[string]string{"spark": apiVersion}, nil }))
	mux.Handle("GET /applications", h.serve(listApplications))
	mux.Handle("GET /applications/{app}", h.serve(oneApplication))
	mux.HandleFunc("GET /applications/{app}/{rest...}", h.serveBelow)
	mux.Handle("GET /", h.serve(noSuchPath))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Spark takes a path with a slash at its end for the same.
		if trimmed := strings.TrimRight(r.URL.Path, "/"); trimmed != "" {
			r.URL.Path, r.URL.RawPath = trimmed, strings.TrimRight(r.URL.RawPath, "/")
		}
		mux.ServeHTTP(w, r)
	})
}

// serveBelow tells an attempt from a resource, which no pattern of a ServeMux can.
func (h *handler) serveBelow(w http.ResponseWriter, r *http.Request) {
	attempt, rest, _ := strings.Cut(r.PathValue("rest"), "/")
	if _, isResource := runEndpoints[attempt]; isResource || slices.Contains(unserved, attempt) {
		attempt, rest = "", r.PathValue("rest")
	}
	below := r.Clone(r.Context())
	below.SetPathValue("appID", r.PathValue("app"))
	below.SetPathValue("appAttempt", attempt)
	if below.URL.Path = path.Clean("/" + rest); rest == "" {
		h.serve(oneAttempt).ServeHTTP(w, below)
	} else {
		h.below.ServeHTTP(w, below)
	}
}

// inRun opens the run that a path names, before it lets an endpoint answer.
func inRun(answer endpoint) endpoint {
	return func(r *request) (_ any, err error) {
		id, attempt := r.PathValue("appID"), r.PathValue("appAttempt")
		attempts := index.Attempts(r.state.Find(id))
		// Clients rely on a 404 if they leave out an attempt that has an id. An app_key needs none.
		i := slices.IndexFunc(attempts, func(e *index.Entry) bool { return e.Attempt == attempt || (attempt == "" && e.ID != id) })
		if i < 0 {
			return nil, live.NotFound("no such app: %s", strings.TrimSuffix(id+"/"+attempt, "/"))
		}
		if r.run, err = r.state.OpenWhole(r.Context(), attempts[i]); err != nil {
			return nil, err
		}
		return answer(r)
	}
}

func (h *handler) serve(answer endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := answer(&request{Request: r, params: params{Values: r.URL.Query()}, state: h.dataset.State(), header: w.Header()})
		if err != nil {
			status, text := live.Explain(err, w.Header(), h.logger)
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, text)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		// From here on, an error means that the client has gone.
		if write, ok := body.(stream); ok {
			_ = write(w)
		} else {
			_ = json.NewEncoder(w).Encode(body)
		}
	})
}

// arrayOf writes a JSON array, of which it holds one element at a time.
func arrayOf[T any](elements iter.Seq[T]) stream {
	return func(w io.Writer) error {
		out := bufio.NewWriter(w)
		encoder, separator := json.NewEncoder(out), ""
		_ = out.WriteByte('[') // a bufio.Writer repeats its first error
		for element := range elements {
			_, _ = out.WriteString(separator)
			if err := encoder.Encode(element); err != nil {
				return err
			}
			separator = ","
		}
		_, _ = out.WriteString("]\n")
		return out.Flush()
	}
}

// fallBack notes in the answer that the log is no help, if that is the error. It returns any other.
func (r *request) fallBack(err error) error {
	noLog, ok := errors.AsType[*live.NoLogError](err)
	if !ok {
		return err
	}
	r.header.Set(PartialHeader, "from the snapshot: "+noLog.Reason)
	return nil
}

// number reads a part of the path. Spark has no route for one that is not a number.
func (r *request) number(name string) (int, error) {
	n, err := strconv.ParseUint(r.PathValue(name), 10, 31)
	if err != nil {
		return 0, live.NotFound("not a number: %s", r.PathValue(name))
	}
	return int(n), nil
}
