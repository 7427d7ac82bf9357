package spare

import (
	"math/rand/v2"
	"testing"
)

func TestBuffersThatAreHeldNeverOverlapOrWasteHalf(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	held := make([][]byte, 8)
	for range 2000 {
		owner, size := random.IntN(len(held)), 1+random.IntN(1<<(10+random.IntN(11)))
		if old := held[owner]; old != nil && (old[0] != byte(owner) || old[len(old)-1] != byte(owner)) {
			t.Fatalf("another owner wrote into the buffer of %d", owner)
		}
		Give(held[owner])
		buffer := Take(size)
		if len(buffer) != size || cap(buffer) > 2*size {
			t.Fatalf("asked for %d bytes, and got %d of %d", size, len(buffer), cap(buffer))
		}
		buffer[0], buffer[size-1] = byte(owner), byte(owner)
		held[owner] = buffer
	}
}

func TestEachSizeHasTheClassJustBelowIt(t *testing.T) {
	for size := smallest - 1; size < 1<<30; size += size/7 + 1 {
		if class := classOf(size); sizeOf(class) > size || sizeOf(class+1) <= size {
			t.Fatalf("%d is in the class from %d to %d", size, sizeOf(class), sizeOf(class+1))
		}
	}
}
