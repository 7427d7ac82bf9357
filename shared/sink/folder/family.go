package folder

import (
	"maps"
	"slices"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
)

// family is the staged files that share a name: all of a run's, or those of one value of to.split_by.
type family struct {
	value string
	files []sink.Piece
}

// familiesOf gives a run's files. With no rows there is still one file, unless a value would have to name it.
func familiesOf(m sink.Manifest, isSplit bool) ([]family, error) {
	staged := m.Filled()
	if len(staged) == 0 && !isSplit {
		staged = m.Staged[:1]
	}
	byValue := map[string][]sink.Piece{}
	for _, shard := range staged {
		if !isSplit {
			shard.Pieces = []sink.Piece{{Rows: shard.Rows, Object: shard.Object}}
		}
		for _, piece := range shard.Pieces {
			byValue[piece.Name] = append(byValue[piece.Name], piece)
		}
	}
	if len(byValue) > maxValues {
		return nil, errTooManyValues
	}
	var families []family
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		families = append(families, family{value: value, files: byValue[value]})
	}
	return families, nil
}

// placed is a staged file and where it goes.
type placed struct {
	sink.Piece
	uri string
}

// place names a run's files. The value a-00001 could take the name of the second file of the value a.
func (n names) place(families []family, run string, number int) (files []placed, err error) {
	owners := map[string]string{}
	for _, f := range families {
		naming := n.of(run, number).forValue(n.splitBy, f.value)
		for i, file := range f.files {
			uri := naming.file(i, len(f.files))
			if other, isTaken := owners[uri]; isTaken {
				const format = "to.split_by: the values %s and %s would both be written to %s; set to.single_file"
				return nil, failure.New(format, scalar.Quote(other), scalar.Quote(f.value), uri)
			}
			owners[uri] = f.value
			files = append(files, placed{Piece: file, uri: uri})
		}
	}
	return files, nil
}
