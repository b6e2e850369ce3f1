// Package identity recognises a job, its queries and its stages across runs.
//
// Ids, names and literals all change from run to run, so keys are made of what
// does not: the tables read and written, the logical operators between them,
// and the code that asked for the work. A key starts loose, so that it survives
// an edit or a new plan, and takes in more detail only where different work in
// one application would otherwise share it.
package identity

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Identify derives the keys of an analysis whose Hudi attribution is done.
func Identify(analysis *app.Analysis, rules []Rule) app.Identity {
	a := analysis.App
	queries := describeQueries(a)
	id := app.Identity{
		Queue:   queue(a.Environment.Spark),
		Tables:  tablesOf(queries, analysis),
		Stages:  stageIdentities(a, analysis.Hudi, queries),
		Queries: make([]app.QueryIdentity, len(queries)),
	}
	labelTableStages(id.Stages, analysis.Lakehouse.Stages)
	for i := range queries {
		id.Queries[i] = queries[i].identity()
	}
	c := parseCommand(a.Environment.System.Get("sun.java.command"))
	kind := gatewayOf(a, c)
	if id.JobKey, id.JobKeySource = analysis.Earlier.JobKey, analysis.Earlier.JobKeySource; id.JobKey == "" {
		id.JobKey, id.JobKeySource = jobKey(analysis, rules, c, kind, queries)
	}
	id.Interactive = isInteractive(a, c, kind)
	if kind == noGateway { // a gateway's arguments are its ports and settings
		id.Arguments = maskArguments(c.arguments)
	}
	return id
}

// digest is a 64-bit hash that stays the same in every release, since datasets
// store it. Digests are well mixed, so their sum identifies an unordered collection.
type digest uint64

// text folds s into d, by FNV-1a.
func (d digest) text(s string) digest {
	h := d ^ 0xcbf29ce484222325
	for i := range len(s) {
		h = (h ^ digest(s[i])) * 0x100000001b3
	}
	return h.with(0)
}

// with folds other into d, by SplitMix64's finalizer. Order matters.
func (d digest) with(other digest) digest {
	h := d*0x9e3779b97f4a7c15 + other + 1
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

func digestOf(s string) digest { return digest(0).text(s) }

func (d digest) String() string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], uint64(d))
	return hex.EncodeToString(raw[:])
}

// digestSet gathers distinct digests.
type digestSet map[digest]struct{}

func (s digestSet) add(d digest) { s[d] = struct{}{} }

func (s digestSet) sum() (total digest) {
	for d := range s {
		total += d
	}
	return total
}

// clashes finds the keys that stand for more than one thing.
type clashes map[digest]clash

type clash struct {
	first digest
	many  bool
}

func (c clashes) note(key, detail digest) {
	if seen, ok := c[key]; !ok {
		c[key] = clash{first: detail}
	} else if seen.first != detail {
		c[key] = clash{many: true}
	}
}

// resolve returns key, with its detail if the key alone is ambiguous.
func (c clashes) resolve(key, detail digest) digest {
	if c[key].many {
		return key.with(detail)
	}
	return key
}
