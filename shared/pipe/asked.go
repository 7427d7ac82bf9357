package pipe

import (
	"context"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/source"
)

// Only narrows a run to the rows that an earlier one rejected.
type Only struct {
	// File has them.
	File blob.Object `json:"file"`
	// HidesText says that a mask kept their text out of it.
	HidesText bool `json:"hides_text,omitempty"`
}

// asked is the rows that an earlier run rejected. They are found again in their files by line and, since a line may
// hold several rows, by their text where that was kept. One shard reads every file whole, so its lines are the file's.
type asked struct {
	// texts are those of the rows not yet found.
	texts map[place][]string
	// guessed are the places at which a row was taken with no text to go by.
	guessed   map[place]bool
	hidesText bool
}

type place struct {
	file string
	line int64
}

func readAsked(ctx context.Context, p Pipe) (*asked, error) {
	a := &asked{texts: map[place][]string{}, guessed: map[place]bool{}, hidesText: p.Only.HidesText}
	return a, EachRejected(ctx, p.Spool, p.Only.File, func(row Rejected) error {
		at := place{row.File, row.Line}
		a.texts[at] = append(a.texts[at], plainText(row.Raw))
		return nil
	})
}

// plainText leaves out what a row's text may lose on its way to a file of rejected rows.
func plainText(raw string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(strings.TrimSuffix(raw, "\r"), ""), "\uFFFD", "")
}

// has reports whether a row is one of them, and then strikes it off. A nil asked has every row.
func (a *asked) has(in source.Input, row rows.Bad) (bool, error) {
	if a == nil {
		return true, nil
	}
	placeInMessage(in.File, &row)
	at := place{row.File, row.Line}
	if a.guessed[at] {
		return false, failure.New("%s has several rows on line %d, and the text of the rejected one was not kept, "+
			"so it cannot be told from the others", at.file, at.line)
	}
	if a.texts[at] == nil && len(in.File.Messages) == 0 {
		at.file = in.Name() // A run of many small archives does not know a checked row's member.
	}
	texts := a.texts[at]
	if len(texts) == 0 {
		return false, nil
	}
	found := 0
	if isText := in.Layout == nil || in.Layout.Tabular() || in.Layout.Sparse(); isText && !a.hidesText {
		found = slices.Index(texts, plainText(row.Raw))
	} else {
		a.guessed[at] = true
	}
	if found >= 0 {
		a.texts[at] = slices.Delete(texts, found, found+1)
	}
	return found >= 0, nil
}

// onlyAsked leaves the other rows out of a batch.
func (r *partRun) onlyAsked(batch rows.Batch) (rows.Batch, error) {
	var kept []int32
	for row := range batch.Len() {
		found := rows.Bad{File: r.name, Line: batch.Line(row)}
		if batch.Raw != nil {
			found.Raw = batch.Raw(row)
		}
		isAsked, err := r.shard.asked.has(r.input, found)
		if err != nil {
			return batch, err
		}
		if isAsked {
			kept = append(kept, int32(row))
		}
	}
	r.result.Unasked += int64(batch.Len() - len(kept))
	return batch.Take(kept), nil
}
