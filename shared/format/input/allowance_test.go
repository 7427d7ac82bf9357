package input

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestReadersAtOnceKeepToTheMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for limit, want := range map[int64]int{math.MaxInt64: 8, 4 << 30: 8, 400 << 20: 3, 100 << 20: 1} {
		debug.SetMemoryLimit(limit)
		if got := AtOnce(8); got != want {
			t.Errorf("%d readers at once in %d bytes, want %d", got, limit, want)
		}
	}
}
