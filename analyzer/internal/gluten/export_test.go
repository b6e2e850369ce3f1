package gluten

import "github.com/stagescan/stagescan/analyzer/app"

// Qualify judges an application that was not cut into segments.
func (r *Rules) Qualify(a *app.Application, gain float64) *app.Gluten {
	return r.QualifyAfter(nil, a, gain)
}
