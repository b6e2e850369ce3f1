package findings

// The kinds that concern Structured Streaming queries. They are about late or lost results, and recover no core time.
var (
	streamBehind = kind{
		name: "stream_falling_behind", title: "A stream falls behind", // its advice depends on why
	}
	streamState = kind{
		name: "stream_state_unbounded", title: "A stream's state grows without bound",
		advice: "Give every source a watermark that moves, and put the event time into the keys or the join's condition. From Spark 3.5, " +
			"dropDuplicatesWithinWatermark needs no event time among its keys. Changed keys need a new checkpoint.",
	}
	streamDied = kind{
		name: "stream_died", title: "A stream died",
		advice: "Mend the error, and start the query again from its checkpoint. Let the driver wait in awaitAnyTermination, " +
			"so that it cannot live on without one of its streams.",
	}
)
