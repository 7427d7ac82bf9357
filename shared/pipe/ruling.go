package pipe

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
)

// heedRuling adds what the sink's rules found to what the shards did.
func (t *trial) heedRuling() {
	if t.Ruling == nil {
		return
	}
	for number, ruled := range t.Ruling.Parts {
		result := *t.parts[number].PartResult
		result.Dropped += ruled.Ignored
		if ruled.First != nil {
			result.addBad(t.Work.placed(number, *ruled.First), t.Stops)
			result.Rejected += ruled.Bad - 1
		}
		if ruled.Fatal != nil {
			result.fatal = t.Work.placed(number, *ruled.Fatal)
		}
		t.parts[number].PartResult = &result
	}
}

// placed names the file, or the message, of a row of some part.
func (w Work) placed(number int, bad rows.Bad) *rows.Bad {
	part := w.Parts[number]
	in := w.Inputs[part.Input]
	if in.Session == nil {
		bad.File, _ = in.Locate(part)
	}
	bad.File = cmp.Or(bad.File, in.Name())
	placeInMessage(in.File, &bad)
	return &bad
}

// applyRuling completes a manifest, and reports whether it must first be ruled on.
func (t *trial) applyRuling(manifest *sink.Manifest) (isUnruled bool) {
	for _, round := range t.Rounds {
		if round.Seal != nil {
			manifest.Retrial++
		}
	}
	if t.Ruling == nil {
		return t.CanRule && manifest.Staging.Ruled && (manifest.Rows() > 0 || t.judgesEmpty())
	}
	manifest.Retrial--
	for _, ruled := range t.Ruling.Parts {
		manifest.Excluded += ruled.Ignored + ruled.Bad
	}
	if manifest.Excluded > 0 {
		manifest.Verdicts = t.Ruling.Verdicts
	}
	return false
}

// judgesEmpty reports whether expect.sql must hold even of an input with no rows. It need not of an increment.
func (t *trial) judgesEmpty() bool { return len(t.Expect.SQL) > 0 && !t.Work.Incremental }

// unmet gives the first expectation that some parts fail, or nil.
func (t *trial) unmet(parts []finding) error {
	var good int64
	for _, part := range parts {
		if part.fatal != nil {
			bad := *part.fatal
			bad.Line += part.start
			return failure.New("%w, so nothing was written", &bad)
		}
		good += part.Kept
	}
	if t.Ruling != nil {
		for _, part := range parts {
			good -= t.Ruling.Parts[part.number].Ignored + t.Ruling.Parts[part.number].Bad
		}
	}
	problem := ""
	switch {
	case good == 0 && t.Overwrites && slices.ContainsFunc(parts, hasBad):
		const format = "no row is good, so nothing was written in the place of the table's rows. The first bad row: %w"
		return failure.New(format, firstBad(parts, hasBad))
	case good < t.Expect.MinRows:
		problem = fmt.Sprintf("expect.min_rows is %d, and the input has %d good rows", t.Expect.MinRows, good)
	case t.Ruling != nil:
		problem = t.Ruling.Unmet
	}
	if problem == "" {
		return nil
	}
	return failure.New("%s, so nothing was written", problem)
}
