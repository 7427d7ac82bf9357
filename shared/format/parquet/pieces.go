package parquet

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Index is what a file's footer needs of a piece of it. Its offsets count from the piece's start.
type Index struct {
	footer format.FileMetaData
	size   int64
}

// Index is whole once the writer of a piece is closed.
func (w *Writer) Index() Index { return Index{w.footer, w.offset} }

// WriteFooter ends a file that is made of these pieces, in this order. It uses them up.
func WriteFooter(out io.Writer, pieces ...Index) error {
	whole := pieces[0].footer
	whole.RowGroups, whole.NumRows = []format.RowGroup{}, 0
	var start int64
	for _, piece := range pieces {
		for _, group := range piece.footer.RowGroups {
			group.Ordinal = int16(len(whole.RowGroups))
			whole.RowGroups = append(whole.RowGroups, moved(group, start))
			whole.NumRows += group.NumRows
		}
		start += piece.size
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &whole)
	if err != nil {
		return fmt.Errorf("encode the Parquet footer: %w", err)
	}
	_, err = out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return err
}

func moved(group format.RowGroup, by int64) format.RowGroup {
	group.FileOffset += by
	for i := range group.Columns {
		meta := &group.Columns[i].MetaData
		if slices.Contains(meta.Encoding, format.RLEDictionary) {
			meta.DictionaryPageOffset += by
		}
		meta.DataPageOffset += by
	}
	return group
}
