package analyzer

import (
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/predict"
)

// Forecast is how a run would have gone on other numbers of cores.
type Forecast struct {
	// ModelMillis is the simulation of the run as it was. Its distance from the real duration shows how well the model fits.
	ModelMillis int64
	Predictions []app.Prediction
}

// Predict simulates an analyzed run on each number of cores. With dynamic allocation, a number
// is the upper bound. The error says why the log supports no prediction. docs/advise.md has the method.
func Predict(analysis *app.Analysis, cores ...int64) (_ Forecast, err error) {
	defer recoverAsError(analysis.Log, &err)
	model, err := predict.New(analysis.App, analysis.Platform)
	if err != nil {
		return Forecast{}, err
	}
	forecast := Forecast{ModelMillis: model.OwnMillis()}
	for _, n := range cores {
		if n < 1 || n > MaxPredictedCores {
			return Forecast{}, fmt.Errorf("cannot predict for %d cores: the number must be from 1 to %d", n, MaxPredictedCores)
		}
		forecast.Predictions = append(forecast.Predictions, model.Predict(n, nil))
	}
	return forecast, nil
}

// MaxPredictedCores is more than any cluster has.
const MaxPredictedCores = 1_000_000
