package naming

import (
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

const catalogPrefix = "spark.sql.catalog."

// icebergCatalogs knows an application's catalogs from its settings.
type icebergCatalogs struct {
	settings map[string]string // without catalogPrefix
	// seen holds the whole names of the Iceberg tables that plans name.
	seen map[string]bool
}

func catalogsOf(a *app.Application) *icebergCatalogs {
	c := &icebergCatalogs{map[string]string{}, map[string]bool{}}
	add := func(settings app.Properties) {
		for _, p := range settings {
			if key, found := strings.CutPrefix(p.Key, catalogPrefix); found {
				c.settings[key] = p.Value
			}
		}
	}
	add(a.Environment.Spark)
	for i := range a.Queries {
		add(a.Queries[i].ModifiedConfigs)
	}
	return c
}

// has reports whether a name starts with a catalog of Iceberg's.
func (c *icebergCatalogs) has(name string) bool {
	catalog, _, _ := strings.Cut(name, ".")
	return strings.Contains(c.settings[catalog], ".iceberg.") || c.seen[catalogName(name)]
}

// table completes a name that lacks its catalog, as those of a CREATE and of a procedure do.
// Where several catalogs could have it, the table stays unknown. The catalog's class may be unknown.
func (c *icebergCatalogs) table(name, class string) app.Table {
	if name == "" {
		return app.Table{}
	}
	if class == "" && c.has(name) || strings.Contains(name, "/") {
		return nameOrPath(name, app.FormatIceberg)
	}
	var possible, known []string
	for catalog, value := range c.settings {
		// Iceberg registers catalogs of its own, for tables that are loaded by path.
		isUsers := !strings.Contains(catalog, ".") && catalog != "default_iceberg" && catalog != "default_cache_iceberg"
		if isUsers && strings.Contains(value, ".iceberg.") && (class == "" || class == value) {
			whole := catalogName(catalog + "." + name)
			if possible = append(possible, whole); c.seen[whole] {
				known = append(known, whole)
			}
		}
	}
	for _, candidates := range [][]string{possible, known} {
		if len(candidates) == 1 {
			return nameOrPath(candidates[0], app.FormatIceberg)
		}
	}
	return app.Table{Format: app.FormatIceberg}
}

// path returns where a Hadoop catalog keeps a table. Other catalogs may keep it anywhere.
func (c *icebergCatalogs) path(name string) string {
	catalog, rest, _ := strings.Cut(name, ".")
	isHadoop := c.settings[catalog+".type"] == "hadoop" || strings.HasSuffix(c.settings[catalog+".catalog-impl"], ".HadoopCatalog")
	if warehouse := c.settings[catalog+".warehouse"]; isHadoop && warehouse != "" {
		return warehouse + "/" + strings.ReplaceAll(rest, ".", "/")
	}
	return ""
}
