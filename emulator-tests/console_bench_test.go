package emulatortests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
)

// addHistory lists so many runs of ten pipelines over 89 days, of which the oldest sixty failed. It stores the reports
// that a page would read.
func (w *world) addHistory(runs int) {
	const atOnce, withReports = 20_000, 60
	span, now := 89*24*time.Hour, w.clock.Now()
	var listed []history.Ended
	for n := range runs {
		report := run.Report{Run: ledger.Key(n), Pipeline: fmt.Sprint("p", n%10), Status: run.Succeeded}
		report.StartedAt = now.Add(span/time.Duration(runs)*time.Duration(n) - span)
		report.FinishedAt, report.Files = report.StartedAt, []string{fmt.Sprintf("gs://drop/in/orders_%d.csv", n)}
		if n < withReports {
			report.Status = run.Failed
		}
		if n < withReports || n >= runs-10*withReports {
			_, err := w.user.Ledger.Put(w.ctx, ledger.ResultName(report.Run), run.Result{Report: report})
			w.must(err)
		}
		listed = append(listed, history.Ended{Digest: report.Digest(), Files: report.Files})
		if len(listed) == atOnce || n == runs-1 {
			w.must(w.user.Service.History.Insert(w.ctx, listed))
			listed = nil
		}
	}
}

// BenchmarkConsole times pages over a long history, under the latency model in real time.
func BenchmarkConsole(b *testing.B) {
	for _, runs := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			w := setup{latency: true, realTime: true}.world(b, "p0: {kind: write, to: {table: t}}")
			w.addHistory(runs)
			pages := console.New(w.instances[0].engine)
			for b.Loop() {
				for name, path := range map[string]string{
					"first":    "/",
					"pipeline": "/pipelines/p0",
					"runs":     "/runs",
					"failed":   "/runs?status=failed",
					"file":     "/runs?file=orders_7.csv",
					"90d":      "/?since=90d",
				} {
					request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
					request.Header.Set("Accept", "text/html")
					began := time.Now()
					pages.ServeHTTP(reply, request)
					b.ReportMetric(time.Since(began).Seconds(), name+"-s")
					w.same(path, reply.Code, http.StatusOK)
				}
			}
		})
	}
}
