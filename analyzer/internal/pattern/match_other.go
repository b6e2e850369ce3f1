//go:build !amd64 || purego

package pattern

const vectorised = false

func matchVector(*step, *byte, []byte, *Captures) int { panic("pattern: no vector code") }
