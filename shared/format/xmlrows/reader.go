package xmlrows

import (
	"encoding/xml"
	"io"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

const chunk = 256 << 10

// Reader reads the rows in a window.
type Reader struct {
	window  *unpack.Window
	relay   *cells.Relay
	tokens  *tokens
	finder  finder
	row     row
	speller speller

	covered int // bytes of the window that the relay's rows came from
	ended   bool
}

// NewReader reads from the start of a document.
func NewReader(window *unpack.Window, table *cells.Table, request *input.Request) *Reader {
	r := &Reader{window: window, relay: table.NewLooseRelay(&request.Reading.Row), tokens: newTokens(window)}
	r.finder = newFinder(r.tokens, request.Options.Records)
	r.speller = speller{row: &r.row, nulls: request.Options.Nulls, root: &guide{plan: &request.Reading.Row}}
	return r
}

// Evidence covers every row so far.
func (r *Reader) Evidence() infer.Evidence { return r.relay.Evidence() }

// Next gives the next batch, with no Record if the table is stale.
func (r *Reader) Next() (rows.Batch, error) {
	w := r.window
	if !r.relay.Pending() {
		w.Lines += scan.CountLines(w.Bytes()[:r.covered], true)
		w.Advance(r.covered)
		r.covered = 0
		if r.ended || w.Offset >= w.End {
			return rows.Batch{}, io.EOF
		}
		if err := r.relayChunk(); err != nil {
			return rows.Batch{}, err
		}
	}
	return r.relay.Batch(cells.Text{Data: w.Bytes(), Lines: w.Lines, LoneReturns: true})
}

// relayChunk spells the rows that start in the window's first bytes.
func (r *Reader) relayChunk() error {
	// A CRLF must not be parted, or it would count as two lines.
	for !r.ended && (r.tokens.place() < chunk || r.window.Bytes()[r.tokens.place()-1] == '\r') {
		begin := r.tokens.place()
		token, err := r.tokens.next()
		r.ended = rows.AtEnd(err)
		switch {
		case r.ended:
			err = r.finder.finish()
		case err == nil:
			err = r.take(token, begin)
		}
		if err != nil {
			return err
		}
	}
	r.covered = r.tokens.place()
	return r.window.Check(r.covered)
}

// take deals with a token outside the rows, which may start one.
func (r *Reader) take(token xml.Token, begin int) error {
	isRow, err := r.finder.take(token)
	if err != nil || !isRow {
		return err
	}
	if err := r.row.read(r.tokens, token.(xml.StartElement)); err != nil {
		return err
	}
	r.finder.noteRow(&r.row)
	r.relay.Add(r.speller.spell(), begin, r.tokens.place())
	return nil
}
