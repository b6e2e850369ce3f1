package page

import (
	"fmt"
	"net/url"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Site gives the addresses of the pages that a server has. A page
// in a file has a nil Site, for which every address is empty.
type Site struct {
	// Root leads from the page to the top, such as "../../". As links are relative, a proxy may add a prefix.
	Root string `json:"root"`
}

// Link is a text that leads somewhere, if Href is set.
type Link struct {
	Text string `json:"text"`
	Href string `json:"href,omitempty"`
}

func (s *Site) at(path string, query url.Values) string {
	if s == nil {
		return ""
	}
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return s.Root + path
}

// Report is the fleet's report.
func (s *Site) Report() string { return s.at("", nil) }

// Search lists the runs that a query chooses.
func (s *Site) Search(query url.Values) string { return s.at("runs", query) }

// Job is a recurring job's page.
func (s *Site) Job(jobKey string) string { return s.at("job", url.Values{"key": {jobKey}}) }

// Table is the page of the table with a name or a path.
func (s *Site) Table(name string) string { return s.at("table", url.Values{"name": {name}}) }

// Run is the page of the run with an app_key.
func (s *Site) Run(key string) string { return s.at("runs/"+key, nil) }

// Compare sets a run beside another, or beside a usual one if that is empty.
func (s *Site) Compare(key, with string) string {
	query := url.Values{}
	if with != "" {
		query.Set("with", with)
	}
	return s.at("runs/"+key+"/compare", query)
}

// Query is the page of a run's SQL execution.
func (s *Site) Query(key string, id int64) string {
	return s.at(fmt.Sprintf("runs/%s/queries/%d", key, id), nil)
}

// Stage is the page of a run's stage attempt.
func (s *Site) Stage(key string, ref app.StageRef) string {
	return s.at(fmt.Sprintf("runs/%s/stages/%s", key, ref), nil)
}

// LongestAttempt leads to that attempt of a run's stage.
func (s *Site) LongestAttempt(key string, stageID int) string {
	return s.at(fmt.Sprintf("runs/%s/stages/%d", key, stageID), nil)
}

// Tasks lists the tasks of a stage attempt.
func (s *Site) Tasks(key string, ref app.StageRef, query url.Values) string {
	return s.at(fmt.Sprintf("runs/%s/stages/%s/tasks", key, ref), query)
}
