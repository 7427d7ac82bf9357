package cells

import (
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// Relay reads rows that another reader spells as JSON objects. Their lines and raw text stay those of the file.
type Relay struct {
	table *Table
	tree  *Tree
	text  []byte
	// rows are those that were added, of which done are read, and kept those of the last batch.
	rows, kept []relayed
	done       int
}

// relayed is where a row starts in the relay's text, and where it lies in the file's.
type relayed struct{ start, begin, end int }

// NewRelay starts on rows whose values are typed as those of JSON.
func (t *Table) NewRelay(row *infer.Plan) *Relay {
	return &Relay{table: t, tree: t.NewTree(row, false)}
}

// NewLooseRelay starts on rows whose strings are typed as text is, and whose columns are infer.Loose.
func (t *Table) NewLooseRelay(row *infer.Plan) *Relay {
	r := t.NewRelay(row)
	r.tree.syntax.Bare, r.tree.syntax.Quoted, r.tree.syntax.Loose = infer.OtherText, infer.OtherText, true
	return r
}

// Add takes a row, and its place in the file's text. It may not be called between batches while rows are Pending.
func (r *Relay) Add(object []byte, begin, end int) {
	if r.done > 0 {
		r.text, r.rows, r.done = r.text[:0], r.rows[:0], 0
	}
	r.rows = append(r.rows, relayed{len(r.text), begin, end})
	r.text = append(append(r.text, object...), '\n')
}

// Pending reports whether rows are left for another Batch.
func (r *Relay) Pending() bool { return r.done < len(r.rows) }

// Batch gives the next rows. file has the text that they came from, and the lines before it.
func (r *Relay) Batch(file Text) (rows.Batch, error) {
	tree := r.tree
	if r.done == 0 {
		r.text = append(r.text, make([]byte, scan.Padding)...)[:len(r.text)]
		tree.SetText(r.text)
	}
	tree.recycle()
	for r.kept = r.kept[:0]; r.Pending() && !tree.Full(); r.done++ {
		row := r.rows[r.done]
		switch _, ok := tree.Add(row.start); {
		case ok:
			r.kept = append(r.kept, row)
		case tree.Limit != "":
			line := file.Lines + 1 + file.linesIn(0, row.begin)
			return rows.Batch{}, &rows.Unreadable{File: r.table.file, Line: line, Reason: tree.Limit}
		default:
			r.table.Refuse(row.begin, row.end, tree.Reason)
		}
	}
	arrays, text := tree.Finish()
	text.Data, text.Lines, text.LoneReturns = file.Data, file.Lines, file.LoneReturns
	text.Span = func(row int) (begin, end int) { return r.kept[row].begin, r.kept[row].end }
	return r.table.Batch(text, arrays)
}

// Evidence covers every row so far.
func (r *Relay) Evidence() infer.Evidence { return r.tree.Evidence() }
