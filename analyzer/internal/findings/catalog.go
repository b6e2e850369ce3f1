package findings

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
)

// kind is what every finding of one check has in common. Its check may add remedies of its own.
type kind struct {
	name                      app.FindingKind
	title, advice, assumption string
	// setting is the one that advice is about, and olderSetting its name in releases that lack that.
	setting, olderSetting string
	remedies              []remedy

	idles       bool // it recovers time in which cores were idle
	apart       bool // it recovers time that lies in no other finding
	namesStages bool // its evidence is of all its stages, and not of the worst
}

func (k *kind) settings() []string { return []string{k.setting, k.olderSetting} }

// Kinds lists every kind of finding.
func Kinds() []app.FindingKind {
	var names []app.FindingKind
	for _, k := range catalog {
		names = append(names, k.name)
	}
	return names
}

var catalog = []*kind{
	&dataSkew, &scanSkew, &straggler, &fewTasks, &spill, &garbage, &tinyTasks, &retries,
	&smallFilesRead, &smallFilesWritten, &largeBroadcast, &explodingJoin, &repeatedWork, &repeatedRead,
	&idleCores, &driverGaps, &queryOnDriver, &slowHost, &executorLoss, &memoryTooSmall, &memoryTooLarge,

	&copiedRows, &poorSkipping, &slowPlanning, &deleteFiles,

	&streamBehind, &streamState, &streamDied,

	&hudiSimpleIndex, &hudiBloomPruning, &hudiBloomSkew, &hudiFewShards, &hudiSource,
	&hudiFewTasks, &hudiManyTasks, &hudiSpill, &hudiAmplification, &hudiMergeMemory,
	&hudiProbe, &hudiLargeBuckets, &hudiSort, &hudiMetadata, &hudiStreamingCollapse,
	&hudiListing, &hudiMarkers, &hudiDuplicateWrites, &hudiCompaction, &hudiClustering,
	&hudiCleaning, &hudiRollbacks, &hudiArchival, &hudiDriver, &hudiGrowth,
}

const (
	ifBalanced   = "The stage's work is spread evenly, which frees the cores that waited for its slowest task."
	ifAllCores   = "The same work is spread over all of the application's cores."
	ifNoSpill    = "Spilled bytes are written and read back at 100 MiB/s each way, in at most half of the task time."
	ifLessGC     = "Garbage collection falls to half of the threshold."
	ifFewerTasks = "Nine tenths of the time spent launching tasks and collecting their results goes."
	ifLargeFiles = "Files hold 128 MiB, and each file fewer saves 50 ms, in at most half of the task time."
)

var (
	dataSkew = kind{
		name: "data_skew", title: "One task gets most of the data", idles: true,
		advice:     "Find the key behind that task.",
		assumption: ifBalanced,
	}
	scanSkew = kind{
		name: "scan_skew", title: "One task reads most of a source", idles: true,
		assumption: ifBalanced,
	}
	straggler = kind{
		name: "straggler", title: "One task is slow without more data", idles: true,
		assumption: ifBalanced,
	}
	fewTasks = kind{
		name: "few_tasks", title: "A long stage has too few tasks for the cores", idles: true,
		assumption: ifAllCores,
	}
	spill = kind{
		name: "spill", title: "Tasks spill to disk",
		assumption: ifNoSpill,
	}
	garbage = kind{
		name: "gc", title: "Garbage collection takes much of the task time",
		advice:     "Make tasks smaller, or keep fewer objects in them.",
		assumption: ifLessGC,
	}
	tinyTasks = kind{
		name: "tiny_tasks", title: "Too many tiny tasks",
		assumption: ifFewerTasks,
	}
	retries = kind{
		name: "retries", title: "Failed tasks were run again",
		advice:     "Fix the error behind the retries; the failures list has its message.",
		assumption: "No task fails.",
	}
	smallFilesRead = kind{
		name: "small_files_read", title: "A scan reads many small files",
		advice:     "Compact the table, or have its writer make fewer and larger files.",
		assumption: ifLargeFiles,
	}
	smallFilesWritten = kind{
		name: "small_files_written", title: "A write makes many small files",
		advice:     "Rebalance or repartition by the partition columns before writing, or choose coarser ones. Every reader pays for these files again.",
		assumption: ifLargeFiles,
	}
	largeBroadcast = kind{
		name: "large_broadcast", title: "A very large table is broadcast",
		advice:     "The driver and every executor hold a copy. Broadcast fewer rows and columns, or drop the hint if there is one.",
		remedies:   []remedy{{setting: conf.BroadcastThreshold, value: "-1", text: "Without a hint, lower " + conf.BroadcastThreshold + "."}},
		assumption: "The application's cores wait while the driver builds and sends the table.",
	}
	explodingJoin = kind{
		name: "exploding_join", title: "A join returns far more rows than it reads",
		advice:     "Its keys repeat on both sides. Unless that is meant, add the missing key; if it is, filter or aggregate before the join.",
		assumption: "The surplus rows take half of the task time of the join's stage.",
	}
	repeatedWork = kind{
		name: "repeated_work", title: "The same result is computed several times", namesStages: true,
		advice:     "Each action computes its data again. Persist the shared result, or write it once and read that.",
		assumption: "It is computed once, and keeping it costs nothing.",
	}
	repeatedRead = kind{
		name: "repeated_read", title: "The same large input is read several times", namesStages: true,
		advice:     "Get all the results in one pass, or persist the rows that they need if those are far fewer.",
		assumption: "Reading is half of the task time of the cheapest of these stages, and is done once.",
	}
	idleCores = kind{
		name: "idle_cores", title: "Most cores are idle", apart: true,
		advice:     "Ask for fewer cores; stagescan advise predicts how few would do.",
		assumption: "A well-sized application keeps 80% of its cores busy.",
	}
	driverGaps = kind{
		name: "driver_gaps", title: "Executors wait for the driver", idles: true, apart: true,
		advice:     "Look at what the driver does then, such as listing files, calling a service or local computation.",
		assumption: "No executor is held while no job runs.",
	}
	queryOnDriver = kind{
		name: "query_on_driver", title: "A query keeps executors waiting for the driver", idles: true, apart: true,
		assumption: "The query's time on the driver goes.",
	}
	slowHost = kind{
		name: "slow_host", title: "Tasks are slow on one host",
		advice:     "Check that machine, and what else ran on it. The report lists the hosts that are slow across jobs.",
		assumption: "Its tasks take as long as the median executor's.",
	}
	executorLoss = kind{
		name: "executor_loss", title: "Lost executors took work with them",
		advice:     "Fix the cause of the loss.",
		assumption: "A lost task cost its executor's mean task time, and no finished stage runs again.",
	}
	memoryTooSmall = kind{
		name: "memory_too_small", title: "Executors run out of memory",
		assumption: "No task fails in the stages that ran out of memory.",
	}
	memoryTooLarge = kind{
		name: "memory_too_large", title: "Executors have far more heap than they use",
		assumption: "A smaller heap frees memory, not core time.",
	}
)
