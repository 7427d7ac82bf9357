package rows

import "unsafe"

// Slack is how far past a text's end Overcopy and CopyText may read and write.
const Slack = 64

// Pointer is where a slice starts, even if it is empty.
func Pointer[T any](values []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

// Overcopy copies size bytes, and up to Slack more. Copying whole blocks, and letting the next text
// overwrite the excess, avoids the branches on length that make short copies slow. It calls nothing, so
// the loop around it keeps its registers.
func Overcopy(dst, src unsafe.Pointer, size int) {
	*(*[16]byte)(dst) = *(*[16]byte)(src)
	for at := 16; at < size; at += 32 {
		to, from := (*[2][16]byte)(unsafe.Add(dst, at)), (*[2][16]byte)(unsafe.Add(src, at))
		to[0] = from[0]
		to[1] = from[1]
	}
}

// CopyText is Overcopy for texts that are longer and more varied, where a branch on the length would often be
// mispredicted.
func CopyText(dst, src unsafe.Pointer, size int) {
	to, from := (*[4][16]byte)(dst), (*[4][16]byte)(src)
	to[0] = from[0]
	to[1] = from[1]
	to[2] = from[2]
	to[3] = from[3]
	if size > Slack {
		copy(unsafe.Slice((*byte)(dst), size), unsafe.Slice((*byte)(src), size))
	}
}
