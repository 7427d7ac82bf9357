package emulatortests

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bqsluice/sluice/emulator/latency"
)

// orders gives about so many bytes of CSV, which Parquet makes about half as large.
func orders(bytes int) string {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("id,customer,placed_at,total,status,reference\n")
	for id := 0; text.Len() < bytes; id++ {
		placed := time.Unix(1.7e9+random.Int64N(1e7), 0).UTC().Format(time.DateTime)
		status := []string{"open", "paid", "shipped"}[random.IntN(3)]
		fmt.Fprintf(&text, "%d,%d,%s,%d.%02d,%s,R%x\n",
			id, random.IntN(1e6), placed, random.IntN(1000), random.IntN(100), status, random.Uint64())
	}
	return text.String()
}

// BenchmarkShardLink measures how much of an instance's network a full shard uses under the latency model, in real
// time: from its first fetch to the end of its upload, and over its whole task.
func BenchmarkShardLink(b *testing.B) {
	content := orders(255 << 20)
	for b.Loop() {
		w := setup{latency: true, realTime: true}.world(b, `p: {kind: write, to: {table: t}}`)
		request := w.upload("p", "a.csv", content)
		var task atomic.Int64
		functions := w.instances[0].mux
		w.instances[0].mux = http.NewServeMux()
		w.instances[0].mux.HandleFunc("/", func(response http.ResponseWriter, r *http.Request) {
			began := time.Now()
			functions.ServeHTTP(response, r)
			if r.URL.Path == "/shard" {
				task.Add(int64(time.Since(began)))
			}
		})
		var staged int64
		w.wire.once("POST /bigquery/v2/projects/local/jobs", func() {
			objects, err := w.user.Store.List(w.ctx, w.user.Root+"work/", "", 0)
			w.must(err)
			for _, object := range objects {
				staged += object.Size
			}
		})
		detail, err := w.user.Detail(w.ctx, w.ok(w.attempt("p", request)).Run)
		w.must(err)
		w.same("shards", len(detail.Shards), 1)
		atFullSpeed := float64(int64(len(content))+staged) / latency.BytesPerSecond
		b.ReportMetric(float64(staged)/1e6, "staged-MB")
		b.ReportMetric(100*atFullSpeed/detail.Shards[0].End.Sub(detail.Shards[0].Begin).Seconds(), "%-reading")
		b.ReportMetric(100*atFullSpeed/time.Duration(task.Load()).Seconds(), "%-task")
	}
}
