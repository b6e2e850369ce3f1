// Package analyzer turns the bytes of a Spark event log into a model of the
// application, and explains it. It knows no queue, store or output format.
//
//	bytes ── Replay ──> app.Application ── Explain ──> app.Analysis
//
// [Replay] streams a [Log] in any of Spark's codecs and keeps only facts, with
// secrets redacted. [Explain] applies the rules: Hudi attribution, Gluten
// qualification, job and stage identity, and findings. [Analyze] does both.
//
// [Capture] is Replay into a [Snapshot], which can be stored, explained again
// under later rules, and resumed when a rolling log has grown. [CaptureSegments]
// does so a day at a time for an application that runs for long.
//
// [ReplayTasks] and [ReplayQueries] read what is too much for a model to keep:
// every task, and the text of every plan.
//
// [ReadTimeline] reads a Hudi table's commits, and [JoinTimeline] ties them to
// the stages that made them.
//
// All functions may be called concurrently.
package analyzer
