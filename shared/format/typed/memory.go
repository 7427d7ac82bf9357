package typed

import "github.com/bqsluice/sluice/shared/format/input"

// Holding is the memory that one part of a decoder has, as last told to Hold.
type Holding int

// Hold notes that a part of the decoder has, or is about to take, so many bytes. It refuses the file if all the
// parts together would be past the reader's allowance.
func (f *Fetcher) Hold(part *Holding, size int) {
	f.held += size - int(*part)
	*part = Holding(size)
	if most := input.Allowance(); size < 0 || f.held+int(f.file.Held) > most {
		Refuse("reading the file would take over %d MiB of memory: write it with smaller row groups, blocks or rows, "+
			"select fewer columns, %s", most>>20, input.MoreMemory)
	}
}

// Spares reports whether a part could have so many bytes, and leave half the allowance to the others.
func (f *Fetcher) Spares(part Holding, size int) bool {
	return size <= int(part) || f.held+int(f.file.Held)+size-int(part) <= input.Allowance()/2
}

// open starts a decoder, and holds the memory that its columns take whatever their values.
func (f *Fetcher) open(format Format) Decoder {
	const bytesEach = 8 << 10
	decoder := format.Open(f)
	f.Hold(&f.columns, bytesEach*(&Shape{Members: decoder.Columns()}).leaves())
	return decoder
}

// MaxBytes is the most that one block, or one column of a batch, may hold.
func MaxBytes() int { return input.Allowance() / 2 }

// MaxValues is the most values that one column of a batch may have.
func MaxValues() int { return input.Allowance() / 32 }

// CheckSize refuses a batch of one column past the limits, which also keep a few false bytes from claiming all memory.
func CheckSize(values, bytes int) {
	if uint(values) > input.LeastAllowance/32 || uint(bytes) > input.LeastAllowance/2 {
		checkAllowance(values, bytes)
	}
}

func checkAllowance(values, bytes int) {
	if uint(values) > uint(MaxValues()) || uint(bytes) > uint(MaxBytes()) {
		Refuse("a page or a few rows hold over %d MiB or %d values in one column, unless the file is corrupt: "+
			"write smaller ones, %s", MaxBytes()>>20, MaxValues(), input.MoreMemory)
	}
}
