//go:build integration

package coordinator_test

import "testing"

// TestIntegrationFaultsAtEveryPoint runs the tests of faults at all of their points, not at a sample.
func TestIntegrationFaultsAtEveryPoint(t *testing.T) {
	everyPoint = true
	t.Cleanup(func() { everyPoint = false })
	for name, test := range map[string]func(*testing.T){
		"failed call": TestEachStorageCallMayFail,
		"full disk":   TestTheDiskMayFillAtEachWrite,
		"kill":        TestARunMayBeKilledAtEachWrite,
		"zombie":      TestAZombieChangesNothing,
	} {
		t.Run(name, test)
	}
}
