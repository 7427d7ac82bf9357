package fixed

import "golang.org/x/sys/cpu"

func hasVectors() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 }

//go:noescape
func countOddVector(text []byte) int

//go:noescape
func trimVector(bounds []uint32, padded []byte, records []span, field span)

//go:noescape
func trimEvenVector(bounds []uint32, padded []byte, step int, field span)

//go:noescape
func scaleVector(job *scaling, row int) int
