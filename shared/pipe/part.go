package pipe

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/stage"
)

// partRun takes one part from the source through the stages to the writer, and applies the policy for bad rows.
type partRun struct {
	shard  *attempt
	number int
	input  source.Input
	policy string

	// name is that of the file, or of the archive's member, that the reader has.
	name   string
	reader input.Reader
	result PartResult
	// unreadable counts the bad rows that the reader found.
	unreadable int64
}

func readPart(ctx context.Context, a *attempt, number int, part source.Part) (PartResult, error) {
	r := &partRun{
		shard:  a,
		number: number,
		input:  a.task.Inputs[part.Input],
		policy: cmp.Or(a.Errors.Policy, config.PolicyStop),
		result: PartResult{LinesBefore: a.round.LinesBefore[number], Left: a.round.Left[part.Input] != ""},
	}
	if r.result.Left || a.reachedLimit() {
		return r.result, nil
	}
	if begin, isKnown := a.round.Begins[number]; isKnown {
		part.Slice.Begin = begin
		part.Slice.Exact = true
	}
	var err error
	if looker, canLook := a.Source.(source.Looker); canLook && r.input.Layout == nil {
		err = r.runWhole(ctx, looker)
	} else {
		err = r.run(ctx, part)
	}
	err = a.discreet(err)
	if a.isFinal(err) {
		r.result.Fault = asUnreadable(err)
		err = nil
	}
	if r.result.Stale || r.result.Fault != nil {
		a.marker.Void = true
	}
	r.result.Lacks = lacks(a.round.Reading, r.result.Evidence)
	return r.result, err
}

func (r *partRun) run(ctx context.Context, part source.Part) (err error) {
	defer failure.Recover(ctx, &err)
	r.result.Begin = part.Slice.Begin
	var sheet string
	r.name, sheet = r.input.Locate(part)
	request := source.Request{Input: r.input, Part: part, Reading: r.shard.round.Reading, OnBad: r.onUnreadable}
	request.Held = &r.shard.held
	r.reader, err = r.shard.Source.Open(ctx, request)
	if err != nil {
		return err
	}
	defer func() { r.result.Summary = r.reader.Summary() }()
	if r.shard.flow == nil {
		return rows.Drain(r, func(rows.Batch) error { return nil })
	}
	return r.shard.flow.Run(ctx, r, stage.Part{
		Name:        r.name,
		Sheet:       sheet,
		File:        r.input.File,
		LinesBefore: r.result.LinesBefore,
		OnBad:       func(bad *rows.Bad) { r.refuse(bad, r.policy) },
		OnRejected:  func(bad *rows.Bad) { r.refuse(bad, config.PolicyReject) },
		OnDropped:   func(count int) { r.result.Dropped += int64(count) },
	}, r.write)
}

// Next counts the reader's rows, and ends at the plan's limit. Once the shard's output is void it only reads on,
// for the evidence.
func (r *partRun) Next() (rows.Batch, error) {
	a := r.shard
	for !a.reachedLimit() {
		batch, err := r.reader.Next()
		if err != nil {
			return batch, err
		}
		if limit := a.task.Limit; limit != nil {
			batch.Record = batch.Record.NewSlice(0, min(batch.Record.NumRows(), *limit-a.read))
		}
		a.read += batch.Record.NumRows()
		r.result.Read += batch.Record.NumRows()
		if a.asked != nil {
			batch, err = r.onlyAsked(batch)
		}
		if !a.marker.Void || err != nil {
			return batch, err
		}
	}
	return rows.Batch{}, io.EOF
}

// Close closes the reader.
func (r *partRun) Close() error { return r.reader.Close() }

func (r *partRun) write(record arrow.RecordBatch) error {
	a := r.shard
	if err := a.rejects.flush(); err != nil || a.marker.Void || record.NumRows() == 0 {
		return err
	}
	r.result.Kept += record.NumRows()
	return a.writer.Write(r.number, record)
}

func (r *partRun) refuse(bad *rows.Bad, policy string) {
	if r.shard.Masks {
		bad.Withhold()
	}
	placeInMessage(r.input.File, bad)
	r.result.addBad(bad, policy == config.PolicyStop)
	switch policy {
	case config.PolicyStop:
		r.shard.marker.Void = true // The row may be bad only by a guess, so the rest is still read.
	case config.PolicyReject:
		r.shard.rejects.add(r.number, bad)
	}
}

// placeInMessage gives a row of a group of messages the name of its own, and its line there.
func placeInMessage(file source.File, bad *rows.Bad) {
	if len(file.Messages) > 0 {
		message, line := file.MessageAt(bad.Line)
		bad.File, bad.Line = message.Name(), line
	}
}

// onUnreadable hears of the reader's bad rows. Only these can end the reading, since a stage's may come of a
// wrong guess.
func (r *partRun) onUnreadable(bad *rows.Bad) error {
	bad.File = cmp.Or(bad.File, r.input.Name())
	r.result.Read++
	if isAsked, err := r.shard.asked.has(r.input, *bad); !isAsked {
		r.result.Unasked++
		return err
	}
	r.unreadable++
	r.refuse(bad, r.policy)
	if err := r.shard.Errors.Limit.GiveUp(r.unreadable); err != nil && r.policy != config.PolicyStop {
		r.result.PastLimit = true
		return &rows.Unreadable{File: bad.File, Line: bad.Line, Reason: err.Error()}
	}
	return r.shard.rejects.flushIfFull()
}

func asUnreadable(err error) *rows.Unreadable {
	if unreadable, ok := errors.AsType[*rows.Unreadable](err); ok {
		return unreadable
	}
	return &rows.Unreadable{Reason: err.Error()}
}

// lacks names the columns of a reading that some evidence does not have.
func lacks(reading infer.Reading, seen infer.Evidence) (names []string) {
	present := reading.Present(seen)
	for _, name := range reading.Schema().Names() {
		if len(present) > 0 && present[0] == name { // Both are in the reading's order.
			present = present[1:]
		} else {
			names = append(names, name)
		}
	}
	return names
}
