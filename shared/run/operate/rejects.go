package operate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
)

// Rejects are the rows that a run rejected.
type Rejects struct {
	store  *blob.Store
	report run.Report
}

// RejectsOf gives those of a run.
func (h History) RejectsOf(report run.Report) Rejects { return Rejects{h.runs.Store, report} }

// Find gives their file.
func (r Rejects) Find(ctx context.Context) (blob.Object, error) {
	if r.report.Rejects == "" {
		return blob.Object{}, failure.NotFound("run %s kept no rejected rows", r.report.Run)
	}
	object, err := r.store.Stat(ctx, r.report.Rejects, 0)
	if errors.Is(err, blob.ErrNotFound) {
		return object, failure.NotFound("the rejected rows were in %s, which has been deleted", r.report.Rejects)
	}
	return object, err
}

// each visits the rows from a place in the file on, each with its place, for as long as visit returns true.
func (r Rejects) each(ctx context.Context, from int64, visit func(row rows.Bad, place int64) bool) error {
	object, err := r.Find(ctx)
	if err != nil {
		return err
	}
	content, err := r.store.Range(ctx, object, from, -1)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	for decoder := json.NewDecoder(content); ; {
		var row rows.Bad
		place := from + decoder.InputOffset()
		err := decoder.Decode(&row)
		_, isNotJSON := errors.AsType[*json.SyntaxError](err)
		_, isNoRow := errors.AsType[*json.UnmarshalTypeError](err)
		switch {
		case rows.AtEnd(err):
			return nil
		case isNotJSON || isNoRow:
			return failure.Invalid("no rejected row starts at byte %d of %s", place, object.URI)
		case err != nil || !visit(row, place):
			return err
		}
	}
}

// RejectedPage is some rejected rows, and where the next begins, or 0 if none does.
type RejectedPage struct {
	Rows []rows.Bad `json:"rows"`
	Next int64      `json:"next_page,omitempty"`
}

// Page gives up to limit rows from a place on: those of one cause, or all if that is nil.
func (r Rejects) Page(ctx context.Context, only *Cause, from int64, limit int) (page RejectedPage, err error) {
	page.Rows = []rows.Bad{}
	err = r.each(ctx, from, func(row rows.Bad, place int64) bool {
		switch {
		case only != nil && causeOf(row) != *only:
		case len(page.Rows) == limit:
			page.Next = place
		default:
			page.Rows = append(page.Rows, row)
		}
		return page.Next == 0
	})
	return page, err
}

// Cause is what rejected rows have in common: a column, and a reason without the values that it quotes.
type Cause struct {
	Column string `json:"column"`
	Reason string `json:"reason"`
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(…|\.\.\.)?`)

func causeOf(row rows.Bad) Cause {
	return Cause{row.Column, quoted.ReplaceAllLiteralString(row.Reason, `"…"`)}
}

// Causes sums up Rows rejected rows.
type Causes struct {
	Rows int64 `json:"rows"`
	// Groups are the commonest causes, and Others counts the rows of the rest.
	Groups []Group `json:"groups"`
	Others int64   `json:"others"`
}

// Group counts the rows of a cause.
type Group struct {
	Cause
	Rows int64 `json:"rows"`
}

// Causes sums up the first rows, up to limit.
func (r Rejects) Causes(ctx context.Context, limit int64) (Causes, error) {
	const maxCounted, maxGroups = 10_000, 25
	var sums Causes
	counts := map[Cause]int64{}
	err := r.each(ctx, 0, func(row rows.Bad, _ int64) bool {
		cause := causeOf(row)
		if len(counts) < maxCounted || counts[cause] > 0 {
			counts[cause]++
		}
		sums.Rows++
		return sums.Rows < limit
	})
	for cause, count := range counts {
		sums.Groups = append(sums.Groups, Group{cause, count})
	}
	slices.SortFunc(sums.Groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Reason, b.Reason))
	})
	sums.Groups, sums.Others = sums.Groups[:min(len(sums.Groups), maxGroups)], sums.Rows
	for _, group := range sums.Groups {
		sums.Others -= group.Rows
	}
	return sums, err
}
