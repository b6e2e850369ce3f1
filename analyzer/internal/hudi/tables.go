package hudi

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// table identifies a data table. Its name comes from labels, and two tables may share it. Its base path comes
// from marker jobs. The options of a DataFrame's save give both. Either may be unknown.
type table struct{ name, path string }

// resolveTables returns the table of each of the attributed jobs, in their order.
func resolveTables(jobs []*job, saves map[int64]table) []table {
	names := borrowNames(jobs)
	for i, j := range jobs {
		if names[i] == "" && j.call.command {
			names[i] = saves[j.call.id.V].name
		}
	}
	known := findPaths(jobs, names)
	known.addSaves(jobs, names, saves)
	tables := make([]table, len(jobs))
	for i, j := range jobs {
		tables[i] = known.tableOf(j, names[i])
	}
	return tables
}

// borrowNames returns a table name for each job. A job whose label has none takes a neighbour's: from the same
// SQL execution, else the same call, else the same thread. The first two stay right even when several threads
// write different tables at once.
func borrowNames(jobs []*job) []string {
	names := make([]string, len(jobs))
	for i, j := range jobs {
		names[i] = j.table.name
	}
	// lend passes names on from each job to the later ones with its key that may take them.
	lend := func(order iter.Seq2[int, *job], key func(*job) callKey, mayTake func(*job) bool) {
		if !slices.Contains(names, "") {
			return
		}
		lenders := map[callKey]int{}
		for i, j := range order {
			if j.onSharedServer() {
				continue
			}
			if names[i] == "" && mayTake(j) {
				if lender, found := lenders[key(j)]; found && j.call.mayBe(jobs[lender].call) {
					names[i] = names[lender]
				}
			}
			if names[i] != "" {
				lenders[key(j)] = i
			}
		}
	}
	anyJob := func(*job) bool { return true }
	for _, key := range []func(*job) callKey{
		func(j *job) callKey { return callKey{j.thread, j.query} },
		(*job).callKey,
		func(j *job) callKey { return callKey{thread: j.thread} },
	} {
		lend(slices.All(jobs), key, (*job).trails)
		lend(slices.Backward(jobs), key, anyJob)
		lend(slices.All(jobs), key, anyJob)
	}
	return names
}

// trails reports whether the job finishes the work before it rather than begins the work after it.
func (j *job) trails() bool {
	if j.sub == subMetadataInit || j.traits.has(lists) && !j.handlesMarkers() {
		return false
	}
	return j.metadata || j.phase == markers
}

// onSharedServer reports whether the job handles markers on a timeline server that outlived
// the call which started it. Its properties are that call's, and only its path is its own.
func (j *job) onSharedServer() bool { return j.inherited && !j.metadata && j.basePath() != "" }

// paths is what an application says about where its tables are.
type paths struct {
	names  map[string]string // by base path
	byCall soleValues[namedCall]
	byName soleValues[string]
	inCall map[string]bool // the base paths that some call is known to have written
}

type namedCall struct {
	call
	name string
}

// soleValues keeps for each key its one value, or "" once it has had two.
type soleValues[K comparable] map[K]string

func (s soleValues[K]) add(key K, value string) {
	if seen, found := s[key]; found && seen != value {
		value = ""
	}
	s[key] = value
}

// findPaths gathers the base paths that marker jobs name.
func findPaths(jobs []*job, names []string) paths {
	p := paths{map[string]string{}, soleValues[namedCall]{}, soleValues[string]{}, map[string]bool{}}
	var writer namedCall // of the latest job on a writer's own thread, which a shared server's job finishes
	for i, j := range jobs {
		if !j.inherited {
			writer = namedCall{j.call, names[i]}
		}
		path := j.basePath()
		if path == "" {
			continue
		}
		owner, known := namedCall{j.call, names[i]}, p.names[path]
		if j.onSharedServer() && (known == "" || known == writer.name) {
			owner = writer
		}
		if known != "" && !j.metadata {
			owner.name = known
		}
		p.add(owner, path)
	}
	return p
}

// addSaves takes a call's base path from the options of its save, if none of its jobs handled markers. From
// Hudi 1.1 a write may have no such job. Without a path, the call would be taken for work on another table of
// the same name.
func (p *paths) addSaves(jobs []*job, names []string, saves map[int64]table) {
	spelt := spellings{}
	for _, path := range slices.Sorted(maps.Keys(p.names)) {
		spelt.of(path)
	}
	for i, j := range jobs {
		owner := namedCall{j.call, names[i]}
		if !j.call.command || p.byCall[owner] != "" {
			continue
		}
		if path := spelt.of(saves[j.call.id.V].path); path != "" {
			p.add(owner, path)
		}
	}
	// A save also names a path whose jobs could not be tied to it, as before Spark 3.4.
	for _, id := range slices.Sorted(maps.Keys(saves)) {
		if path := spelt.of(saves[id].path); path != "" {
			p.names[path] = cmp.Or(p.names[path], saves[id].name)
		}
	}
}

func (p *paths) add(owner namedCall, path string) {
	p.names[path] = cmp.Or(owner.name, p.names[path])
	if owner.name != "" {
		p.byName.add(owner.name, path)
	}
	if owner.id.Valid {
		p.byCall.add(owner, path)
		p.inCall[path] = true
	}
}

func (p *paths) tableOf(j *job, name string) table {
	if own := j.basePath(); own != "" {
		if !j.metadata {
			name = p.names[own]
		}
		// The job takes its own path only if that is tied to a call. Otherwise the other jobs of two tables
		// with one name cannot be given a path, and this job must stay in their span.
		if p.inCall[own] {
			return table{name, own}
		}
	}
	path := p.byCall[namedCall{j.call, name}]
	return table{cmp.Or(name, p.names[path]), cmp.Or(path, p.byName[name])}
}

// basePath returns the base path in the job's label, if any.
func (j *job) basePath() string {
	if j.label == nil {
		return ""
	}
	return j.label.basePath
}
