package convert

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/output"
)

// BenchmarkSparseKeys takes rows that each have five of many keys.
func BenchmarkSparseKeys(b *testing.B) {
	for _, keys := range []int{90, 900, 9000} {
		var text []byte
		r := rand.New(rand.NewPCG(1, 1))
		for id := range 100_000 {
			text = fmt.Appendf(text, `{"id":%d`, id)
			for part := range 5 {
				key := part*keys/5 + r.IntN(keys/5)
				text = fmt.Appendf(text, []string{`,"k%d":%d`, `,"k%d":"v%d"`}[key%2], key, r.IntN(100_000))
			}
			text = append(text, "}\n"...)
		}
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			out := filepath.Join(b.TempDir(), "out")
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err := File(
					b.Context(),
					input.Bytes("a", text),
					out,
					config.Pipeline{},
					output.Options{Format: "parquet"},
				)
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
