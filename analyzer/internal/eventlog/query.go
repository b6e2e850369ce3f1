package eventlog

import "github.com/stagescan/stagescan/analyzer/app"

func (d *Decoder) queryStart() *QueryStart {
	e := &QueryStart{Plan: new(RawPlan)}
	for key := range d.scan.Fields {
		switch string(key) {
		case "executionId":
			e.ID = d.scan.Int()
		case "rootExecutionId":
			e.RootID = d.optInt()
		case "description":
			e.Description = d.text()
		case "details":
			e.Details = d.text()
		case "time":
			e.At = d.time()
		case "modifiedConfigs":
			e.ModifiedConfigs = SortProperties(d.propertyList(0))
		case "physicalPlanDescription":
			e.PlanText = d.scan.Raw()
		case "sparkPlanInfo":
			e.Plan = d.rawPlan()
		}
	}
	return e
}

func (d *Decoder) planUpdate() *PlanUpdate {
	e := new(PlanUpdate)
	for key := range d.scan.Fields {
		switch string(key) {
		case "executionId":
			e.QueryID = d.scan.Int()
		case "physicalPlanDescription":
			e.PlanText = d.scan.Raw()
		case "sparkPlanInfo":
			e.Plan = d.rawPlan()
		case "sqlPlanMetrics":
			for range d.scan.Elements {
				for key := range d.scan.Fields {
					if string(key) == "accumulatorId" {
						e.MetricIDs = append(e.MetricIDs, d.scan.Int())
					}
				}
			}
		}
	}
	return e
}

func (d *Decoder) driverUpdates() *DriverUpdates {
	e := new(DriverUpdates)
	for key := range d.scan.Fields {
		switch string(key) {
		case "executionId":
			e.QueryID = d.scan.Int()
		case "accumUpdates":
			for range d.scan.Elements {
				var pair [2]app.Opt[int64]
				for i := range d.scan.Elements {
					if i < len(pair) {
						pair[i] = d.optInt()
					}
				}
				if pair[0].Valid && pair[1].Valid {
					e.Updates = append(e.Updates, Update{pair[0].V, pair[1].V})
				}
			}
		}
	}
	return e
}

func (d *Decoder) queryEnd() *QueryEnd {
	e := new(QueryEnd)
	for key := range d.scan.Fields {
		switch string(key) {
		case "executionId":
			e.ID = d.scan.Int()
		case "time":
			e.At = d.time()
		case "errorMessage":
			e.ErrorLogged = d.scan.Peek() == '"'
			e.Error = d.text()
		}
	}
	return e
}
