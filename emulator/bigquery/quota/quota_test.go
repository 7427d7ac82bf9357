package quota

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	bq "google.golang.org/api/bigquery/v2"
)

func TestLimitsLapseWithTheirWindows(t *testing.T) {
	var l Limits
	plain := &catalog.Table{Name: catalog.Name{Dataset: "d", Table: "plain"}, Meta: &bq.Table{}}
	byTime := &catalog.Table{
		Name: catalog.Name{Dataset: "d", Table: "by_time"},
		Meta: &bq.Table{TimePartitioning: &bq.TimePartitioning{}},
	}
	for name, c := range map[string]struct {
		spend   func(time.Time) error
		allowed int
		window  time.Duration
		reason  failure.Reason
	}{
		"updates": {
			func(now time.Time) error { return l.Update(plain, now) },
			5,
			rateWindow,
			failure.RateLimit,
		},
		"partitioned updates": {
			func(now time.Time) error { return l.Update(byTime, now) },
			50,
			rateWindow,
			failure.RateLimit,
		},
		"writes":     {func(now time.Time) error { return l.Write(plain, now) }, 1500, day, failure.Quota},
		"partitions": {func(now time.Time) error { return l.Partitions(byTime, 1000, now) }, 11, day, failure.Quota},
		"DML":        {func(now time.Time) error { return l.DML(plain.Name, now) }, 25, rateWindow, failure.RateLimit},
	} {
		start := time.Unix(0, 0)
		for i := range c.allowed {
			if err := c.spend(start); err != nil {
				t.Fatalf("%s: call %d: %v", name, i+1, err)
			}
		}
		if err := c.spend(start.Add(c.window - 1)); !c.reason.Is(err) {
			t.Errorf("%s: past the limit: %v, want %s", name, err, c.reason)
		}
		if err := c.spend(start.Add(c.window)); err != nil {
			t.Errorf("%s: after the window: %v", name, err)
		}
	}
}

func TestTwoMutationsRunAndTwentyWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Limits
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		running := make(chan func(), 22)
		for range 22 {
			go func() {
				if release, err := l.Await(ctx, catalog.Name{}, Shared); err == nil {
					running <- release
				}
			}()
		}
		synctest.Wait()
		if _, err := l.Await(ctx, catalog.Name{}, Shared); len(running) != 2 || !failure.ResourcesExceeded.Is(err) {
			t.Fatalf("%d run, and one more got %v", len(running), err)
		}
		(<-running)()
		if synctest.Wait(); len(running) != 2 {
			t.Errorf("%d run after one ended, want 2", len(running))
		}
	})
}
