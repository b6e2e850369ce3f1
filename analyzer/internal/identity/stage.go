package identity

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// stageKey is a stage's identity in the making.
type stageKey struct {
	key    digest
	source app.StageKeySource
	label  string
	// A plan fragment may take several stages in a row, which step numbers.
	lineage digest
	step    int
	line    int // of its call site
}

type stageKeyer struct {
	app     *app.Application
	queries map[int64]*query
	keys    []stageKey
}

func stageIdentities(a *app.Application, hudi *app.Hudi, queries []query) []app.StageIdentity {
	k := stageKeyer{a, make(map[int64]*query, len(queries)), make([]stageKey, len(a.Stages))}
	for i := range queries {
		k.queries[a.Queries[i].ID] = &queries[i]
	}
	// Spark numbers parents before children, so one pass in order will do.
	producers := map[int]int{} // the stage that computed an RDD, by its id
	for i := range a.Stages {
		s := &a.Stages[i]
		if len(s.RDDs) > 0 {
			if s.Ran() {
				producers[s.RDDs[0].ID] = i
			} else if producer, ok := producers[s.RDDs[0].ID]; ok {
				k.keys[i] = k.keys[producer] // skipped, under a new id
				continue
			}
		}
		key, planned := k.fromPlan(s)
		if h := hudiStage(hudi, i); h != nil && (!planned || h.Phase != app.PhaseSource) {
			key = fromHudi(s, h, hudi.TableOf(i))
		} else if !planned {
			key = k.fromCallSite(s)
		}
		k.keys[i] = key
	}
	k.separateLines()

	identities := make([]app.StageIdentity, len(a.Stages))
	for i, key := range k.keys {
		identities[i] = app.StageIdentity{Key: key.key.String(), Source: key.source, Label: key.label}
	}
	return identities
}

// labelTableStages labels Delta's and Iceberg's internal stages by table and phase, since their plans and call
// sites say nothing to a user. A stage that runs the user's own plan keeps its label.
func labelTableStages(identities []app.StageIdentity, stages []app.TableStage) {
	type work struct {
		table app.Table
		phase app.Phase
	}
	labels := map[work]string{}
	for i, s := range stages {
		id, w := &identities[i], work{s.Table, s.Phase}
		hasPhase := s.Phase != "" && s.Phase != app.PhaseUnknown
		runsUsersPlan := id.Source == app.StageFromPlan && !s.Phase.ReadsLog()
		if !hasPhase || runsUsersPlan || s.Table.Format == app.FormatHudi {
			continue
		}
		if labels[w] == "" {
			labels[w] = strings.TrimPrefix(shortName(s.Table)+": "+strings.ToLower(strings.ReplaceAll(string(s.Phase), "_", " ")), ": ")
		}
		id.Label = labels[w]
	}
}

func shortName(t app.Table) string { return cmp.Or(catalogName(t.Name), tableAt(t.Path)) }

func hudiStage(hudi *app.Hudi, i int) *app.HudiStage {
	if hudi == nil || hudi.Stages[i].Phase == "" || hudi.Stages[i].Phase == app.PhaseUnknown {
		return nil
	}
	return &hudi.Stages[i]
}

func fromHudi(s *app.Stage, h *app.HudiStage, table string) stageKey {
	action, file, _ := splitCallSite(s.Name)
	table = mask(table)
	if h.MetadataTable {
		table += " metadata"
	}
	return stageKey{
		key:    digestOf(table).text(string(h.Operation)).text(string(h.Phase)).text(h.SubPhase).text(action).text(file),
		source: app.StageFromHudi,
		label:  strings.TrimPrefix(table+": "+cmp.Or(h.SubPhase, strings.ToLower(string(h.Phase))), ": "),
	}
}

func (k *stageKeyer) query(s *app.Stage) *query {
	if !s.QueryID.Valid {
		return nil
	}
	return k.queries[s.QueryID.V]
}

func (k *stageKeyer) fromPlan(s *app.Stage) (stageKey, bool) {
	q := k.query(s)
	if q == nil {
		return stageKey{}, false
	}
	w, ok := q.work[s.ID]
	if !ok {
		return stageKey{}, false
	}
	key := stageKey{source: app.StageFromPlan, label: w.label, lineage: w.lineage}
	for _, id := range s.ParentIDs {
		if parent := k.first(id); parent.source == app.StageFromPlan && parent.lineage == w.lineage {
			key.step = max(key.step, parent.step+1)
		}
	}
	key.key = q.key.with(w.lineage).with(w.columns).with(digest(key.step))
	if samplesRanges(s) {
		key.key, key.label = key.key.text("sample"), key.label+", sample for sort"
	}
	return key, true
}

// samplesRanges reports whether the stage is a range partitioner's sampling
// pass, which runs the same operators as the shuffle that follows it. It maps
// three times within the exchange's scope, and a shuffle once or twice.
func samplesRanges(s *app.Stage) bool {
	maps := 0
	for i := range s.RDDs {
		if s.RDDs[i].Scope == "Exchange" && s.RDDs[i].Name == "MapPartitionsRDD" {
			maps++
		}
	}
	return maps >= 3
}

func (k *stageKeyer) fromCallSite(s *app.Stage) stageKey {
	action, file, line := splitCallSite(s.Name)
	key := stageKey{source: app.StageFromCallSite, label: action, line: line}
	if file != "" {
		key.label += " at " + file
	}
	// Sets, because a union has as many RDDs and parents as that day has inputs.
	parts := digestSet{}
	for i := range s.RDDs {
		rdd := &s.RDDs[i]
		scope := rdd.Scope[:span(rdd.Scope, isLetter)]
		rddAction, rddFile, _ := splitCallSite(rdd.CallSite)
		part := digestOf(scope).text(rddAction).text(rddFile)
		if strings.Contains(rdd.Name, "/") && !strings.ContainsAny(rdd.Name, " \n") { // a file's RDD bears its path
			part = part.text(tableAt(rdd.Name))
		}
		parts.add(part)
	}
	for _, id := range s.ParentIDs {
		parts.add(k.first(id).key)
	}
	key.key = digestOf(key.label).with(parts.sum())
	if q := k.query(s); q != nil {
		key.key = key.key.with(q.key)
	}
	return key
}

// first returns the key of a stage's first attempt, which is zero if the log lacks the stage.
func (k *stageKeyer) first(stageID int) stageKey {
	if from, to := k.app.Attempts(stageID); from < to {
		return k.keys[from]
	}
	return stageKey{}
}

// separateLines tells apart stages that differ only in their line of code. It
// uses the lines' order, which an edit elsewhere in the file leaves alone.
func (k *stageKeyer) separateLines() {
	lines := map[digest][]int{}
	for _, key := range k.keys {
		if key.source == app.StageFromCallSite {
			lines[key.key] = append(lines[key.key], key.line)
		}
	}
	for key, all := range lines {
		slices.Sort(all)
		lines[key] = slices.Compact(all)
	}
	for i := range k.keys {
		key := &k.keys[i]
		if rank, _ := slices.BinarySearch(lines[key.key], key.line); rank > 0 {
			key.key = key.key.with(digest(rank))
		}
	}
}

// splitCallSite takes "collect at /tmp/run-1/job.py:27" apart. Text of another
// form is a description, which a stream's stages bear in place of a call site.
func splitCallSite(site string) (action, file string, line int) {
	site, _, _ = strings.Cut(strings.TrimSpace(site), "\n")
	action, place, found := strings.Cut(site, " at ")
	if !found {
		return mask(site), "", 0
	}
	if colon := strings.LastIndexByte(place, ':'); colon >= 0 {
		line, _ = strconv.Atoi(place[colon+1:]) // 0 if it is none
		place = place[:colon]
	}
	file = place[strings.LastIndexAny(place, `/\`)+1:]
	if slices.Contains(plumbing, file) {
		return mask(action), "", 0
	}
	return mask(action), mask(file), line
}

// plumbing is where a call seems to come from when Python or a thread pool made
// it. Which one shows depends on the JDK and on how often the method has run.
var plumbing = []string{
	"NativeMethodAccessorImpl.java", "DirectMethodHandleAccessor.java", "<unknown>",
	"FutureTask.java", "CompletableFuture.java", "ThreadPoolExecutor.java",
}
