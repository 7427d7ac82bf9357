package pipe

import (
	"slices"

	"github.com/bqsluice/sluice/shared/format/input"
)

// miscounted compares the rows that were read with those that trailers and control files state. It gives the first
// difference, and the input that has it.
func (f findings) miscounted() (place int, err error) {
	controlled := map[input.Stated]int64{}
	for _, parts := range f.byFile() {
		var sinceTrailer int64
		for _, part := range parts {
			if control := part.Controlled; control != nil {
				controlled[*control] += part.Read
			}
			sinceTrailer += part.Read
			if trailer := part.Stated; trailer != nil {
				if err := trailer.Check(sinceTrailer); err != nil {
					return part.Input, err
				}
				sinceTrailer = 0
			}
		}
	}
	for _, part := range f.parts {
		if control := part.Controlled; control != nil && !f.isLeft(part) {
			if err := control.Check(controlled[*control]); err != nil {
				return part.Input, err
			}
		}
	}
	return 0, nil
}

// settleCounts sends the files whose rows are miscounted out of a batch, and fails any other run.
func (t *trial) settleCounts() error {
	if slices.ContainsFunc(t.taken(), isStale) {
		return nil // Its rows are counted once it has been read again.
	}
	for {
		place, err := t.miscounted()
		if err == nil || t.Sharing == AsOne {
			return err
		}
		t.leave(place)
	}
}

func isStale(part finding) bool { return part.Stale }
