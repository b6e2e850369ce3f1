package app

// Analysis is an application with everything that the rules make of it.
type Analysis struct {
	Log string // the log's canonical URL
	// Key joins the application's rows. It derives from id, attempt and start time.
	Key string
	App *Application

	Outcome   Outcome
	Days      []UsageDay // in order
	Team      string     // from the first of the user's rules that matches
	Hudi      *Hudi      // nil unless the application used Hudi
	Lakehouse Lakehouse
	Lineage   Lineage
	Streams   []StreamHealth // one for each run of a stream
	Identity  Identity
	Platform  Platform
	Gluten    *Gluten
	Findings  []Finding
	Withheld  []Withheld // checks that could not run, and why
	// RecoverableCoreMillis is what fixing every finding would save, with overlaps counted once.
	RecoverableCoreMillis Opt[int64]
	Sizing                Sizing

	// Earlier is the tally of the segments before App's. Gluten, Withheld,
	// RecoverableCoreMillis and Identity.Tables cover those too.
	Earlier Tally
	// Seals lists the sealed segments that the dataset from which it was opened has of the application.
	Seals []Seal

	// HudiEvidence ties each of Hudi.Spans to a commit, once its table's timeline is read.
	HudiEvidence []SpanEvidence
	// Timelines are for a caller that has joined some tables to this application alone.
	Timelines []TableHistory
}
