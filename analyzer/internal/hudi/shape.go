package hudi

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// shape is what a stage's RDDs say. It survives Structured Streaming, which pins
// the call sites but not the names and scopes.
//
// Hudi persists tagged records and write statuses. The first job that holds such
// an RDD pays for it, so a shape counts only the RDDs that were still to compute.
type shape struct {
	known       bool // the log has the stage's RDDs, and they were read
	readsInput  bool // it reads a DataFrame or some other input from outside Hudi
	writesFiles bool // it runs Hudi's write handles
	fillsCache  bool // it computes a persisted RDD
	// cachedBy is the job that computed a persisted RDD which this stage reads.
	cachedBy *job
	// readsStatuses means that this RDD holds the results of write handles.
	readsStatuses bool
	// joinsStatuses means that it ends in the union of two shuffles, as a streaming metadata write does.
	joinsStatuses bool
	writesRows    bool // its write is the row writer's
	feedsExchange bool // it samples or shuffles a DataFrame
	dedups        bool // it runs the reducing half of a deduplication
	filters       bool // it filters its records, as only the partitioned record index does before keyBy
	keysRecords   bool // it ends in keyBy
	probesShards  bool // it runs mapPartitions straight over a partitionBy, as a record index look-up does

	mapsList     bool // it only maps a list from the driver, such as of partitions or files
	joins        bool // it joins two keyed RDDs, as every index with a look-up does
	mapsByIndex  bool // it runs mapPartitionsWithIndex, as the HBase index does
	endsDistinct bool // it ends in distinct, as the simple index does to find the partitions of its batch
}

// hudiRDDs are the kinds of RDD that Hudi's own transformations make.
var hudiRDDs = []string{
	"MapPartitionsRDD", "ShuffledRDD", "CoGroupedRDD", "UnionRDD", "PartitionerAwareUnionRDD",
	"CoalescedRDD", "ParallelCollectionRDD", "PartitionPruningRDD", "",
}

// listScopes are the operations with which HoodieSparkEngineContext works through a list.
var listScopes = []string{"parallelize", "map", "flatMap"}

const rowWriterRDD = "SQLConfInjectingRDD"

// shaper finds the shapes of stages, which it must be given job by job in order.
type shaper struct {
	computedBy map[int]*job // by RDD id
	rdds       []liveRDD    // scratch
}

type liveRDD struct {
	*app.RDD
	live bool
}

func (s *shaper) shape(stage *app.Stage, j *job) shape {
	var sh shape
	if len(stage.RDDs) == 0 {
		return sh
	}
	s.rdds = s.rdds[:0]
	for i := range stage.RDDs {
		s.rdds = append(s.rdds, liveRDD{RDD: &stage.RDDs[i]})
	}
	// An RDD is younger than its parents, so this order visits it before them.
	slices.SortFunc(s.rdds, func(a, b liveRDD) int { return cmp.Compare(b.ID, a.ID) })
	last := &s.rdds[0]
	last.live = true
	whole := stage.NumTasks >= last.Partitions // isEmpty and take compute only a part

	unions, shuffles := 0, 0
	sh.known, sh.mapsList = true, true
	for i := range s.rdds {
		rdd := &s.rdds[i]
		if !rdd.live {
			continue
		}
		statuses := s.holdsStatuses(rdd.RDD)
		sh.mapsList = sh.mapsList && !rdd.Persisted && slices.Contains(listScopes, rdd.Scope)
		if rdd.Persisted {
			if owner := s.computedBy[rdd.ID]; owner != nil && owner != j {
				sh.cachedBy, sh.readsStatuses = owner, sh.readsStatuses || statuses
				continue
			}
			if sh.fillsCache = true; whole {
				s.computedBy[rdd.ID] = j
			}
		}
		sh.writesFiles = sh.writesFiles || statuses
		sh.writesRows = sh.writesRows || statuses && rdd.Name == rowWriterRDD
		sh.readsInput = sh.readsInput || !slices.Contains(hudiRDDs, rdd.Name)
		sh.filters = sh.filters || rdd.Scope == "filter"
		sh.mapsByIndex = sh.mapsByIndex || rdd.Scope == "mapPartitionsWithIndex"
		switch rdd.Name {
		case "CoGroupedRDD":
			sh.joins = true
		case "UnionRDD":
			unions++
		case "ShuffledRDD":
			shuffles++
			sh.dedups = sh.dedups || rdd.Scope == "reduceByKey" || rdd.Scope == "distinct"
		}
		for _, id := range rdd.ParentIDs {
			if parent := s.find(id); parent != nil {
				parent.live = true
			}
		}
	}
	sh.joinsStatuses = sh.writesFiles && unions == 1 && shuffles == 2
	sh.feedsExchange = last.Scope == "Exchange"
	sh.endsDistinct = last.Scope == "distinct"
	sh.keysRecords = last.Scope == "keyBy"
	sh.probesShards = len(s.rdds) == 3 && last.Scope == "mapPartitions" && s.rdds[2].Scope == "partitionBy"
	return sh
}

func (s *shaper) find(id int) *liveRDD {
	i, found := slices.BinarySearchFunc(s.rdds, id, func(r liveRDD, id int) int { return cmp.Compare(id, r.ID) })
	if !found {
		return nil
	}
	return &s.rdds[i]
}

// holdsStatuses recognises the RDD of write statuses, whose computation writes the files:
// that of BaseSparkCommitActionExecutor and SparkBulkInsertHelper, or from 1.1 the row writer's.
func (s *shaper) holdsStatuses(rdd *app.RDD) bool {
	if !rdd.Persisted || len(rdd.ParentIDs) != 1 {
		return false
	}
	parent := s.find(rdd.ParentIDs[0])
	return parent != nil && (rdd.Scope == "flatMap" && parent.Scope == "mapPartitionsWithIndex" || rdd.Name == rowWriterRDD)
}
