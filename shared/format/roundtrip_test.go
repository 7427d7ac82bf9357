package format_test

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/input"
)

func targetsOf(columns schema.Schema) (targets []infer.Target) {
	for _, field := range columns {
		targets = append(targets, infer.Target{Field: field, Members: targetsOf(field.Fields)})
	}
	return targets
}

func TestWhatIsWrittenReadsBackIntoTheSameTable(t *testing.T) {
	for _, name := range []string{"a.csv", "a.tsv.gz", "a.jsonl.zst", "a.parquet", "a.avro", "a.xlsx"} {
		t.Run(name, func(t *testing.T) {
			options, _ := format.OutputFor(name)
			for seed := range uint64(5) {
				r := rand.New(rand.NewPCG(seed, 0))
				columns := rowstest.Schema(r, 2)
				records, want := rowstest.Batches(r, columns, 2)
				data := rowstest.Write(
					t,
					func(out io.Writer) (rows.Writer, error) { return format.NewWriter(out, columns, options) },
					records...)
				job := reading{
					Files: []input.File{input.Bytes(name, data)}, Options: input.Options{KeepEmptyRows: true},
					Want: infer.Target{Members: targetsOf(columns)},
				}
				got, err := job.run(t.Context())
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				rowstest.Same(t, got.Lines, want)
			}
		})
	}
}
