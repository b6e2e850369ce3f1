package findings

import (
	"cmp"
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// checkCores looks for cores that were held and not used. Missing work would look the same,
// so these checks need a whole log. A stream waits for its next batch by design.
func (c *checker) checkCores() {
	if reason := c.App.MissingWork(); reason != "" {
		c.withhold(reason, &idleCores, &driverGaps, &queryOnDriver)
		return
	}
	if c.Platform.Mode == app.ModeStream {
		return
	}
	gaps := c.checkQueryGaps()
	var pausedCoreMillis int64
	if c.Platform.Mode == app.ModeInteractive {
		pausedCoreMillis = heldIn(gaps)
	} else {
		c.checkDriverGaps(gaps)
	}
	if !c.Platform.GPU {
		c.checkIdleCores(pausedCoreMillis)
	}
}

// checkIdleCores reports only the idleness that no other finding explains.
func (c *checker) checkIdleCores(pausedCoreMillis int64) {
	usage := &c.App.Usage
	if !usage.IdleCoreMillis.Valid {
		c.withhold(cmp.Or(usage.IdleUnknownReason, "the log does not say how many cores were held"), &idleCores)
		return
	}
	explained := c.once(func(k *kind) bool { return k.idles })
	idle, held := usage.IdleCoreMillis.V-explained-pausedCoreMillis, usage.AllocatedCoreMillis.V-explained-pausedCoreMillis
	if idle < millis(c.t.IdleMinCoreSeconds) || !exceeds(idle, held, c.t.IdleShare) {
		return
	}
	t := c.hit(&idleCores, "", held-scale(usage.BusyCoreMillis, 1/0.8))
	t.Evidence = fmt.Sprintf("Tasks used %s of the %s held; %s was idle.",
		humanize.CoreMillis(usage.BusyCoreMillis), humanize.CoreMillis(held), share(idle, held))
	if pausedCoreMillis > 0 {
		t.Evidence += " Time without a job is left out."
	}
	if explained > 0 {
		t.Evidence += " What other findings explain is left out."
	}
	t.Threshold = fmt.Sprintf("over %s idle, and at least %s", humanize.Percent(c.t.IdleShare), humanize.CoreMillis(millis(c.t.IdleMinCoreSeconds)))
	key := c.keys().Cores
	t.advise(c.settings, append([]remedy{{setting: key, text: "That is set by " + key + ".", unless: key == ""}}, c.releasingExecutors()...)...)
}
