//go:build !amd64

package fixed

func hasVectors() bool { return false }

func countOddVector(text []byte) int { return countOddPortable(text) }

func trimVector(bounds []uint32, padded []byte, records []span, field span) {
	trimPortable(bounds, padded, records, field)
}

func trimEvenVector([]uint32, []byte, int, span) {}

func scaleVector(_ *scaling, row int) int { return row }
