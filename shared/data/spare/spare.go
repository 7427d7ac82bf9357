// Package spare passes large buffers from a reader or writer that is done with them to the next. Fresh memory costs
// a fault for each page and brings a collection nearer, which together were a tenth of a short shard's time.
package spare

import (
	"math/bits"
	"sync"
)

const (
	// smallest is the least size that is worth keeping.
	smallest = 32 << 10
	// Each doubling of the size has 1<<stepBits classes, so a new buffer is at most a quarter too large.
	stepBits = 2
	steps    = 1 << stepBits
)

// pools has the buffers of each class. The collector frees those that nobody takes.
var pools [(bits.UintSize + 1) * steps]sync.Pool

// classOf is the greatest class whose size is at most this.
func classOf(size int) int {
	shift := bits.Len(uint(size)) - 1 - stepBits
	return shift*steps + size>>shift
}

func sizeOf(class int) int { return (steps + class%steps) << (class/steps - 1) }

// Take gives a buffer of this length, and of under twice the capacity. Its contents are undefined.
func Take(size int) []byte {
	if size < smallest {
		return make([]byte, size, size+size/steps)
	}
	least := classOf(size-1) + 1
	for class := least; class < least+steps-1; class++ {
		if buffer, found := pools[class].Get().(*[]byte); found {
			return (*buffer)[:size]
		}
	}
	return make([]byte, size, sizeOf(least))
}

// Give takes buffers that nothing refers to any more.
func Give(buffers ...[]byte) {
	for _, buffer := range buffers {
		if cap(buffer) >= smallest {
			pools[classOf(cap(buffer))].Put(&buffer)
		}
	}
}

// Resize gives a buffer of this length: the same one if that is enough, or else another in exchange for it.
func Resize(buffer []byte, size int) []byte {
	if size <= cap(buffer) {
		return buffer[:size]
	}
	Give(buffer)
	return Take(size)
}
