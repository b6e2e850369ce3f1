package timeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
)

// readArchive reads those of the archive's files that are new or have changed.
func (r *reading) readArchive(ctx context.Context, listing []File) error {
	files, err := r.liveArchiveFiles(ctx, listing)
	if err != nil {
		return err
	}
	for _, file := range files {
		read, ok := r.knownArchives[file.Name]
		if !ok || read.Version == "" || read.Version != file.Version {
			name := path.Join(r.archiveDir, file.Name)
			read = app.ArchiveFile{Name: file.Name, Version: file.Version}
			r.stillActive = false
			if read.Problem, err = asProblem(name, r.readArchiveFile(ctx, name)); err != nil {
				return err
			}
			if r.stillActive {
				read.Version = "" // to be read again once their active files are gone
			}
		}
		r.archives = append(r.archives, read)
	}
	slices.SortFunc(r.archives, func(a, b app.ArchiveFile) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// asProblem sorts the outcome of reading a file into damage, which is
// described, and a failure of the store, which is returned.
func asProblem(name string, err error) (string, error) {
	if _, damaged := errors.AsType[damageError](err); damaged || errors.Is(err, errTooLarge) {
		return fmt.Sprintf("%s: %v", name, err), nil
	}
	return "", err
}

func (r *reading) liveArchiveFiles(ctx context.Context, listing []File) ([]File, error) {
	if !r.layout2 {
		return filter(listing, func(name string) bool { return strings.HasPrefix(name, ".commits_.archive.") }), nil
	}
	files := filter(listing, func(name string) bool { return strings.HasSuffix(name, ".parquet") })
	if len(listing) == 0 {
		return nil, nil
	}
	manifest, names, err := r.readManifest(ctx)
	problem, err := asProblem(path.Join(r.archiveDir, manifest), err)
	if err != nil {
		return nil, err
	}
	if problem != "" {
		// Merged files only repeat instants, so all files together are still right.
		r.archives = append(r.archives, app.ArchiveFile{Name: manifest, Problem: problem})
		return files, nil
	}
	missing := map[string]bool{}
	for _, name := range names {
		missing[name] = true
	}
	files = filter(files, func(name string) bool { return missing[name] })
	for _, file := range files {
		delete(missing, file.Name)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return missing[name] }); i >= 0 {
		problem := fmt.Sprintf("%s: it lists %.100q, which is missing", path.Join(r.archiveDir, manifest), names[i])
		r.archives = append(r.archives, app.ArchiveFile{Name: manifest, Problem: problem})
	}
	return files, nil
}

func filter(files []File, keep func(name string) bool) []File {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return !keep(f.Name) })
}

// readManifest returns the names of the live files, and that of the last file that it opened.
func (r *reading) readManifest(ctx context.Context) (opened string, names []string, err error) {
	read := func(name string) ([]byte, error) {
		opened = name
		data, err := readFile(ctx, r, path.Join(r.archiveDir, name), maxPropertiesBytes)
		if errors.Is(err, fs.ErrNotExist) {
			err = damageError{fs.ErrNotExist}
		}
		return data, err
	}
	data, err := read("_version_")
	if err != nil {
		return opened, nil, err
	}
	version := parseCount(string(data))
	if !version.Valid {
		return opened, nil, damageError{errors.New("not a number")}
	}
	if data, err = read("manifest_" + strconv.FormatInt(version.V, 10)); err != nil {
		return opened, nil, err
	}
	if names, err = parseManifest(data); err != nil {
		return opened, nil, damageError{err}
	}
	return opened, names, nil
}

func (r *reading) readArchiveFile(ctx context.Context, name string) error {
	var unnamed error
	add := func(entry archivedInstant) {
		if !instantIDPattern.MatchString(entry.id) || !actionPattern.MatchString(entry.action) {
			unnamed = damageError{fmt.Errorf("invalid instant %.40q, action %.40q", entry.id, entry.action)}
			return
		}
		r.addArchived(name, entry)
	}
	if r.layout2 {
		data, err := r.fetch(ctx, name, maxParquetBytes, r.room()/2)
		if err != nil {
			return err
		}
		r.weight += int64(len(data))
		defer func() { r.weight -= int64(len(data)) }()
		if err := r.schemas.readHistory(data, r.afford, add); errors.Is(err, budget.ErrExceeded) {
			return budget.Exceeded(r.limit)
		} else if err != nil {
			return damageError{err}
		}
		return unnamed
	}
	content, err := r.Open(ctx, name)
	if err != nil {
		return fmt.Errorf("open %s: %w", name, err)
	}
	defer func() { _ = content.Close() }()
	err = r.schemas.readBlocks(content, r.afford, add)
	if _, damaged := errors.AsType[damageError](err); damaged || errors.Is(err, budget.ErrExceeded) {
		return err
	} else if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return unnamed
}

func (r *reading) addArchived(file string, entry archivedInstant) {
	key := instantKey{entry.id, completedAction(entry.action)}
	if known, ok := r.instants[key]; ok && !known.Archived {
		r.stillActive = true // archiving copies first and deletes later
		return
	}
	instant := app.Instant{ID: key.id, Action: key.action, Archived: true}
	if instantIDPattern.MatchString(entry.completionID) {
		instant.CompletionID = entry.completionID
	}
	if entry.err != nil {
		instant.Problem = fmt.Sprintf("%s: instant %s: %v", file, key.id, entry.err)
	} else {
		r.weight += r.buckets.add(entry.metadata.describe(&instant, r.version().V))
	}
	r.keep(instant)
}
