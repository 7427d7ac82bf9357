package schedule_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/bqsluice/sluice/cmd/sluice/internal/schedule"
	"github.com/bqsluice/sluice/shared/config"
)

func TestFiresOnceInItsZoneAndRetries(t *testing.T) {
	var calls []string
	functions := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		at, _ := time.Parse(time.RFC3339, r.Header.Get("X-CloudScheduler-ScheduleTime"))
		if calls = append(calls, r.URL.String()+at.UTC().Format(" Jan 2 15:04")); len(calls) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer functions.Close()
	cfg := &config.Config{Pipelines: map[string]config.Pipeline{
		"daily": {
			Kind:    config.KindRead,
			Trigger: config.Trigger{Schedule: "0 6 * * *", Timezone: "Europe/Oslo"},
		},
		"other": {},
	}}
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	scheduler := schedule.New(functions.URL, start)
	for _, hours := range []int{4, 5, 6, 7, 80} {
		scheduler.Tick(t.Context(), cfg, start.Add(time.Duration(hours)*time.Hour))
	}
	want := []string{
		"/read?pipeline=daily Jan 1 05:00",
		"/read?pipeline=daily Jan 1 05:00",
		"/read?pipeline=daily Jan 4 05:00",
	}
	if !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
}

func TestPollsAtOnceAndNeverTwoAtATime(t *testing.T) {
	calls := make(chan string)
	functions := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		calls <- r.URL.String()
		<-calls
	}))
	defer functions.Close()
	polls := config.Pipeline{Trigger: config.Trigger{Files: "sftp://partner/*"}}
	cfg := &config.Config{Pipelines: map[string]config.Pipeline{"p": polls, "other": {}}}
	start := time.Now()
	scheduler := schedule.New(functions.URL, start)
	scheduler.Tick(t.Context(), cfg, start)
	scheduler.Tick(t.Context(), cfg, start.Add(time.Hour))
	if call := <-calls; call != "/finalize?poll=p" {
		t.Errorf("got %s", call)
	}
	close(calls) // A second call would panic.
}
