// Package catalog is a read-only Iceberg REST catalog over a dataset's own Iceberg metadata.
// It has one namespace, and hands out no credentials: engines read the files with theirs.
package catalog

import (
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/iceberg"
	"github.com/stagescan/stagescan/sink/table"
)

const namespace = "stagescan"

// catalogName matches a warehouse that is the engine's own name for this catalog. Trino finds
// the tables of a view only by that name, so there are views only for a client that has told it.
var catalogName = regexp.MustCompile(`^[\w-]+$`)

type object = map[string]any

// refusal is an error in the form that the protocol gives.
type refusal struct {
	Code    int    `json:"code"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

type endpoint func(*http.Request, *live.State) (any, error)

// endpoints are by their path in the protocol's specification, without /v1/{prefix}.
var endpoints = map[string]endpoint{
	"/namespaces":                            listNamespaces,
	"/namespaces/{namespace}":                loadNamespace,
	"/namespaces/{namespace}/tables":         listTables,
	"/namespaces/{namespace}/tables/{table}": loadTable,
	"/namespaces/{namespace}/views":          listViews,
	"/namespaces/{namespace}/views/{view}":   loadView,
}

// Handler serves the paths below /iceberg, with that prefix removed.
func Handler(dataset *live.Dataset, logger *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, answer endpoint) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := inNamespace(answer, r, dataset.State())
			send(w, r, body, err, logger)
		})
	}
	var offered []string
	for _, path := range slices.Sorted(maps.Keys(endpoints)) {
		handle("GET /v1"+path, endpoints[path])
		handle("GET /v1/catalogs/{catalog}"+path, endpoints[path])
		offered = append(offered, "GET /v1/{prefix}"+path)
	}
	handle("GET /v1/config", func(r *http.Request, _ *live.State) (any, error) {
		overrides := object{}
		if name := r.URL.Query().Get("warehouse"); catalogName.MatchString(name) {
			overrides["prefix"] = "catalogs/" + name
		}
		return object{"defaults": object{}, "overrides": overrides, "endpoints": offered}, nil
	})
	handle("GET /", func(*http.Request, *live.State) (any, error) {
		return nil, &refusal{http.StatusNotFound, "NotFoundException", "This catalog has no such path."}
	})
	handle("/", func(*http.Request, *live.State) (any, error) {
		return nil, &refusal{http.StatusForbidden, "ForbiddenException", "This catalog is read-only. Only a run of stagescan changes its tables."}
	})
	return mux
}

func inNamespace(answer endpoint, r *http.Request, state *live.State) (any, error) {
	if name := r.PathValue("namespace"); name != "" && name != namespace {
		return nil, &refusal{http.StatusNotFound, "NoSuchNamespaceException", "Namespace does not exist: " + name}
	}
	return answer(r, state)
}

func send(w http.ResponseWriter, r *http.Request, body any, err error, logger *slog.Logger) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case err != nil:
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			refused = &refusal{Type: "ServiceFailureException"}
			refused.Code, refused.Message = live.Explain(err, w.Header(), logger)
		}
		w.WriteHeader(refused.Code)
		body = object{"error": refused}
	case r.Method == http.MethodHead:
		w.WriteHeader(http.StatusNoContent)
		return
	}
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}

func listNamespaces(r *http.Request, _ *live.State) (any, error) {
	if r.URL.Query().Get("parent") != "" {
		return object{"namespaces": [][]string{}}, nil
	}
	return object{"namespaces": [][]string{{namespace}}}, nil
}

func loadNamespace(*http.Request, *live.State) (any, error) {
	return object{"namespace": []string{namespace}, "properties": object{}}, nil
}

func identifiers(names []string) object {
	list := []object{}
	for _, name := range names {
		list = append(list, object{"namespace": []string{namespace}, "name": name})
	}
	return object{"identifiers": list}
}

func exported(r *http.Request, state *live.State) (*iceberg.Exported, error) {
	if err := iceberg.Usable(state.View.Manifest()); err != nil {
		return nil, &refusal{http.StatusBadRequest, "BadRequestException", err.Error()}
	}
	tables, err := state.Iceberg(r.Context())
	if errors.Is(err, store.ErrNotFound) {
		return nil, &refusal{http.StatusServiceUnavailable, "ServiceUnavailableException", err.Error()}
	}
	return tables, err
}

func listTables(r *http.Request, state *live.State) (any, error) {
	all, err := exported(r, state)
	if err != nil {
		return nil, err
	}
	return identifiers(slices.Sorted(maps.Keys(all.Tables))), nil
}

func loadTable(r *http.Request, state *live.State) (any, error) {
	all, err := exported(r, state)
	if err != nil {
		return nil, err
	}
	found, exists := all.Tables[r.PathValue("table")]
	if !exists {
		return nil, &refusal{http.StatusNotFound, "NoSuchTableException", "Table does not exist: " + r.PathValue("table")}
	}
	return found, nil
}

func viewsFor(r *http.Request) []table.View {
	if r.PathValue("catalog") == "" {
		return nil
	}
	return table.Views
}

func listViews(r *http.Request, _ *live.State) (any, error) {
	var names []string
	for _, view := range viewsFor(r) {
		names = append(names, view.Name)
	}
	return identifiers(names), nil
}

func loadView(r *http.Request, state *live.State) (any, error) {
	for _, view := range viewsFor(r) {
		if view.Name == r.PathValue("view") {
			return iceberg.View(state.View.Manifest(), view, r.PathValue("catalog"), namespace), nil
		}
	}
	return nil, &refusal{http.StatusNotFound, "NoSuchViewException", "View does not exist: " + r.PathValue("view")}
}
