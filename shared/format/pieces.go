package format

import (
	"io"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/format/parquet"
)

// Joins reports whether a file with these options can be written in pieces, each by a writer of its own.
func Joins(options output.Options) bool {
	// A trailer counts all the rows, and an encoding may start with a mark.
	return options.Format != "xlsx" && options.Trailer == "" && options.Encoding == ""
}

// Piece writes some consecutive rows of a file. The file is its pieces' bytes in order, and then those of End.
type Piece struct {
	rows.Writer
	index *parquet.Index
}

// NewPiece starts on the piece with this number, from 0. Only with options that Joins may there be several.
func NewPiece(out io.Writer, columns schema.Schema, options output.Options, number int) (*Piece, error) {
	options.InPieces, options.Continues = true, number > 0
	options.NoHeader = options.NoHeader || options.Continues
	writer, err := NewWriter(out, columns, options)
	return &Piece{Writer: writer}, err
}

// Close keeps only what End needs.
func (p *Piece) Close() error {
	err := p.Writer.Close()
	if writer, isParquet := p.Writer.(*parquet.Writer); isParquet {
		p.index = new(writer.Index())
	}
	p.Writer = nil
	return err
}

// End writes what follows the last piece of a file.
func End(out io.Writer, pieces []*Piece) error {
	var indexes []parquet.Index
	for _, piece := range pieces {
		if piece.index != nil {
			indexes = append(indexes, *piece.index)
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	return parquet.WriteFooter(out, indexes...)
}
