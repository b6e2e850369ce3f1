package table

import (
	"strconv"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// This file holds the one rule about an attempt that its own log cannot tell. YARN starts
// another attempt only if the last did not succeed, however clean that one's log looks.

// Apps names the table that holds the outcomes.
const Apps = "apps"

// AttemptNumber returns an attempt's place among those of its application,
// which YARN counts from 1. It is 0 if the attempt has no such place.
func AttemptNumber(appID, attempt string) int {
	number, err := strconv.Atoi(attempt)
	if err != nil || appID == "" {
		return 0
	}
	return max(number, 0)
}

// OutcomeAmongAttempts returns an attempt's outcome, given what its own log
// says, its number, and the highest number among its application's attempts.
func OutcomeAmongAttempts(own app.Outcome, number, latest int) app.Outcome {
	wasRetried := 0 < number && number < latest
	saysWhy := own.Kind.EndedBadly()
	if !wasRetried || saysWhy {
		return own
	}
	return app.Outcome{Kind: app.OutcomeFailed, Reason: "A later attempt followed, so this one did not succeed."}
}

// FailRetried returns what applies [OutcomeAmongAttempts] to rows of [Apps],
// given the latest attempt of some application ids. Applying it twice changes nothing more.
func FailRetried(latest map[string]int) columnar.TextEdit {
	return func(texts map[string][]string) {
		kinds, reasons, signatures := texts["outcome"], texts["outcome_reason"], texts["outcome_signature"]
		for i, appID := range texts["app_id"] {
			own := app.Outcome{Kind: app.OutcomeKind(kinds[i]), Reason: reasons[i], Signature: signatures[i]}
			outcome := OutcomeAmongAttempts(own, AttemptNumber(appID, texts["app_attempt"][i]), latest[appID])
			kinds[i], reasons[i], signatures[i] = string(outcome.Kind), outcome.Reason, outcome.Signature
		}
	}
}
