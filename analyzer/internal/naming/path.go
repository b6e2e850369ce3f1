package naming

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// splitURL takes a path apart after its scheme and authority, such as "s3://lake".
func splitURL(text string) (origin, rest string) {
	scheme, rest, found := strings.Cut(text, ":/")
	if !found || strings.Contains(scheme, "/") {
		return "", text
	}
	switch scheme = strings.ToLower(scheme); scheme {
	case "s3a", "s3n":
		scheme = "s3"
	}
	authority, hasAuthority := strings.CutPrefix(rest, "/")
	if !hasAuthority || strings.HasPrefix(authority, "/") {
		return scheme + ":", "/" + rest
	}
	authority, rest, _ = strings.Cut(authority, "/")
	return scheme + "://" + authority, "/" + rest
}

// fileSystem spells paths one way, however the program spelt them.
type fileSystem struct{ origin, workingFolder string }

func fileSystemOf(a *app.Application) fileSystem {
	env := &a.Environment
	origin, _ := splitURL(cmp.Or(env.Spark.Get("spark.hadoop.fs.defaultFS"), env.DefaultFS))
	switch {
	case origin == "file:":
		return fileSystem{origin, env.System.Get("user.dir")}
	case strings.HasPrefix(origin, "hdfs:") && a.User != "":
		return fileSystem{origin, "/user/" + a.User}
	}
	return fileSystem{origin: origin}
}

func (f fileSystem) qualify(text string) string {
	if text == "" || strings.HasPrefix(text, "...") || strings.HasSuffix(text, "...") { // Spark cut it
		return ""
	}
	origin, rest := splitURL(text)
	if !path.IsAbs(rest) {
		if rest = path.Join(f.workingFolder, rest); !path.IsAbs(rest) {
			return rest
		}
	}
	if origin == "" || origin == "hdfs:" && strings.HasPrefix(f.origin, origin) {
		origin = f.origin
	}
	return strings.TrimPrefix(origin, "file:") + strings.TrimSuffix(path.Clean(rest), "/")
}

const moment = `(?:(?:19|20)\d\d(?:/\d\d?){1,3}|(?:19|20)\d\d(?:[-_T]?\d\d){2,5}(?:/\d\d)?)`

var (
	// sparkFile matches the names that Spark and Hive give to the files of a table.
	sparkFile = regexp.MustCompile(`^(part-\d|\d{6}_\d)`)
	dataFile  = regexp.MustCompile(`(?i)\.(parquet|orc|avro|csv|tsv|json|jsonl|txt|xml|log|gz|bz2|zst|snappy)$`)
	// dated matches the folders at a path's end that name a day or an hour, as /2026/01/31 and /2026-01-31 do.
	dated = regexp.MustCompile(`/` + moment + `$`)
	// datedWithin matches a day anywhere else, as in /2026-01-31/ranks and orders_20260131.csv.
	datedWithin = regexp.MustCompile(`(\D)` + moment + `(\D|$)`)
)

// rootOf returns the table that a path of plain files lies in, by dropping the names of
// files, partitions and days from its end. A path that is one of several is likelier a file's.
func rootOf(text string, oneOfSeveral bool) string {
	origin, rest := splitURL(text)
	if glob := strings.IndexAny(rest, "*{?"); glob >= 0 {
		rest, oneOfSeveral = path.Dir(rest[:glob]+"_"), false
	}
	folder, name := path.Dir(rest), path.Base(rest)
	inPartition := strings.Contains(path.Base(folder), "=") || dated.MatchString(folder)
	if sparkFile.MatchString(name) || dataFile.MatchString(name) && (oneOfSeveral || inPartition) {
		rest = folder
	}
	for {
		shorter := dated.ReplaceAllString(rest, "")
		if strings.Contains(path.Base(rest), "=") {
			shorter = path.Dir(rest)
		}
		if shorter == rest || len(shorter) <= 1 && origin == "" {
			return origin + strings.TrimSuffix(rest, "/")
		}
		rest = shorter
	}
}

// plainTable returns the table of files that lies at a path. Without a catalog's name,
// paths that differ only by a day are one table, which has * in that place.
func plainTable(name, location string, oneOfSeveral bool, format app.Format) app.Table {
	origin, rest := splitURL(rootOf(location, oneOfSeveral))
	if name == "" {
		rest = datedWithin.ReplaceAllString(rest, "${1}*${2}")
	}
	return app.Table{Name: name, Path: origin + rest, Format: format}
}

// pathStart is where the next path of a list starts. A path may itself hold a comma.
var pathStart = regexp.MustCompile(`, ?(?:[\w+.-]+:/|/|\.\.\.)`)

// splitPaths takes a list of paths apart. Its last may be "...", for those that Spark left out.
func splitPaths(list string) (paths []string) {
	for _, at := range slices.Backward(pathStart.FindAllStringIndex(list, -1)) {
		paths, list = append(paths, strings.TrimSpace(list[at[0]+1:])), list[:at[0]]
	}
	paths = append(paths, list)
	slices.Reverse(paths)
	return paths
}

// catalogName spells a name as every Spark version can: 3.4 began to print the session's catalog.
func catalogName(name string) string {
	return strings.TrimPrefix(strings.ReplaceAll(name, "`", ""), "spark_catalog.")
}

// nameOrPath reads how a V2 table calls itself, which is by its path if it was loaded by one.
func nameOrPath(text string, format app.Format) app.Table {
	if !strings.Contains(text, "/") {
		return app.Table{Name: catalogName(text), Format: format}
	}
	if quoted, found := strings.CutSuffix(text, "`"); found { // delta.`/data/orders`
		text = quoted[strings.LastIndexByte(quoted, '`')+1:]
	}
	return app.Table{Path: text, Format: format}
}
