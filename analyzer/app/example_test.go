package app_test

import (
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
)

// What a log does not say is unknown, and never zero.
func ExampleOpt() {
	finished := app.Span{Start: 1_000, End: 3_500}
	running := app.Span{Start: 1_000}
	fmt.Println(finished.Millis().V, finished.Millis().Valid, running.Millis().Valid)
	// Output: 2500 true false
}
