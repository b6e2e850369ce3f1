// Package serve puts a dataset on HTTP, read-only:
//
//	/          pages, from the fleet's report to a stage's tasks
//	/api/v1    the REST API of Spark's History Server
//	/mcp       tools for the Model Context Protocol
//	/iceberg   an Iceberg REST catalog
//
// A request names runs by id, and never a file or a URL.
package serve

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/catalog"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/history"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/mcptools"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/pages"
)

// These bound what clients can take.
const (
	maxRequests    = 128 // at once
	maxHeaderBytes = 32 << 10
	// answerTime is how long a request waits for a log or a report. The work then goes on without it.
	answerTime = time.Minute
	writeTime  = 10 * time.Minute
	drainTime  = 10 * time.Second
)

// Config says how to serve.
type Config struct {
	Access  Access
	Version string // of stagescan
	Logger  *slog.Logger
	// Observe, if set, wraps each part of the server, and the guard's refusals as the part "refused".
	Observe func(part string, handler http.Handler) http.Handler
}

// Handler answers every request for a dataset.
func Handler(dataset *live.Dataset, config Config) http.Handler {
	observe := config.Observe
	if observe == nil {
		observe = func(_ string, handler http.Handler) http.Handler { return handler }
	}
	mux := http.NewServeMux()
	mux.Handle("/", observe("pages", pages.Handler(dataset, config.Logger)))
	mux.Handle("/api/v1/", observe("api", http.StripPrefix("/api/v1", history.Handler(dataset, config.Logger))))
	mux.Handle("/iceberg/", observe("iceberg", http.StripPrefix("/iceberg", catalog.Handler(dataset, config.Logger))))
	mux.Handle("/mcp", observe("mcp", mcptools.Handler(mcptools.NewServer(dataset, config.Version, config.Logger))))

	slots := make(chan struct{}, maxRequests)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setSafeHeaders(w.Header())
		if refused := config.Access.check(r); refused != nil {
			observe("refused", refused).ServeHTTP(w, r)
			return
		}
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			observe("refused", tooManyRequests).ServeHTTP(w, r)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), answerTime)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}

var tooManyRequests = &refusal{http.StatusServiceUnavailable, "the server is busy: too many requests at once; try again shortly", http.Header{"Retry-After": {"1"}}}

func setSafeHeaders(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'") // a page replaces it with its own
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "private, no-cache")
}

// Run serves on a listener until ctx ends, and then lets the requests in hand finish.
func Run(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: writeTime, IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
