package timeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// metadata has the fields that we use of HoodieCommitMetadata,
// HoodieReplaceCommitMetadata, HoodieCleanMetadata, HoodieRollbackMetadata and
// HoodieRestoreMetadata. Both decoders fill it by field name.
type metadata struct {
	OperationType             string
	PartitionToWriteStats     map[string][]writeStat
	PartitionToReplaceFileIDs map[string][]string
	ExtraMetadata             map[string]string

	TimeTakenInMillis, TotalFilesDeleted *int64
	CommitsRollback, InstantsToRollback  []string
	HoodieRestoreMetadata                map[string][]struct{ TotalFilesDeleted int64 }
}

type writeStat struct {
	FileID, Path, PrevCommit                           string
	NumWrites, NumInserts, NumUpdateWrites, NumDeletes *int64
	TotalWriteBytes, FileSizeInBytes                   *int64
	TotalWriteErrors                                   int64
}

// decodeMetadata reads the content of a completed instant. Hudi itself takes an
// empty file for an action without metadata, for which the result is nil.
func (s schemas) decodeMetadata(data []byte) (*metadata, error) {
	var m metadata
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return nil, nil
	case bytes.HasPrefix(data, []byte(avroMagic)):
		return &m, s.decodeContainer(data, &m)
	case text[0] != '{':
		return nil, errors.New("neither JSON nor Avro")
	case bytes.Count(text, []byte(",")) > maxJSONValues: // "0," alone would allocate a write statistic
		return nil, fmt.Errorf("%w: over %d values", errTooLarge, maxJSONValues)
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return &m, nil
}

func isCommit(action string) bool {
	return action == "commit" || action == "deltacommit" || action == "replacecommit"
}

// describe fills in what m says about an instant, and returns its files that belong to buckets.
func (m *metadata) describe(instant *app.Instant, tableVersion int64) []app.BucketFile {
	if m == nil {
		return nil
	}
	if !isCommit(instant.Action) {
		instant.TakenMillis, instant.FilesDeleted = count(m.TimeTakenInMillis), m.filesDeleted()
		instant.RolledBack = slices.Sorted(slices.Values(slices.Concat(m.CommitsRollback, m.InstantsToRollback)))
		return nil
	}
	instant.OperationType = m.OperationType
	// The rest of extraMetadata holds schemas, checkpoints and users' options, which may be secret.
	instant.AppID, instant.HudiVersion = appID(m.ExtraMetadata), plainWord(m.ExtraMetadata["hudi.version"])
	instant.Lookups = reportedLookups(m.ExtraMetadata)
	writes, buckets := m.sumWrites(instant.ID)
	writes.NewFileGroups, writes.PossibleFileGroups = m.countNewGroups(instant.ID, tableVersion)
	instant.Writes = app.Some(writes)
	return buckets
}

func (m *metadata) filesDeleted() app.Opt[int64] {
	if m.HoodieRestoreMetadata == nil {
		return count(m.TotalFilesDeleted)
	}
	var total int64
	for _, rollbacks := range m.HoodieRestoreMetadata {
		for _, rollback := range rollbacks {
			total += rollback.TotalFilesDeleted
		}
	}
	return count(&total)
}

func count(n *int64) app.Opt[int64] {
	if n == nil || *n < 0 {
		return app.Opt[int64]{}
	}
	return app.Some(*n)
}

func (m *metadata) sumWrites(instant string) (app.CommitWrites, []app.BucketFile) {
	zero := app.Some[int64](0)
	writes := app.CommitWrites{Volume: app.Volume{Bytes: zero, Records: zero, Inserts: zero, Updates: zero, Deletes: zero}}
	var buckets []app.BucketFile
	tokens := tokenGroups{}
	for partition, stats := range m.PartitionToWriteStats {
		if len(stats) > 0 {
			writes.Partitions++
		}
		for _, stat := range stats {
			volume := app.Volume{
				Files: 1, Bytes: count(stat.TotalWriteBytes), Records: count(stat.NumWrites),
				Inserts: count(stat.NumInserts), Updates: count(stat.NumUpdateWrites), Deletes: count(stat.NumDeletes),
			}
			writes.Add(volume)
			writes.WriteErrors += stat.TotalWriteErrors
			name := path.Base(stat.Path)
			file := app.BucketFile{Partition: partition, FileID: stat.FileID, Instant: instant, Bytes: count(stat.FileSizeInBytes).Or(volume.Bytes.V)}
			if logFilePattern.MatchString(name) {
				file.Log = name
				writes.LogFiles++
				writes.LogBytes += volume.Bytes.V
			} else if file.Bytes > 0 && file.Bytes < app.SmallFileBytes {
				writes.SmallFiles++
				if stat.PrevCommit == noCommit {
					writes.NewSmallFiles++
				}
			}
			if bucketPattern.MatchString(stat.FileID) {
				writes.BucketFiles++
				buckets = append(buckets, file)
			}
			tokens.add(name, instant, volume)
		}
	}
	for partition, fileIDs := range m.PartitionToReplaceFileIDs {
		writes.ReplacedFileGroups += int64(len(fileIDs))
		for _, id := range fileIDs {
			if bucketPattern.MatchString(id) {
				buckets = append(buckets, app.BucketFile{Partition: partition, FileID: id, Instant: instant, Replaced: true})
			}
		}
	}
	writes.Tokens = tokens.sorted()
	return writes, buckets
}

// noCommit is the previous commit of a base file that starts a file group: the word, not a JSON null.
const noCommit = "null"

// countNewGroups counts the file groups that a commit surely started, and those that it may have.
//
// For a group that starts with a log file, HoodieAppendHandle gives the commit's own instant
// as the previous one. From table version 8 it does so for every log file, and only
// a log of updates to existing records is then known to belong to an old group.
func (m *metadata) countNewGroups(instant string, tableVersion int64) (sure, possible int64) {
	for _, stats := range m.PartitionToWriteStats {
		started, logged := map[string]bool{}, map[string]bool{} // a log that rolls over has several statistics
		for _, stat := range stats {
			mayStartWithLog := stat.PrevCommit == instant && logFilePattern.MatchString(path.Base(stat.Path))
			switch {
			case stat.PrevCommit == noCommit, mayStartWithLog && tableVersion < 8:
				started[stat.FileID] = true
			case mayStartWithLog && !stat.onlyChangesRecords():
				logged[stat.FileID] = true
			}
		}
		sure, possible = sure+int64(len(started)), possible+int64(len(logged))
	}
	return sure, possible
}

// onlyChangesRecords reports whether every record in the file was in its group before.
// A bucket index locates records by hashing, so its inserts may be counted as updates.
func (s *writeStat) onlyChangesRecords() bool {
	hashed := bucketPattern.MatchString(s.FileID) || hashRingPattern.MatchString(s.FileID)
	return !hashed && s.NumInserts != nil && *s.NumInserts == 0
}

// Files are named in one of three ways:
//
//	<file id>_<token>_<instant>.<extension>
//	.<file id>_<instant>.log.<n>_<token>
//	<file id>_<token>_<instant>_<n>.(log|deletes|cdc).<extension>
var (
	tokenPattern   = regexp.MustCompile(`_\d+-(\d{1,18})-(\d{1,18})(?:[_.]|$)`)
	logFilePattern = regexp.MustCompile(`\.(?:log|deletes|cdc)\.`)
	// A bucket index starts a file id with the bucket's number in eight digits.
	bucketPattern = regexp.MustCompile(`^000\d{5}-`)
	// HoodieConsistentHashingMetadata names a partition's first buckets with UUIDs of version 3. Other groups have version 4.
	hashRingPattern = regexp.MustCompile(`^\w{8}-\w{4}-3`)
)

// tokenGroups gathers a commit's files by the stage that their names point to.
type tokenGroups map[tokenKey]app.WriteToken

type tokenKey struct {
	stage int64
	// taskZero keeps the partition-task-0 form apart from the usual one.
	taskZero, inheritable bool
}

func (g tokenGroups) add(name, instant string, volume app.Volume) {
	stage, task := int64(-1), int64(-1)
	if match := tokenPattern.FindStringSubmatch(name); match != nil {
		stage, _ = strconv.ParseInt(match[1], 10, 64) // 18 digits always fit
		task, _ = strconv.ParseInt(match[2], 10, 64)
	}
	// Up to table version 6 a log file is named after its base file's instant, and
	// a writer that appends to it leaves the name as it is.
	key := tokenKey{stage, task == 0, stage < 0 || logFilePattern.MatchString(name) && !strings.Contains(name, "_"+instant)}
	group, ok := g[key]
	if !ok {
		group = app.WriteToken{Stage: stage, FirstTask: task, Inheritable: key.inheritable}
	}
	group.FirstTask, group.LastTask = min(group.FirstTask, task), max(group.LastTask, task)
	group.Add(volume)
	g[key] = group
}

func (g tokenGroups) sorted() []app.WriteToken {
	return slices.SortedFunc(maps.Values(g), func(a, b app.WriteToken) int {
		return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.FirstTask, b.FirstTask),
			strings.Compare(strconv.FormatBool(a.Inheritable), strconv.FormatBool(b.Inheritable)))
	})
}
