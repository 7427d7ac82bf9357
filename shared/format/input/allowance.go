package input

import (
	"math"
	"runtime"
	"runtime/debug"
	"sync"
)

// LeastAllowance is the memory that an instance sets aside for each reader.
const LeastAllowance = 128 << 20

// Allowance is the memory that one reader may hold, which is its share of GOMEMLIMIT. Where that is not set, it is a
// little under a deployed shard's, so that a file which reads on a laptop also reads there.
func Allowance() int { return allowance() }

var allowance = sync.OnceValue(func() int {
	const unset, most = 256 << 20, 1 << 30
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return unset
	}
	return int(min(max(limit/int64(runtime.GOMAXPROCS(0)+1), LeastAllowance), most))
})

// AtOnce is how many of the readers that are wanted GOMEMLIMIT has room for, and at least one.
func AtOnce(wanted int) int {
	return int(min(int64(wanted), max(debug.SetMemoryLimit(-1)/LeastAllowance, 1)))
}

// MoreMemory is the advice for a file that is past the Allowance.
const MoreMemory = "or give the function more memory (on a laptop, set GOMEMLIMIT)"
