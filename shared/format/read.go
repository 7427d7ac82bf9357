// Package format opens files of every format for reading and writing.
package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/avro"
	"github.com/bqsluice/sluice/shared/format/counts"
	"github.com/bqsluice/sluice/shared/format/delimited"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/orc"
	"github.com/bqsluice/sluice/shared/format/parquet"
	"github.com/bqsluice/sluice/shared/format/typed"
	"github.com/bqsluice/sluice/shared/format/unpack"
	"github.com/bqsluice/sluice/shared/format/xmlrows"
)

const (
	// sampleSize is how much of a text its first guess is made from.
	sampleSize = 256 << 10
	// unsplit is a slice size that no file reaches.
	unsplit   = math.MaxInt64 / 4
	zipFormat = "zip"
	tarFormat = "tar"
)

// Probe looks at a file once: its format, its dialect, slices of about sliceSize bytes, and the
// evidence of a sample. An empty file has one slice and no columns.
func Probe(
	ctx context.Context,
	file input.File,
	options input.Options,
	sliceSize int64,
) (input.Layout, infer.Evidence, error) {
	p := probe{ctx: ctx, options: options, sliceSize: sliceSize}
	if file.Sequential {
		p.sliceSize = unsplit
	}
	err := p.file(file)
	if err == nil && options.Control != nil && (len(p.layout.Members) == 0 || p.layout.Members[0].Stated == nil) {
		err = counts.Missing(file.Name, options.Control)
	}
	return p.layout, p.seen, named(file.Name, err)
}

// Open reads one slice of a probed file.
func Open(ctx context.Context, request input.Request) (input.Reader, error) {
	if request.OnBad == nil {
		request.OnBad = rows.Stop
	}
	reader, err := open(ctx, request, false)
	if err != nil {
		return nil, named(request.File.Name, err)
	}
	return whole{Reader: reader, name: request.File.Name, slice: request.Slice, starts: starts(request)}, nil
}

// starts names the file whose start a request reads, if it does: the request's own, or one in an archive.
func starts(request input.Request) string {
	if len(request.Layout.Members) == 0 && request.Slice.Begin != request.Layout.Slices[0].Begin {
		return ""
	}
	name, _ := request.Layout.Locate(request.File.Name, request.Slice)
	return name
}

// whole is a reader that ends only at the end of its slice.
type whole struct {
	input.Reader
	name   string
	slice  input.Slice
	starts string
}

func (w whole) Summary() input.Summary {
	summary := w.Reader.Summary()
	if w.starts != "" {
		summary.Evidence = summary.Evidence.From(w.starts)
	}
	return summary
}

func (w whole) Next() (rows.Batch, error) {
	batch, err := w.Reader.Next()
	if rows.AtEnd(err) && !w.Summary().Reaches(w.slice) {
		err = fmt.Errorf("read %s: the reading stopped before the end", w.name)
	}
	return batch, err
}

// named gives the file's name to a *rows.Unreadable that lacks one.
func named(name string, err error) error {
	if _, ok := errors.AsType[*rows.Unreadable](err); ok {
		return unpack.Blame(name, err)
	}
	return err
}

func typedFormat(name string) (typed.Format, bool) {
	switch name {
	case "parquet":
		return parquet.Format(), true
	case "avro":
		return avro.Format(), true
	case "orc":
		return orc.Format(), true
	}
	return typed.Format{}, false
}

// needsSeeking reports whether a format is not read from start to end.
func needsSeeking(format string) bool {
	_, isTyped := typedFormat(format)
	return isTyped || format == zipFormat || format == delimited.XLSX
}

// probe is a look at one file.
type probe struct {
	ctx       context.Context
	options   input.Options
	sliceSize int64
	// zipped says that the file is in an archive, so that it is read whole and from its start.
	zipped bool

	layout input.Layout
	seen   infer.Evidence
}

func (p *probe) file(file input.File) error {
	// A little more than the sample, for the row that straddles its end.
	head, err := unpack.Source{File: file}.Head(p.ctx, sampleSize+sampleSize/4)
	if err != nil {
		return err
	}
	source := unpack.Source{File: unpack.WithHead(file, head), Compression: unpack.Compression(head)}
	if p.layout.Compression = source.Compression; source.Compression != "" {
		if head, err = source.Head(p.ctx, 1<<10); err != nil {
			return err
		}
	}
	if p.layout.Format, err = formatOf(file.Name, head, p.options); err != nil {
		return err
	}
	if p.layout.Format == tarFormat {
		return p.tar(source)
	}
	if !needsSeeking(p.layout.Format) {
		if source.Encoding, err = unpack.Encoding(
			head,
			cmp.Or(p.options.Encoding, xmlrows.Encoding(head)),
		); err != nil {
			return err
		}
		return p.text(source, "")
	}
	if file = source.File; p.zipped || file.Sequential || source.Compression != "" {
		p.sliceSize = unsplit
		if file, err = source.InMemory(p.ctx); err != nil {
			return err
		}
	}
	if format, isTyped := typedFormat(p.layout.Format); isTyped {
		if err := checkSettings(p.layout.Format, p.options); err != nil {
			return err
		}
		p.layout, p.seen, err = format.Probe(p.ctx, file, p.sliceSize)
		p.layout.Compression = source.Compression
		return err
	}
	return p.zip(file)
}

func open(ctx context.Context, request input.Request, zipped bool) (_ input.Reader, err error) {
	layout := request.Layout
	source := unpack.Source{File: request.File, Compression: layout.Compression}
	if needsSeeking(layout.Format) && (zipped || request.File.Sequential || layout.Compression != "") {
		if request.File, err = source.InMemory(ctx); err != nil {
			return nil, err
		}
	}
	switch format, isTyped := typedFormat(layout.Format); {
	case isTyped:
		return format.Read(ctx, request)
	case len(layout.Members) > 0:
		return openMember(ctx, request)
	case layout.Text == nil:
		return nil, fmt.Errorf("%s: the format %q is unknown to this version", request.File.Name, layout.Format)
	case layout.Format == delimited.XLSX:
		source = sheetSource(request.File, layout.Text.Sheet)
	}
	source.Encoding = layout.Text.Encoding
	source.Ahead = request.File.Size > sampleSize && (zipped || source.Compression != "" || source.Stream != nil)
	return openText(ctx, source, request)
}
