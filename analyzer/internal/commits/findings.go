package commits

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// Thresholds decide what counts as a finding about a table.
type Thresholds struct {
	WindowDays float64 `key:"window_days"`

	IndexMinRecords        float64 `key:"index_min_records"`
	IndexHitShare          float64 `key:"index_hit_share"`
	IndexSecondsPerMillion float64 `key:"index_seconds_per_million"`
	ShardSeconds           float64 `key:"shard_seconds"`

	Amplification       float64 `key:"amplification"`
	AmplificationMinMiB float64 `key:"amplification_min_mib"`
	SmallFiles          float64 `key:"small_files"`
	DeltaCommits        float64 `key:"delta_commits"`
	PendingCompactions  float64 `key:"pending_compactions"`
	Rollbacks           float64 `key:"rollbacks"`
	RollbackGrowth      float64 `key:"rollback_growth"`

	BucketTargetMiB float64 `key:"bucket_target_mib"`
	BucketLargeMiB  float64 `key:"bucket_large_mib"`
	BucketSmallMiB  float64 `key:"bucket_small_mib"`
	BucketMinCount  float64 `key:"bucket_min_count"`
	BucketSkew      float64 `key:"bucket_skew"`
}

// Defaults returns the thresholds that docs/timelines.md lists.
func Defaults() Thresholds {
	return Thresholds{
		WindowDays:      7,
		IndexMinRecords: 100_000, IndexHitShare: 0.01, IndexSecondsPerMillion: 600, ShardSeconds: 60,
		Amplification: 20, AmplificationMinMiB: 1024, SmallFiles: 100,
		DeltaCommits: 20, PendingCompactions: 3, Rollbacks: 3, RollbackGrowth: 2,
		BucketTargetMiB: 256, BucketLargeMiB: 3072, BucketSmallMiB: 16, BucketMinCount: 16, BucketSkew: 4,
	}
}

const mib = 1 << 20

var checks = []struct {
	kind  app.FindingKind
	title string
	run   func(*review) *app.TableFinding
}{
	{"index_rarely_hits", "The record index almost never hits", (*review).indexRarelyHits},
	{"index_costly", "Record-index look-ups are costly", (*review).indexCostly},
	{"index_few_shards", "The record index has too few shards", (*review).indexFewShards},
	{"write_amplification", "Writes copy far more than they change", (*review).writeAmplification},
	{"table_small_files", "Writes leave small files", (*review).smallFiles},
	{"compaction_debt", "Compaction is falling behind", (*review).compactionDebt},
	{"rising_rollbacks", "Rollbacks are rising", (*review).risingRollbacks},
	{"buckets_too_large", "Buckets are too large", (*review).bucketsTooLarge},
	{"buckets_too_small", "Buckets are too small", (*review).bucketsTooSmall},
	{"buckets_skewed", "Buckets are skewed", (*review).bucketsSkewed},
}

// Kinds lists every kind of finding about a table.
func Kinds() []app.FindingKind {
	var kinds []app.FindingKind
	for _, check := range checks {
		kinds = append(kinds, check.kind)
	}
	return kinds
}

// review is a table under judgement. Its window ends at the table's latest
// instant, not today, so that equal input gives equal findings.
type review struct {
	Thresholds
	timeline            *app.Timeline
	all, recent, before []app.Commit // before is the window before the recent one
	partitions          []bucketPartition
}

// Findings judges a table by its commits.
func Findings(t *app.Timeline, commits []app.Commit, thresholds Thresholds) []app.TableFinding {
	if len(commits) == 0 {
		return nil
	}
	r := &review{Thresholds: thresholds, timeline: t, all: commits, partitions: bucketPartitions(t, commits)}
	latest := parseInstant(commits[len(commits)-1].ID)
	since := func(days float64) int { // never past the latest commit
		return slices.IndexFunc(commits, func(c app.Commit) bool { return float64(latest-parseInstant(c.ID)) <= days*float64(oneDay) })
	}
	start := since(r.WindowDays)
	r.recent, r.before = commits[start:], commits[since(2*r.WindowDays):start]

	var findings []app.TableFinding
	for _, check := range checks {
		if finding := check.run(r); finding != nil {
			finding.Kind, finding.Title, finding.LastInstant = check.kind, check.title, commits[len(commits)-1].ID
			if finding.FirstInstant == "" {
				finding.FirstInstant = r.recent[0].ID
			}
			findings = append(findings, *finding)
		}
	}
	return findings
}

// lookups sums the recent commits whose counters pass known.
func (r *review) lookups(known func(app.IndexLookup) bool) (total app.IndexLookup, commits int) {
	var lookups []app.IndexLookup
	for i := range r.recent {
		if known(r.recent[i].Lookup) {
			lookups = append(lookups, r.recent[i].Lookup)
		}
	}
	return sumLookups(lookups), len(lookups)
}

func (r *review) indexRarelyHits() *app.TableFinding {
	total, commits := r.lookups(func(l app.IndexLookup) bool { return l.HitRate().Valid })
	rate, records := total.HitRate(), total.Hits.V+total.Misses.V
	// A table's first load cannot hit.
	if commits < 2 || float64(records) < r.IndexMinRecords || rate.V >= r.IndexHitShare {
		return nil
	}
	return &app.TableFinding{
		Value: rate,
		Evidence: fmt.Sprintf("%s of %s records were found in the index (%s), over %s",
			humanize.Count(total.Hits.V), humanize.Count(records), humanize.Percent(rate.V), humanize.Plural(commits, "commit")),
		Threshold: fmt.Sprintf("under %s of at least %s records", humanize.Percent(r.IndexHitShare), humanize.Number(r.IndexMinRecords)),
		Advice:    "If the few updates can be handled apart, write with insert or bulk_insert, which skip the look-up but do not prevent duplicates.",
		Setting:   "hoodie.datasource.write.operation",
	}
}

func (r *review) indexCostly() *app.TableFinding {
	total, commits := r.lookups(func(l app.IndexLookup) bool { return l.Records.V > 0 && l.Millis.Valid })
	perMillion := app.Ratio(total.Millis.V, total.Records.V).V * 1e3 // in seconds
	if commits == 0 || float64(total.Records.V) < r.IndexMinRecords || perMillion <= r.IndexSecondsPerMillion {
		return nil
	}
	return &app.TableFinding{
		Value: app.Some(perMillion),
		Evidence: fmt.Sprintf("%s s of task time per million records, over %s records in %s",
			humanize.Number(perMillion), humanize.Count(total.Records.V), humanize.Plural(commits, "commit")),
		Threshold: fmt.Sprintf("over %s s per million, with at least %s records", humanize.Number(r.IndexSecondsPerMillion), humanize.Number(r.IndexMinRecords)),
		Advice:    "Every look-up opens each shard and its log files. Write fewer, larger batches, and compact the metadata table more often.",
		Setting:   "hoodie.metadata.compact.max.delta.commits",
	}
}

func (r *review) indexFewShards() *app.TableFinding {
	var timed []*app.Commit
	for i := range r.recent {
		if c := &r.recent[i]; c.Lookup.Shards.V > 0 && c.Lookup.Millis.Valid {
			timed = append(timed, c)
		}
	}
	if len(timed) == 0 {
		return nil
	}
	perShard := func(c *app.Commit) int64 { return c.Lookup.Millis.V / c.Lookup.Shards.V }
	slices.SortStableFunc(timed, func(a, b *app.Commit) int { return cmp.Compare(perShard(a), perShard(b)) })
	median := timed[(len(timed)-1)/2]
	shards, seconds := median.Lookup.Shards.V, float64(perShard(median))/1e3
	var cores app.Opt[int64]
	if median.Writer != nil {
		cores = median.Writer.PeakCores
	}
	if seconds <= r.ShardSeconds || cores.Valid && cores.V <= shards { // more shards would only queue
		return nil
	}
	finding := &app.TableFinding{
		Value: app.Some(seconds), SuggestedCount: app.Some(int64(math.Ceil(float64(shards) * seconds / max(r.ShardSeconds, 1)))),
		Evidence: fmt.Sprintf("the median of %s read %s for %s each",
			humanize.Plural(len(timed), "commit"), humanize.Plural(shards, "shard"), humanize.Millis(perShard(median))),
		Threshold: fmt.Sprintf("over %s s per shard, and fewer shards than cores where those are known", humanize.Number(r.ShardSeconds)),
		Setting:   "hoodie.metadata.record.index.min.filegroup.count",
	}
	if cores.Valid {
		finding.Evidence += ", on " + humanize.Plural(cores.V, "core")
	}
	finding.Advice = fmt.Sprintf("One task reads each shard. Rebuild the index with about %d: the count applies only when it is built.", finding.SuggestedCount.V)
	return finding
}

func (r *review) writeAmplification() *app.TableFinding {
	var total app.Volume
	var commits int
	for i := range r.recent {
		if c := &r.recent[i]; c.WriteAmplification().Valid {
			total.Add(c.Writes.V.Volume)
			commits++
		}
	}
	ratio := app.Ratio(total.Records.V, total.Changed().V)
	if !ratio.Valid || ratio.V < r.Amplification || float64(total.Bytes.V) < r.AmplificationMinMiB*mib {
		return nil
	}
	finding := &app.TableFinding{
		Value: ratio,
		Evidence: fmt.Sprintf("%s wrote %s records (%s) to change %s: %s", humanize.Plural(commits, "commit"),
			humanize.Count(total.Records.V), humanize.Bytes(total.Bytes.V), humanize.Count(total.Changed().V), humanize.Times(ratio.V)),
		Threshold: fmt.Sprintf("%s or more, with at least %s MiB written", humanize.Times(r.Amplification), humanize.Number(r.AmplificationMinMiB)),
		Advice:    "Each change rewrites a whole file. Write smaller files or larger batches, or migrate the table to merge-on-read.",
		Setting:   "hoodie.parquet.max.file.size",
	}
	if r.timeline.Type == "MERGE_ON_READ" {
		finding.Advice = "Inserts are being added to small base files, which rewrites them. Lower the limit and let clustering merge the files."
		finding.Setting = "hoodie.parquet.small.file.limit"
	}
	return finding
}

func (r *review) smallFiles() *app.TableFinding {
	var small, replaced int64
	for i := range r.recent {
		writes := &r.recent[i].Writes.V
		small += writes.NewSmallFiles
		replaced += writes.ReplacedFileGroups
	}
	if left := small - replaced; left <= 0 || float64(left) < r.SmallFiles {
		return nil
	}
	return &app.TableFinding{
		Value: app.Some(float64(small - replaced)),
		Evidence: fmt.Sprintf("%s started with a file under %s, and clustering or overwrites replaced %s",
			humanize.Plural(small, "file group"), humanize.Bytes(app.SmallFileBytes), humanize.Count(replaced)),
		Threshold: fmt.Sprintf("%s more started than replaced", humanize.Number(r.SmallFiles)),
		Advice:    "Cluster the table, inline or in a job of its own, or write with insert or upsert, which fill small files up. Coarser partitions help too.",
		Setting:   "hoodie.clustering.inline", // a batch writer never clusters asynchronously
	}
}

func (r *review) compactionDebt() *app.TableFinding {
	var commits, logBytes, pending int64
	var first string
	for i := len(r.all) - 1; i >= 0 && r.all[i].Operation != app.OpCompaction; i-- {
		if c := &r.all[i]; c.Operation == app.OpWrite && c.Writes.V.LogFiles > 0 {
			commits, logBytes, first = commits+1, logBytes+c.Writes.V.LogBytes, c.ID
		}
	}
	for _, instant := range r.timeline.Pending {
		if instant.Action == "compaction" {
			pending++
		}
	}
	if commits+pending == 0 || float64(commits) < r.DeltaCommits && float64(pending) < r.PendingCompactions {
		return nil
	}
	finding := &app.TableFinding{
		Value: app.Some(float64(commits)), FirstInstant: first,
		Evidence: fmt.Sprintf("%s wrote %s of log files since the last compaction, with %s pending",
			humanize.Plural(commits, "commit"), humanize.Bytes(logBytes), humanize.Plural(pending, "compaction")),
		Threshold: fmt.Sprintf("%s such commits, or %s pending", humanize.Number(r.DeltaCommits), humanize.Number(r.PendingCompactions)),
		Advice:    "Every snapshot query merges these logs. Schedule compaction more often, and check that something runs it.",
		Setting:   "hoodie.compact.inline.max.delta.commits",
	}
	if pending > 0 {
		finding.Advice, finding.Setting = "Compactions are planned but do not finish. Check that a compactor runs, and give it more resources.", ""
	}
	return finding
}

func (r *review) risingRollbacks() *app.TableFinding {
	count := func(commits []app.Commit) (n int) {
		for i := range commits {
			if commits[i].Operation == app.OpRollback {
				n++
			}
		}
		return n
	}
	now, then := count(r.recent), count(r.before)
	if now == 0 || float64(now) < max(r.Rollbacks, r.RollbackGrowth*float64(then)) {
		return nil
	}
	return &app.TableFinding{
		Value: app.Some(float64(now)),
		Evidence: fmt.Sprintf("%s among %s in the table's last %s days, after %d among %s in as many days before",
			humanize.Plural(now, "rollback"), humanize.Plural(len(r.recent), "instant"), humanize.Number(r.WindowDays), then, humanize.Count(len(r.before))),
		Threshold: fmt.Sprintf("at least %s, and %s as many as before", humanize.Number(r.Rollbacks), humanize.Times(r.RollbackGrowth)),
		Advice:    "Each rollback undoes a write that failed. Look at the failures of the applications that write this table.",
	}
}
