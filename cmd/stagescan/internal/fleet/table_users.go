package fleet

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// mention is a table as one application knew it. Without a name, it has its path for one.
type mention struct{ name, path, format string }

func (m mention) isRemote() bool { return app.Format(m.format).Remote() }

// tableUsers knows who read and wrote each table, by its key. A table is its path. One
// application may know only its name, and another only its path; a third that knows both joins them.
type tableUsers struct {
	paths  map[string]string // by name; "" for a name that has had several
	tables groups[string, users]
}

type users struct {
	mention
	readers, writers lastUse
	everRead         bool
}

// lastUse is when each job last used a table.
type lastUse map[string]app.Time

func (u *lastUse) note(job string, at app.Time) {
	if *u == nil {
		*u = lastUse{}
	}
	(*u)[job] = max((*u)[job], at)
}

// since lists the latest jobs, and counts them all.
func (u lastUse) since(start app.Time) (latest []string, all int) {
	latest = slices.DeleteFunc(slices.AppendSeq([]string{}, maps.Keys(u)), func(job string) bool { return u[job] < start })
	slices.SortFunc(latest, func(x, y string) int { return cmp.Or(cmp.Compare(u[y], u[x]), strings.Compare(x, y)) })
	return latest[:min(len(latest), mostUsers)], len(latest)
}

// readTableUsers reads every day and not only the window, since a table may be read once a year.
func readTableUsers(ctx context.Context, data *sink.View, until app.Time) (*tableUsers, error) {
	mentions := groups[mention, users]{}
	var x access
	var job string
	into := x.columns()
	into["job_key"] = &job
	err := data.Read(ctx, sink.Selection{Table: "table_access"}, into, func() error {
		u := mentions.at(x.mention)
		switch u.everRead = u.everRead || x.isRead(); {
		case x.startedAt >= until:
		case x.isRead():
			u.readers.note(job, x.startedAt)
		case x.changesRows():
			u.writers.note(job, x.startedAt)
		}
		return nil
	})
	return joinMentions(mentions), err
}

// everyone returns the users of all of the dataset's tables, which it reads at most once.
func (b *builder) everyone(ctx context.Context) (*tableUsers, error) {
	b.usersOnce.Do(func() { b.users, b.usersErr = readTableUsers(ctx, b.data, b.until) })
	return b.users, b.usersErr
}

func joinMentions(mentions groups[mention, users]) *tableUsers {
	t := &tableUsers{paths: map[string]string{}, tables: groups[string, users]{}}
	for m := range mentions {
		if known, seen := t.paths[m.name]; m.path != "" && seen && known != m.path {
			t.paths[m.name] = ""
		} else if m.path != "" {
			t.paths[m.name] = m.path
		}
	}
	for m, u := range mentions {
		table := t.tables.at(t.keyOf(m))
		table.mention, table.everRead = table.with(m), table.everRead || u.everRead
		for job, at := range u.readers {
			table.readers.note(job, at)
		}
		for job, at := range u.writers {
			table.writers.note(job, at)
		}
	}
	return t
}

func (t *tableUsers) keyOf(m mention) string {
	if m.isRemote() {
		return m.format + ":" + m.name
	}
	return cmp.Or(m.path, t.paths[m.name], m.name)
}

// with adds what another mention of the same table knows. Of two names or formats it takes the first in order.
func (m mention) with(other mention) mention {
	first := func(a, b string) string { return cmp.Or(min(a, b), a, b) }
	named := func(m mention) string {
		if m.name == m.path {
			return ""
		}
		return m.name
	}
	path := cmp.Or(m.path, other.path)
	return mention{cmp.Or(first(named(m), named(other)), path), path, first(m.format, other.format)}
}

// wasRead also holds for a table if a folder within it was read, or one around it.
func (t *tableUsers) wasRead() func(key string) bool {
	read, readWithin := map[string]bool{}, map[string]bool{}
	for key, table := range t.tables {
		if read[key] = table.everRead; table.everRead {
			eachFolderAround(table.path, func(folder string) { readWithin[folder] = true })
		}
	}
	return func(key string) bool {
		found := read[key] || readWithin[key]
		eachFolderAround(t.tables[key].path, func(folder string) { found = found || read[folder] })
		return found
	}
}

func eachFolderAround(location string, visit func(string)) {
	for strings.Contains(location, "/") {
		location, _ = path.Split(location)
		location = strings.TrimSuffix(location, "/")
		visit(location)
	}
}
