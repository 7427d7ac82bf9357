package sheet

import (
	"encoding/xml"
	"io"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// Limits on a part that is decoded whole. Excel allows 65,490 cell formats.
const (
	maxDepth  = 100
	maxListed = 200_000
)

var errOverfull = &rows.Unreadable{
	Reason: "the workbook has more styles or sheets than a spreadsheet allows; save the sheet as CSV",
}

// bounded gives the tokens of a part, unless decoding them would take far more memory than the part has bytes.
type bounded struct {
	decoder *xml.Decoder
	// source allows each token so many bytes.
	source        *io.LimitedReader
	depth, listed int
}

func newBounded(part io.Reader) *bounded {
	source := &io.LimitedReader{R: part}
	return &bounded{decoder: xml.NewDecoder(source), source: source}
}

func (b *bounded) Token() (xml.Token, error) {
	b.source.N = maxText
	token, err := b.decoder.RawToken()
	switch token := token.(type) {
	case xml.StartElement:
		b.depth++
		if slices.Contains([]string{"xf", "numFmt", "sheet", "Relationship"}, token.Name.Local) {
			b.listed++
		}
	case xml.EndElement:
		b.depth--
	}
	if b.depth > maxDepth || b.listed > maxListed || b.source.N == 0 {
		return nil, errOverfull
	}
	return token, err
}
