package format

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/charset"
	"github.com/bqsluice/sluice/shared/format/counts"
	"github.com/bqsluice/sluice/shared/format/delimited"
	"github.com/bqsluice/sluice/shared/format/fixed"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/jsonrows"
	"github.com/bqsluice/sluice/shared/format/sheet"
	"github.com/bqsluice/sluice/shared/format/unpack"
	"github.com/bqsluice/sluice/shared/format/xmlrows"
)

func sheetSource(file input.File, name string) unpack.Source {
	return unpack.Source{
		File:   file,
		Stream: func(ctx context.Context) (io.ReadCloser, error) { return sheet.Open(ctx, file, name) },
	}
}

// framed gives a source that leaves out the footer and the trailer. Fixed-width text of one byte for each character
// is not decoded, so that its places stay those of the file.
func framed(source unpack.Source, format string, options input.Options) (unpack.Source, error) {
	source.Footer = options.SkipFooter
	if options.Trailer != "" {
		source.Footer++
	}
	if format != fixed.Format {
		return source, nil
	}
	source.RecordLength = options.RecordLength
	if page := charset.PageOf(source.Encoding); page != nil {
		source.Page, source.Encoding = page, ""
	}
	if source.Encoding != "" && source.RecordLength > 0 {
		const reason = "from.record_length counts bytes, so it needs UTF-8 or an encoding of one byte a character"
		return source, &rows.Unreadable{File: source.File.Name, Reason: reason}
	}
	return source, nil
}

func detect(window *unpack.Window, name, format string, options input.Options) (*input.Text, error) {
	switch format {
	case jsonrows.Format:
		return jsonrows.Detect(window, options)
	case fixed.Format:
		return fixed.Detect(window, options)
	case xmlrows.Format:
		return xmlrows.Detect(window, options)
	}
	tabs := extension(name) == "tsv" || extension(name) == "tab"
	return delimited.Detect(window, format, tabs, options)
}

// text finds a text's layout, and reads its first rows for their evidence.
func (p *probe) text(source unpack.Source, sheetName string) (err error) {
	encoding := source.Encoding
	source, err = framed(source, p.layout.Format, p.options)
	if err != nil {
		return err
	}
	window, err := source.Open(p.ctx, 0, sampleSize)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, window.Close()) }()
	if err := window.Fill(sampleSize); err != nil {
		return err
	}
	window.SkipMark()
	file, layout := source.File, &p.layout
	if layout.Format == "" {
		layout.Format = textFormatOf(file.Name, window.Bytes(), p.options)
	}
	layout.Text, err = detect(window, file.Name, layout.Format, p.options)
	if err != nil {
		return err
	}
	text := layout.Text
	text.Encoding, text.Sheet, text.Start, text.Lines = encoding, sheetName, window.Offset, window.Lines
	text.PassedOver += window.PassedOver()
	isOneValue := layout.Format == xmlrows.Format || text.JSON != "" && text.JSON != jsonrows.Lines
	if !source.Direct() || p.zipped || isOneValue {
		p.sliceSize = unsplit
	}
	layout.Slices = input.Split(min(text.Start, file.Size), file.Size, p.sliceSize)

	window.End = max(window.End, window.Offset+1)
	reader, err := newTextReader(window, input.Request{File: file, Options: p.options, Layout: *layout})
	for err == nil {
		_, err = reader.Next()
	}
	if reader == nil || !rows.AtEnd(err) {
		return err
	}
	p.seen = reader.rows.Evidence()
	return nil
}

// textReader reads one slice of text, or a sheet.
type textReader struct {
	window *unpack.Window
	table  *cells.Table
	rows   interface {
		Next() (rows.Batch, error)
		Evidence() infer.Evidence
	}
	file  input.File
	begin int64
	// trailer is what the last line must match, if this slice comes to it, and stated the count in that line.
	trailer string
	stated  *input.Stated
}

func openText(ctx context.Context, source unpack.Source, request input.Request) (input.Reader, error) {
	text, slice := request.Layout.Text, request.Slice
	source, err := framed(source, request.Layout.Format, request.Options)
	if err != nil {
		return nil, err
	}
	from, end := slice.Begin, slice.End
	if end >= request.File.Size {
		end = unsplit
	}
	guess := !slice.Exact && slice.Begin > text.Start
	if guess && request.Layout.Format == fixed.Format {
		from--
	} else if guess {
		from -= delimited.Reach(text)
	}
	window, err := source.Open(ctx, max(from, text.Start), end)
	if err != nil {
		return nil, err
	}
	switch {
	case !guess:
	case text.JSON != "":
		err = window.SkipLines(1, false)
	case request.Layout.Format == fixed.Format:
		err = fixed.Resume(window, text, request.Options.RecordLength)
	default:
		err = delimited.Resume(window, request.Layout.Format, text, slice.Begin)
	}
	var reader *textReader
	if err == nil {
		reader, err = newTextReader(window, request)
	}
	if err != nil {
		return nil, errors.Join(err, window.Close())
	}
	window.Lines, reader.begin = 0, window.Position()
	if slice.Begin == 0 {
		window.Lines, reader.begin = text.Lines, 0
	}
	// A slice that starts inside the trailer has not seen all of it.
	if slice.Begin == 0 || reader.begin < request.File.Size {
		reader.trailer = request.Options.Trailer
	}
	return reader, nil
}

func newTextReader(window *unpack.Window, request input.Request) (*textReader, error) {
	table, err := cells.NewTable(&request)
	if err != nil {
		return nil, err
	}
	r := &textReader{window: window, table: table, file: request.File}
	switch request.Layout.Format {
	case jsonrows.Format:
		r.rows = jsonrows.NewReader(window, table, &request)
	case xmlrows.Format:
		r.rows = xmlrows.NewReader(window, table, &request)
	case fixed.Format:
		r.rows = fixed.NewReader(window, table, &request)
	default:
		r.rows = delimited.NewReader(window, table, &request)
	}
	return r, nil
}

func (r *textReader) Next() (rows.Batch, error) {
	for {
		batch, err := r.rows.Next()
		if rows.AtEnd(err) {
			err = cmp.Or(r.readTrailer(), err)
		}
		if err != nil || batch.Record != nil {
			return batch, err
		}
	}
}

func (r *textReader) readTrailer() (err error) {
	if w := r.window; r.trailer != "" && w.Ended && len(w.Bytes()) == 0 {
		r.stated, err = counts.Trailer(r.file.Name, w.LastLine(), r.trailer)
	}
	return err
}

func (r *textReader) Summary() input.Summary {
	return input.Summary{
		Begin:    r.begin,
		End:      r.window.Position(),
		Lines:    r.window.Lines,
		Evidence: r.rows.Evidence(),
		Stale:    r.table.Stale,
		Stated:   r.stated,
	}
}

func (r *textReader) Close() error { return r.window.Close() }
