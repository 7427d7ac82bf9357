package files

import (
	"context"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/fixed"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/pgp"
	"github.com/bqsluice/sluice/shared/source"
)

// Reader cuts files into slices, and reads them.
type Reader struct {
	Store   *blob.Store
	Options input.Options
	// PGP is set if the files are encrypted or signed.
	PGP *pgp.Decrypter
	// Masked names the columns that every header must have.
	Masked []string
}

// OptionsOf gives the options for reading a pipeline's files.
func OptionsOf(p config.Pipeline) input.Options {
	from := p.From.Files
	options := input.Options{
		Format:        from.Format,
		Delimiter:     from.Delimiter,
		Quote:         from.Quote,
		Escape:        from.Escape,
		NoHeader:      from.Header.Absent || len(from.Header.Names) > 0,
		HasHeader:     from.Header.Present,
		Names:         from.Header.Names,
		HeaderRows:    from.HeaderRows,
		PadRows:       from.PadRows,
		SkipRows:      from.SkipRows,
		Encoding:      from.Encoding,
		Nulls:         from.Nulls,
		KeepEmptyRows: from.KeepEmptyRows,
		Sheet:         from.Sheet,
		Members:       from.Members,
		Records:       from.Records,
		Envelope:      from.Envelope,
		Epochs:        from.Epochs,
		RecordLength:  from.RecordLength,
		Trailer:       from.Trailer,
		Omissions:     len(p.To.Keys) > 0,
		Locale:        source.LocaleOf(p),
	}
	for _, field := range from.Fields {
		first, last := field.Places()
		options.Fields = append(
			options.Fields,
			input.Field{Name: field.Name, From: first, To: last, Scale: field.Scale},
		)
	}
	if len(from.Fields) > 0 {
		options.Format = fixed.Format
	}
	if from.Control != nil {
		options.Control = &input.Control{Name: from.Control.Name, Rows: from.Control.Rows}
	}
	if from.SkipFooter != nil {
		options.SkipFooter = *from.SkipFooter
		options.NoFooter = *from.SkipFooter == 0
	}
	if from.Format == "hive_text" && len(options.Names) == 0 {
		for _, declared := range p.To.Schema {
			options.Names = append(options.Names, declared.Name)
		}
	}
	return options
}

func (r Reader) optionsFor(file source.File) input.Options {
	options := r.Options
	switch {
	case file.Body == "json":
		return input.Options{
			Format:    file.Body,
			Records:   options.Records,
			Envelope:  options.Envelope,
			Epochs:    options.Epochs,
			Omissions: options.Omissions,
			Locale:    options.Locale,
		}
	case file.Body != "":
		options.Format = file.Body
	}
	// Hive keeps a table's partition columns out of its files.
	isKey := func(name string) bool {
		return slices.ContainsFunc(file.Keys, func(k source.FolderKey) bool { return strings.EqualFold(k.Name, name) })
	}
	options.Names = slices.DeleteFunc(slices.Clone(options.Names), isKey)
	return options
}

// Open reads a slice.
func (r Reader) Open(ctx context.Context, request source.Request) (input.Reader, error) {
	file := request.Input.File
	return format.Open(ctx, input.Request{
		File:    r.content(file, *request.Input.Layout),
		Options: r.optionsFor(file),
		Layout:  *request.Input.Layout,
		Slice:   request.Part.Slice,
		Reading: request.Reading,
		OnBad:   request.OnBad,
		Held:    request.Held,
	})
}

// probed is what a look at one file showed.
type probed struct {
	layout input.Layout
	sample infer.Evidence
	err    error
}

// Probe looks at each file and cuts it into slices.
func (r Reader) Probe(ctx context.Context, files []source.File, how source.Planning) (source.Plan, error) {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	sliceSize := max(how.PartSize, total/(source.MaxShards/2))
	if how.InOrder {
		sliceSize = source.Whole
	}
	var plan source.Plan
	for group := range slices.Chunk(files, probesAtOnce(total, len(files))) {
		samples := []infer.Evidence{plan.Sample}
		for i, result := range r.probeEach(ctx, group, sliceSize) {
			if result.err != nil {
				return source.Plan{}, result.err
			}
			addFile(&plan, group[i], result.layout)
			samples = append(samples, result.sample)
		}
		plan.Sample = infer.Join(samples...)
	}
	return plan, nil
}

func (r Reader) probeEach(ctx context.Context, files []source.File, sliceSize int64) []probed {
	results := make([]probed, len(files))
	_ = blob.Each(ctx, files, func(ctx context.Context, i int, file source.File) error {
		layout, sample, err := r.probeContent(ctx, file, sliceSize)
		results[i] = probed{layout, sample, err}
		return nil // Each error is kept in its file's place.
	})
	return results
}

func addFile(plan *source.Plan, file source.File, layout input.Layout) {
	bytes := file.Size / int64(len(layout.Slices))
	for _, slice := range layout.Slices {
		part := source.Part{Input: len(plan.Inputs), Slice: slice, Bytes: bytes}
		if len(layout.Members) > 0 {
			part.Controlled = layout.Members[slice.Begin].Stated
		}
		plan.Parts = append(plan.Parts, part)
	}
	plan.Inputs = append(plan.Inputs, source.Input{File: file, Layout: &layout})
}

// probesAtOnce is few for large files, since a probe may hold a sample of megabytes.
func probesAtOnce(total int64, files int) int {
	const small = 256 << 10
	if total <= small*int64(files) {
		return 16
	}
	return 4
}
