//go:build !purego

package pattern

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// matchVector is matchPortable for a text with padding bytes of spare capacity.
//
//go:noescape
func matchVector(steps *step, literals *byte, text []byte, into *Captures) int
