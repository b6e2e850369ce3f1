package findings

// stageShare is the part of a finding that arose in one stage.
type stageShare struct {
	stage      int // an index into Application.Stages
	coreMillis int64
}

// once adds up what the material findings of some kinds would recover, and counts no time twice.
// In a stage only the largest counts. Findings about time outside any stage add to that, since
// each leaves out what the others explain. Any other may overlap them all, and counts only if it is larger.
func (c *checker) once(counts func(*kind) bool) int64 {
	inStages := map[int]int64{}
	var total, largest int64
	for _, t := range c.order {
		if !counts(t.kind) || !c.isMaterial(t) {
			continue
		}
		largest = max(largest, t.RecoverableCoreMillis.V)
		if t.kind.apart {
			total += t.RecoverableCoreMillis.V
		}
		for _, s := range t.shares {
			inStages[s.stage] = max(inStages[s.stage], s.coreMillis)
		}
	}
	for _, coreMillis := range inStages {
		total += coreMillis
	}
	return min(max(total, largest), c.held())
}

// stagesOf lists the stages in which a kind's material findings arose.
func (c *checker) stagesOf(k *kind) (stages []int) {
	for _, t := range c.order {
		if t.kind == k && c.isMaterial(t) {
			for _, s := range t.shares {
				stages = append(stages, s.stage)
			}
		}
	}
	return stages
}
