package faults_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/bqsluice/sluice/emulator/faults"
)

func TestASeedReplays(t *testing.T) {
	draw := func(seed uint64) (reasons []string) {
		for injector := faults.New(0.5, seed); len(reasons) < 50; {
			reasons = append(reasons, injector.JobReason())
		}
		return reasons
	}
	if !slices.Equal(draw(1), draw(1)) || slices.Equal(draw(1), draw(2)) {
		t.Error("the draws do not follow from the seed")
	}
}

func TestCallsFailBeforeAndAfterTheirEffect(t *testing.T) {
	const calls = 100
	var effects atomic.Int32
	injector := faults.New(1, 1)
	server := httptest.NewServer(injector.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		effects.Add(1)
		_, _ = io.WriteString(w, "done")
	}), http.StatusTooManyRequests))
	defer server.Close()
	for range calls {
		if reply, err := http.Post(server.URL, "", nil); err == nil {
			_, err = io.ReadAll(reply.Body)
			if reply.Body.Close(); err == nil && reply.StatusCode == http.StatusOK {
				t.Fatal("a spoiled call looked like a success")
			}
		}
	}
	drawn := injector.Counts()
	want := drawn[faults.Unacknowledged] + drawn[faults.CutOff]
	if int(effects.Load()) != want || want == 0 || want == calls {
		t.Errorf("%d calls took effect, with faults %v", effects.Load(), drawn)
	}
}
