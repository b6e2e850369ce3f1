package naming

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

const quotedName = "`[^`]+`(?:\\.`[^`]+`){1,2}"

var (
	// PATH, false, [partitions], FORMAT, options, MODE, `name`
	fileWrite = regexp.MustCompile(`(?s)^(.*?), (?:(?:Map\(|\[)[^\])]*[\])], )?(?:true|false), (?:\[[^\]]*\], )?(?:\d+ buckets.*?\], )?([\w.$@]+), (?:.*?, )?(?:Append|Overwrite|ErrorIfExists|Ignore)\b(?:, (` + quotedName + `))?`)
	// CATALOG@HASH, NAME
	catalogAndName = regexp.MustCompile("^(?:ResolvedTable )?([\\w.]+)@\\w+, ((?:`[^`]*`|[^,`])+),")
	firstName      = regexp.MustCompile(`^(?:CatalogTable\(|\[Database: )?(` + quotedName + `)`)
	// TableSpec(properties, provider, options, location, ...)
	tableSpec = regexp.MustCompile(`TableSpec\(Map\(.*?\),Some\((\w+)\),Map\(.*?\),(?:None|Some\(([^)]*)\)),`)
	// Delta's commands name their table just before or after its log.
	deltaName = regexp.MustCompile(`(` + quotedName + `), Delta\[|(?:Delta\[[^\]]*\]|DeltaLog@\w+), (` + quotedName + `)`)
	deltaPath = regexp.MustCompile(`DeltaTableV2\([^,]+,(.*?),(?:Some\(|None)|Delta\[version=-?\d+, ([^\]]+)\]`)
	clonePath = regexp.MustCompile(`CloneTableCommand \S+, ` + quotedName + `, (.*?), (?:Create|Replace)`)
	// The first argument of a procedure is its table.
	procedureTable = regexp.MustCompile(`\.iceberg\.\S+@\w+, \[([^,\]]+)`)
)

// parseTarget returns the table that a command writes, as far as its own text says.
func parseTarget(c statement.Command, catalogs *icebergCatalogs) app.Table {
	text := c.Arguments
	switch {
	case strings.HasSuffix(c.Name, "InsertIntoHadoopFsRelationCommand"):
		return fileTarget(text)
	case strings.HasSuffix(c.Name, "InsertIntoHiveTable"):
		return app.Table{Name: catalogName(group(firstName, text)), Format: app.FormatHive}
	case c.Name == "InsertIntoHiveDirCommand":
		location, _, _ := strings.Cut(plantext.Between(text, "Storage(Location: ", ")"), ", ")
		return plainTable("", location, false, app.FormatHive)
	case c.Name == "SaveIntoDataSourceCommand":
		return savedTable(plantext.ParseSave(text))
	case strings.HasSuffix(c.Name, "TableAsSelectCommand"):
		return app.Table{Name: catalogName(group(firstName, text))}
	case c.Name == "CreateDeltaTableCommand":
		table := nameOrPath(group(firstName, text), app.FormatDelta)
		table.Path = cmp.Or(table.Path, group(clonePath, text))
		return table
	case c.Name == "Call":
		return catalogs.table(group(procedureTable, text), "")
	case c.Name == "DeleteFromTable" || c.Name == "TruncateTable":
		if name, _, _ := strings.Cut(text, ", "); catalogs.has(name) {
			return nameOrPath(name, app.FormatIceberg)
		}
	case strings.Contains(text, "Iceberg") && strings.Contains(text, "Write(table=") && !strings.HasSuffix(c.Name, "Command") && !strings.Contains(c.Name, "AsSelect"):
		return nameOrPath(plantext.Between(text, "Write(table=", ", format="), app.FormatIceberg)
	}
	if catalog := catalogAndName.FindStringSubmatch(text); catalog != nil && c.Name != "CacheTable" {
		return catalogTarget(c, catalog[1], catalog[2], catalogs)
	}
	if strings.Contains(c.Name, "Hoodie") || strings.Contains(c.Name, "CacheTable") {
		return app.Table{}
	}
	return deltaTarget(text)
}

func fileTarget(text string) app.Table {
	match := fileWrite.FindStringSubmatch(text)
	if match == nil {
		return app.Table{}
	}
	// Some formats print their class and not their name.
	format, _, _ := strings.Cut(match[2], "@")
	format = strings.TrimSuffix(format[strings.LastIndexByte(format, '.')+1:], "FileFormat")
	return plainTable(catalogName(match[3]), match[1], false, app.Format(strings.ToLower(format)))
}

func savedTable(s plantext.Save) app.Table {
	switch provider := strings.ToLower(s.Provider); {
	case strings.Contains(provider, "delta"):
		return app.Table{Path: s.Options["path"], Format: app.FormatDelta}
	case strings.Contains(provider, ".hudi."):
		return app.Table{Path: s.Options["path"], Format: app.FormatHudi}
	case strings.Contains(provider, "kafka"):
		return app.Table{Name: s.Options["topic"], Format: app.FormatKafka}
	case strings.Contains(provider, "jdbc") && sqlTable.MatchString(s.Options["dbtable"]):
		return jdbcTable(s.Options["dbtable"])
	}
	return app.Table{}
}

// catalogTarget reads a command that starts with a catalog's class and a name within it.
func catalogTarget(c statement.Command, class, name string, catalogs *icebergCatalogs) app.Table {
	var provider, location string
	if spec := tableSpec.FindStringSubmatch(c.Arguments); spec != nil {
		provider, location = strings.ToLower(spec[1]), spec[2]
	}
	// The catalogs that stand in for Spark's own also create tables of other formats.
	switch {
	case strings.Contains(class, ".iceberg.") && (provider == "iceberg" || provider == "" && (!strings.Contains(class, "Session") || plantext.IsAlter(c.Name))):
		table := catalogs.table(name, class)
		table.Path = cmp.Or(table.Path, location)
		return table
	case provider == "delta" || strings.Contains(class, "DeltaCatalog") && (c.Name == "AlterTable" || strings.Contains(c.Arguments, "DeltaTableV2(")):
		table := nameOrPath(name, app.FormatDelta)
		table.Path = cmp.Or(table.Path, location, group(deltaPath, c.Arguments))
		return table
	case strings.Contains(c.Name, "AsSelect"):
		return app.Table{Name: catalogName(name), Path: location}
	}
	return app.Table{}
}

func deltaTarget(text string) app.Table {
	if !strings.Contains(text, "Delta") {
		return app.Table{}
	}
	table := app.Table{Name: catalogName(group(deltaName, text)), Path: group(deltaPath, text)}
	if database, name := plantext.Between(text, "\nDatabase: ", "\n"), plantext.Between(text, "\nTable: ", "\n"); name != "" {
		table.Name = catalogName(cmp.Or(plantext.Between(text, "\nCatalog: ", "\n"), "spark_catalog") + "." + database + "." + name)
	}
	if table != (app.Table{}) || strings.Contains(text, "DeltaLog@") {
		table.Format = app.FormatDelta
	}
	return table
}

// parseSink reads the description of a stream's sink.
func parseSink(description string) app.Table {
	kind, path, _ := strings.Cut(strings.TrimSuffix(description, "]"), "[")
	switch kind {
	case "DeltaSink":
		return app.Table{Path: path, Format: app.FormatDelta}
	case "FileSink":
		return app.Table{Path: path}
	}
	return app.Table{}
}

// parseSource reads the description of a stream's source.
func parseSource(description string) []app.Table {
	kind, inside, _ := strings.Cut(strings.TrimSuffix(description, "]"), "[")
	switch {
	case kind == "DeltaSource":
		return []app.Table{{Path: inside, Format: app.FormatDelta}}
	case kind == "FileStreamSource", kind == "CloudFilesSource":
		return []app.Table{plainTable("", inside, false, "")}
	case strings.HasPrefix(kind, "Kafka"):
		return topics(inside)
	}
	return nil
}

// group returns the first group of a match that is not empty.
func group(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}
