package format_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/sink/folder"
)

// TestSparseKeys has so many keys that their nodes share buffers, and it goes through Parquet, which passes over NULLs.
func TestSparseKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var text strings.Builder
	var want []map[string]any
	for id := range 3000 {
		row := map[string]any{"id": json.Number(fmt.Sprint(id))}
		for range r.IntN(4) {
			key := r.IntN(600)
			row[fmt.Sprint("k", key)] = []any{
				json.Number(fmt.Sprint(r.IntN(999))), fmt.Sprint("v", id), id%2 == 0, "2024-01-31", nil,
				map[string]any{"in": fmt.Sprint("w", id)},
			}[key%6]
		}
		if id%500 == 499 {
			row["k0"] = "x"
		}
		text.Write(append(must(json.Marshal(row)), '\n'))
		if row["k0"] != "x" {
			maps.DeleteFunc(row, func(_ string, value any) bool { return value == nil })
			want = append(want, row)
		}
	}
	b := pipetest.New(t)
	b.Put("in/a.jsonl", text.String())
	to := folder.Sink{Store: b.Store, To: config.To{Format: "parquet"}}
	seal := must(b.Pipe(b.Settings("columns.cast.k0=INT64", "errors.policy=reject"), to).Run(t.Context()))
	b.Same("bad rows", strings.Count(b.Get(seal.Rejects), `\"k0\":\"x\"`), 6)
	got := readDecoded(t, jobOf(b.Get(seal.Manifest.Staged[0].Object.URI), input.Options{}))
	b.Same("rows", len(got), len(want))
	for i, decoded := range got {
		row := decoded.(map[string]any)
		maps.DeleteFunc(row, func(_ string, value any) bool { return value == nil })
		if fmt.Sprint(row) != fmt.Sprint(want[i]) {
			t.Fatalf("got %v, want %v", row, want[i])
		}
	}
}
