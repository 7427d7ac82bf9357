package sink

import (
	"context"
	"iter"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Ruler is a sink that judges the rows once they are staged. It does so for a Staging that is Ruled.
type Ruler interface {
	// Rule changes nothing at the destination. It is made of steps.
	Rule(ctx context.Context, steps *step.Runner, manifest Manifest) (Ruling, error)
}

// Ruling is what the rules made of the staged rows. Its lines count from the start of their part, and name no file.
type Ruling struct {
	Parts map[int]PartRuling
	// Checks counts, by name, the rows that failed each.
	Checks map[string]int64
	// Unmet says what the input as a whole lacks, if anything.
	Unmet string
	// Verdicts goes into the Manifest.
	Verdicts *table.Name
	// BadRows gives those that are to be kept, in order. It is nil if there are none.
	BadRows func(context.Context) iter.Seq2[BadRow, error]
}

// PartRuling is the Ruling on one part of the input.
type PartRuling struct {
	Ignored, Bad int64
	// First is its first bad row.
	First *rows.Bad
	// Fatal is a row that fails its file under any policy.
	Fatal *rows.Bad
}

// BadRow is one that a check refused.
type BadRow struct {
	rows.Bad
	Part int
}
