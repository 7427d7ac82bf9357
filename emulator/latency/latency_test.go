package latency_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/latency"
)

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })

// onBothClocks runs a test in real time and on a virtual clock. elapsed reads the one in use.
func onBothClocks(t *testing.T, test func(t *testing.T, model *latency.Model, elapsed func() time.Duration)) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		test(t, latency.New(), func() time.Duration { return time.Since(start) })
	})
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		virtual := clock.Stopped(start)
		test(t, latency.Virtual(virtual), func() time.Duration { return virtual.Now().Sub(start) })
		synctest.Wait()
	})
}

// postAll makes calls at once, and gives their statuses in order of size.
func postAll(handler http.Handler, body []byte, paths ...string) []int {
	statuses := make([]int, len(paths))
	var calls sync.WaitGroup
	for i, path := range paths {
		calls.Go(func() {
			reply := httptest.NewRecorder()
			handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
			statuses[i] = reply.Code
		})
	}
	calls.Wait()
	slices.Sort(statuses)
	return statuses
}

func TestParallelCallsOverlapAndRacingUploadsAreRefused(t *testing.T) {
	onBothClocks(t, func(t *testing.T, model *latency.Model, elapsed func() time.Duration) {
		const upload = "/upload/storage/v1/b/drop/o?name="
		storage := model.Storage(echo)
		statuses := postAll(storage, nil, upload+"a", upload+"a", upload+"b")
		statuses = append(statuses, postAll(storage, nil, upload+"a")...)
		if !slices.Equal(statuses, []int{200, 200, 429, 200}) || elapsed() != 2*latency.StorageCall {
			t.Errorf("got %v after %v", statuses, elapsed())
		}
	})
}

func TestBytesInAndOutShareOneLink(t *testing.T) {
	onBothClocks(t, func(t *testing.T, model *latency.Model, elapsed func() time.Duration) {
		postAll(model.Storage(echo), make([]byte, latency.BytesPerSecond/8), "/a", "/b")
		if want := latency.StorageCall + time.Second/2; (elapsed() - want).Abs() > 10*time.Millisecond {
			t.Errorf("took %v, want %v", elapsed(), want)
		}
	})
}

func TestJobsRunForTheTimeOfTheirKind(t *testing.T) {
	for sql, want := range map[string]time.Duration{
		"":                                    latency.LoadJob,
		"SELECT `merge` FROM t":               latency.QueryJob,
		"MERGE t USING s ON FALSE":            latency.DMLJob,
		"BEGIN TRANSACTION; delete t WHERE x": latency.DMLJob,
	} {
		onBothClocks(t, func(t *testing.T, model *latency.Model, elapsed func() time.Duration) {
			job := func(_ http.ResponseWriter, r *http.Request) { latency.Of(r.Context()).HoldJob(r.Context(), sql) }
			postAll(model.BigQuery(http.HandlerFunc(job)), nil, "/bigquery/v2/projects/p/jobs")
			if elapsed() != latency.JobStart+want {
				t.Errorf("%q took %v", sql, elapsed())
			}
		})
	}
}

func TestALongWaitDoesNotRushTheShortOnesBesideIt(t *testing.T) {
	onBothClocks(t, func(t *testing.T, model *latency.Model, elapsed func() time.Duration) {
		var job sync.WaitGroup
		defer job.Wait()
		job.Go(func() { model.HoldJob(t.Context(), "") })
		for range 10 {
			postAll(model.Storage(echo), nil, "/a")
		}
		if elapsed() != 10*latency.StorageCall {
			t.Errorf("ten calls took %v", elapsed())
		}
	})
}
