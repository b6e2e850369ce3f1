package gluten_test

// wantBlockers has, for each log of testdata/workloads/gluten and each of its queries,
// what Gluten's source says would fall back. A question mark marks a blocker as unsure.
var wantBlockers = map[string]map[string][]string{"core": coreBlockers, "edges": edgeBlockers, "lake": lakeBlockers, "spark4": spark4Blockers}

var coreBlockers = map[string][]string{
	"operator plain":     nil,
	"operator range":     nil,
	"operator rollup":    nil,
	"operator subquery":  nil,
	"operator reuse":     nil,
	"operator rdd":       {"Scan of an RDD"},
	"operator sample":    {"Operator Sample"},
	"operator sample on": nil,
	"operator cache":     {"Scan of cached data"},

	"join broadcast":      nil,
	"join loop inner":     nil,
	"join loop left":      nil,
	"join loop preserved": {"Outer nested-loop join"},
	"join loop full":      {"Outer nested-loop join"},

	"window rank":             nil,
	"window range":            nil,
	"window rows descending":  nil,
	"window range descending": {"RANGE frame on a descending or fractional key"},
	"window range double":     {"RANGE frame on a descending or fractional key"},
	"window distinct count":   {"approx_count_distinct over a window"},

	"function supported":      nil,
	"function in alias":       nil,
	"function in literal":     nil,
	"function sequence":       {"Function sequence"},
	"function sin":            {"Function SIN"},
	"function from_csv":       {"Function from_csv"},
	"function aes":            {"Function ExpressionImplUtils.aesEncrypt"},
	"function without column": {"Function monotonically_increasing_id", "Function randn"},
	"function nested deeply":  {"Deeply nested expression"},
	"aggregate supported":     nil,
	"aggregate percentile":    {"Function percentile"},
	"aggregate median":        {"Function percentile"},
	"generator explode":       nil,
	"regex plain":             nil,
	"regex lookahead":         {"Regular expression with lookaround"},
	"regex lookbehind":        {"Regular expression with lookaround"},
	"json plain":              nil,
	"json options":            {"Function from_json with options"},

	"udf python":     {"Python UDF"},
	"udf java":       {"UDF or unlisted function shout"},
	"udf hive":       {"Hive UDF org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper"},
	"udf hive table": {"Hive UDF org.apache.hadoop.hive.ql.udf.generic.GenericUDTFExplode"},

	"ansi on":        {"ANSI mode"},
	"ansi off":       nil,
	"ansi allowed":   nil,
	"case sensitive": {"Case-sensitive mode?"},

	"type nested":      nil,
	"type column name": nil,
	"type ntz unread":  nil,
	"type ntz":         {"Type timestamp_ntz"},
	"type ntz cast":    {"Type timestamp_ntz"},
	"type interval":    {"Type interval day to second"},

	"format orc":           nil,
	"format orc timestamp": {"Scan of orc with timestamp"},
	"format orc nested":    {"Scan of orc with array of struct"},
	"format json":          {"Scan of json"},
	"format csv":           {"Scan of csv"},
	"format merge schema":  {"Scan of parquet with mergeSchema"},
	"format hive parquet":  nil,
	"format hive text":     {"Scan of a Hive table in another format"},

	"v2 parquet":       nil,
	"v2 orc":           nil,
	"v2 orc timestamp": {"Scan of orc with timestamp"},
	"v2 json":          {"Scan of json"},

	"truncated project":  {"Truncated expression list?"},
	"truncated scan":     nil,
	"truncated scan ntz": {"Type timestamp_ntz"},
	"v2 truncated":       {"Truncated scan schema?"},

	"write parquet":      nil,
	"write partitioned":  nil,
	"write create":       nil,
	"write hive parquet": nil,
	"write struct":       {"Write of struct columns?"},
	"write json":         {"Write of json"},
	"write bucketed":     {"Write of buckets"},
	"write max records":  {"Write with maxRecordsPerFile"},
	"write option":       {"Write with maxRecordsPerFile"},
	"write hive text":    {"Write of a Hive table in another format"},

	// This would fall back, but Spark does not log an aggregate's result
	// expressions. docs/gluten.md says so.
	"function over aggregate": nil,
}

var lakeBlockers = map[string][]string{
	"iceberg read":             nil,
	"iceberg position deletes": nil,
	"iceberg metadata table":   {"Scan of Iceberg metadata"},
	"iceberg metadata column":  {"Scan of Iceberg metadata"},
	"iceberg write":            {"Write of Iceberg?"},
	"iceberg delete":           {"Scan of Iceberg metadata", "Write through a v2 data source"},

	"delta read":             nil,
	"delta deletion vectors": {"Scan of Delta with deletion vectors"},
}

var edgeBlockers = map[string][]string{
	"join loop semi":               {"Semi or anti nested-loop join"},
	"join loop anti":               {"Semi or anti nested-loop join"},
	"join hash anti":               nil,
	"join loop exists":             nil,
	"join loop full unconditional": {"Full nested-loop join without a condition?"},
	"join nested deeply":           {"Deeply nested expression"},

	"switch window":              {"Window switched off"},
	"switch of another operator": nil,
	"switch file scan":           {"File scans switched off"},

	"function timestampadd":      nil,
	"function input file":        nil,
	"function round":             nil,
	"function round negative":    {"Function round with a negative scale"},
	"function lambda":            nil,
	"function lambda index":      {"Function filter with an index", "Function transform with an index"},
	"function in columns":        {"IN list with a column?"},
	"function in columns filter": nil,
	"function try_cast":          nil,
	"function try_to_binary":     {"Function try_* other than arithmetic"},
	"function base64":            nil,
	"function base64 unchunked":  {"Function base64 without chunks"},
	"function base64 strict":     {"Function to_binary from base64"},
	"function last key wins":     {"Function transform_keys"},
	"function char padding":      nil,
	"aggregate try_sum":          {"Function try_sum"},

	"regex split":              nil,
	"regex split lookbehind":   {"Regular expression with lookaround"},
	"regex column":             {"Regular expression from a column"},
	"regex computed":           {"Regular expression from a column"},
	"regex backreference":      {"Regular expression that RE2 refuses"},
	"regex class intersection": {"Regular expression that RE2 refuses"},
	"json corrupt record":      {"Function from_json with a corrupt-record column"},
	"json whole results":       {"Function from_json without partial results"},

	"format orc inner timestamp": nil,

	"write map":           nil,
	"write months":        {"Write of interval year to month columns?"},
	"write hive map":      {"Write of map columns?"},
	"write hive buckets":  nil,
	"write switched off":  {"Native writer switched off"},
	"write session codec": {"Write with brotli, lzo or lz4_raw"},
	"write zstd":          nil,
}

var spark4Blockers = map[string][]string{
	"spark4 ansi":         {"ANSI mode"},
	"spark4 plain":        nil,
	"spark4 json":         nil,
	"spark4 json options": {"Function from_json with options", "Function to_json with options"},
	"spark4 functions":    nil,
	"spark4 parse_url":    {"Function run by a JVM object"},
	"spark4 encode":       {"Function Encode.encode"},
	"spark4 variant":      {"Type variant"},
	"spark4 write":        nil,
}
