package archive

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/internal/logname"
	"github.com/stagescan/stagescan/internal/place"
)

// tree holds the files of one bucket or pack by directory. Listings come in no
// order, so nothing can be grouped until they end.
type tree map[string]*directory

type directory struct {
	files []Part
	// whole is false while only files that were named one by one are known.
	whole bool
	// finished stands for the usual marker of a rolling log that has ended. As a
	// file it would be a third of the memory that such an archive takes.
	finished bool
}

func (t tree) add(path string, file Part, whole bool) {
	dir, name := place.SplitKey(path)
	d := t[dir]
	if d == nil {
		d = new(directory)
		t[strings.Clone(dir)] = d
	}
	d.whole = d.whole || whole
	if file.Size == 0 && file.Extent == nil && name == usualMarker(dir) {
		d.finished = true
		return
	}
	file.Name = Name(strings.Clone(name)) // lets go of the path
	d.files = append(d.files, file)
}

// usualMarker returns the name of a rolling directory's final marker, or "" for other directories.
func usualMarker(dir string) string {
	_, name := place.SplitKey(dir)
	if application, ok := strings.CutPrefix(name, logname.RollingDirPrefix); ok {
		return logname.MarkerPrefix + application
	}
	return ""
}

// group is the files of one log.
type group struct {
	path       string // of the log in its tree, canonical
	dir        string
	parts      []Part
	inProgress bool
}

// drain visits the logs in a fixed order, and frees each directory as it goes.
func (t tree) drain(visit func(group) error) error {
	// A parent sorts before its children, which are thus still there to compare names with.
	for _, dir := range slices.Sorted(maps.Keys(t)) {
		d := t[dir]
		delete(t, dir)
		if d.finished {
			d.files = append(d.files, Part{Name: Name(usualMarker(dir))})
		}
		slices.Reverse(d.files) // of two files with one name the later counts, as when tar extracts them
		slices.SortStableFunc(d.files, func(a, b Part) int { return cmp.Compare(a.Name, b.Name) })
		d.files = slices.CompactFunc(d.files, func(a, b Part) bool { return a.Name == b.Name })
		// Some stores mark a directory with an empty file of the same name.
		d.files = slices.DeleteFunc(d.files, func(file Part) bool {
			return file.Size == 0 && t[place.JoinKey(dir, string(file.Name))] != nil
		})

		groups, singles := d.splitLogs(dir)
		taken := map[string]bool{}
		for _, g := range groups {
			if g.path != dir {
				g.path = t.freePath(g.path, taken)
				taken[g.path] = true
			}
			if err := visit(g); err != nil {
				return err
			}
		}
		if err := t.drainSingles(dir, singles, taken, visit); err != nil {
			return err
		}
	}
	return nil
}

// freePath keeps a log from taking the name of another log or of a directory.
func (t tree) freePath(path string, taken map[string]bool) string {
	for taken[path] || t[path] != nil {
		path += "#"
	}
	return path
}

// drainSingles visits the logs of one file each. Files that differ only in their
// suffixes may still differ in content, so all but the first keep their full name.
func (t tree) drainSingles(dir string, files []Part, taken map[string]bool, visit func(group) error) error {
	slices.SortStableFunc(files, func(a, b Part) int { return cmp.Compare(singleStem(a), singleStem(b)) })
	for len(files) > 0 {
		stem, count := singleStem(files[0]), 1
		for count < len(files) && singleStem(files[count]) == stem {
			count++
		}
		for i, file := range withoutSuperseded(files[:count]) {
			path := place.JoinKey(dir, stem)
			if i > 0 || t[path] != nil || taken[path] {
				path = t.freePath(place.JoinKey(dir, string(file.Name)), taken)
				taken[path] = true
			}
			if err := visit(group{path, dir, []Part{file}, parseName(file.Name).InProgress}); err != nil {
				return err
			}
		}
		files = files[count:]
	}
	return nil
}

func singleStem(file Part) string {
	if isPackName(string(file.Name)) {
		return string(file.Name)
	}
	if stem := parseName(file.Name).Stem; !isPackName(stem) {
		return stem
	}
	return string(file.Name)
}

// withoutSuperseded drops the unfinished copies of a log that has finished. An
// empty finished file is a copy that never got going, and is dropped instead.
func withoutSuperseded(twins []Part) []Part {
	if len(twins) == 1 {
		return twins
	}
	unfinished := func(file Part) bool { return parseName(file.Name).InProgress }
	if slices.ContainsFunc(twins, func(file Part) bool { return !unfinished(file) && file.Size > 0 }) {
		return slices.DeleteFunc(twins, unfinished)
	}
	if slices.ContainsFunc(twins, unfinished) {
		return slices.DeleteFunc(twins, func(file Part) bool { return !unfinished(file) })
	}
	return twins
}
