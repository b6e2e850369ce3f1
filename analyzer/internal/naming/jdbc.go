package naming

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

const sqlName = "(?:[\\pL_][\\pL\\d_$#]*|\"[^\"]+\"|`[^`]+`|\\[[^\\]]+\\])"

var (
	sqlTable   = regexp.MustCompile(`^` + sqlName + `(?:\.` + sqlName + `)*$`)
	sqlLiteral = regexp.MustCompile(`'[^']*'`)
	innermost  = regexp.MustCompile(`\([^()]*\)`)
	// The word after FROM or JOIN, with the mark that stands for parentheses if any follow it.
	sqlSource = regexp.MustCompile(`(?i)(?:\bDISTINCT\s+FROM|\b(?:FROM|JOIN)\s+([^\s,;]+)(\s*§)?)`)
	sqlQuotes = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "")
)

// jdbcTables reads "JDBCRelation(TABLE)" or "JDBCRelation((QUERY) ALIAS)". Of a query it takes only
// what its outermost SELECT plainly names, since the text is in another engine's SQL.
func jdbcTables(relation string) (tables []app.Table) {
	text := strings.TrimPrefix(relation[:max(strings.LastIndexByte(relation, ')'), 0)], "JDBCRelation(")
	if sqlTable.MatchString(text) {
		return []app.Table{jdbcTable(text)}
	}
	query := sqlLiteral.ReplaceAllString(text[:max(strings.LastIndexByte(text, ')'), 0)], "§")
	query = strings.TrimSpace(strings.TrimPrefix(query, "("))
	isPlain := strings.HasPrefix(strings.ToUpper(query), "SELECT") && !strings.Contains(query, "--") && !strings.Contains(query, "/*") && !strings.ContainsAny(text, `\`)
	if !isPlain {
		return nil
	}
	for range maxNesting {
		query = innermost.ReplaceAllString(query, " § ")
	}
	if strings.ContainsAny(query, "()'") {
		return nil
	}
	for _, match := range sqlSource.FindAllStringSubmatch(query, -1) {
		isFunction := match[2] != ""
		if table := jdbcTable(match[1]); sqlTable.MatchString(match[1]) && !isFunction && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

const maxNesting = 8

func jdbcTable(name string) app.Table {
	return app.Table{Name: sqlQuotes.Replace(name), Format: app.FormatJDBC}
}
