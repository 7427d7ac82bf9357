package files

import (
	"context"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/counts"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/pgp"
	"github.com/bqsluice/sluice/shared/source"
)

// ReaderOf gives the reader of a pipeline's files.
func ReaderOf(store *blob.Store, p config.Pipeline) Reader {
	return Reader{
		Store:   store,
		Options: OptionsOf(p),
		PGP:     pgp.NewDecrypter(p.From.PGP),
		Masked:  maskedHeaders(p.Columns),
	}
}

// content gives a probed file as a format's reader takes it.
func (r Reader) content(file source.File, layout input.Layout) input.File {
	if r.PGP == nil {
		return file.Bytes(r.Store)
	}
	return r.PGP.Content(file.Bytes(r.Store), layout.Decrypted)
}

// probeContent parses nothing of an encrypted file until all of it has proved genuine.
func (r Reader) probeContent(ctx context.Context, file source.File, size int64) (input.Layout, infer.Evidence, error) {
	var verified input.Layout
	var err error
	if r.PGP != nil {
		verified.Decrypted, err = r.PGP.Verify(ctx, file.Bytes(r.Store))
	}
	if err != nil {
		return verified, infer.Evidence{}, err
	}
	layout, sample, err := format.Probe(ctx, r.content(file, verified), r.optionsFor(file), size)
	layout.Decrypted = verified.Decrypted
	if err == nil {
		err = checkHeaders(file.Name(), layout, r.Masked)
	}
	return layout, sample, err
}

// readControl decrypts a control file only if its name says so. It has no rows, and partners often send it plain.
func (r Reader) readControl(ctx context.Context, control *counts.Control, file source.File) error {
	content := file.Bytes(r.Store)
	if _, ending := config.CutPGPEnding(file.Name()); r.PGP != nil && ending != "" {
		size, err := r.PGP.Verify(ctx, content)
		if err != nil {
			return err
		}
		content = r.PGP.Content(content, size)
	}
	return control.Read(ctx, content, r.Options)
}
