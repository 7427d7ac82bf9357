package files

import (
	"cmp"
	"slices"

	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

// Sorted gives each file once, in the order of their names, with changes_2 before changes_10.
func Sorted(files []source.File) []source.File {
	slices.SortStableFunc(files, func(a, b source.File) int {
		return cmp.Or(input.CompareNames(a.Name(), b.Name()), cmp.Compare(a.Generation, b.Generation))
	})
	return slices.CompactFunc(files, func(a, b source.File) bool { return a.ID() == b.ID() })
}
