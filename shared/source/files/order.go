package files

import (
	"cmp"
	"slices"

	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

// Sort puts files in the order of their names, with changes_2 before changes_10.
func Sort(files []source.File) {
	slices.SortStableFunc(files, func(a, b source.File) int {
		return cmp.Or(input.CompareNames(a.Name(), b.Name()), cmp.Compare(a.Generation, b.Generation))
	})
}
