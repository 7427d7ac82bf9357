package input

import (
	"cmp"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
)

// LeastAllowance is the memory that an instance sets aside for each reader.
const LeastAllowance = 128 << 20

// share is a reader's part of GOMEMLIMIT, or 0 if that is not set.
var share = sync.OnceValue(func() int {
	const most = 1 << 30
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return 0
	}
	return int(min(max(limit/int64(runtime.GOMAXPROCS(0)+1), LeastAllowance), most))
})

// Allowance is the memory that one reader may hold: LeastAllowance, unless the instance is known to have more for it.
func Allowance() int { return cmp.Or(share(), LeastAllowance) }

// ColumnsAllowance is the Allowance for the pages and dictionaries of all a file's columns. Ordinary wide files need
// over the least, so a process with no limit takes about what a deployed shard does.
func ColumnsAllowance() int { return cmp.Or(share(), 2*LeastAllowance) }

// MoreMemory is the advice for a file that is past the Allowance.
const MoreMemory = "or give the function more memory (on a laptop, set GOMEMLIMIT)"
