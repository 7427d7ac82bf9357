package files

import (
	"bytes"
	"context"
	"errors"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

// AreLines reports whether messages that are JSON objects can be read together as JSON Lines.
func AreLines(options input.Options) bool {
	return areJSON(options) && options.Records+options.Trailer == "" && options.SkipRows+options.SkipFooter == 0
}

// areJSON reports whether messages are read as JSON, which they are unless the settings speak of something else.
func areJSON(options input.Options) bool {
	isDelimited := options.Delimiter != "" || options.NoHeader || options.HasHeader
	return options.Format == "json" || options.Format == "jsonl" || (options.Format == "" && !isDelimited)
}

func (r Reader) forFile(file source.File) Reader {
	if len(file.Messages) > 0 && r.Options.Format == "" && areJSON(r.Options) {
		r.Options.Format = "json"
	}
	return r
}

// plain has a file of messages read by the pipeline's settings, as a dropped file is.
func plain(file source.File) source.File {
	if len(file.Messages) > 0 {
		file.Body = ""
	}
	return file
}

// lookAtMessage makes one bad row of a message that cannot be read to its end, so that none of its rows land.
func (s Source) lookAtMessage(ctx context.Context, file source.File, reading infer.Reading) (source.Plan, error) {
	body, err := file.Content(ctx, s.Store)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return source.Plan{}, err
	}
	plan, err := s.probeOne(ctx, file, source.Planning{InOrder: true})
	for _, part := range plan.Parts {
		if err == nil {
			err = s.rehearse(ctx, source.Request{Input: plan.Inputs[part.Input], Part: part, Reading: reading})
		}
	}
	if unreadable, isUnreadable := errors.AsType[*rows.Unreadable](err); isUnreadable {
		return plan, &rows.Bad{Line: unreadable.Line, Reason: unreadable.Reason, Raw: string(body)}
	}
	return plan, err
}

func (s Source) rehearse(ctx context.Context, request source.Request) error {
	request.OnBad = func(*rows.Bad) error { return nil }
	reader, err := s.Open(ctx, request)
	if err != nil {
		return err
	}
	return rows.Drain(reader, func(rows.Batch) error { return nil })
}
