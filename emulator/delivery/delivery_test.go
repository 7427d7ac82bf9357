package delivery_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/delivery"
	"github.com/bqsluice/sluice/emulator/statedb"
)

// open gives a queue of two lanes that holds calls 0, 1 and 2, and delivers them to a handler.
func open(t *testing.T, deadline time.Duration, handler http.HandlerFunc) *delivery.Queue {
	db, err := statedb.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	queue, err := delivery.Open(db, delivery.Options{
		Name: "test", Now: clock.Stopped(time.Now()).Now, Concurrency: 2, MinBackoff: time.Hour, MaxBackoff: time.Hour,
		Headers: func(delivery.Call, http.Header) {},
	})
	for i := range 3 {
		err = errors.Join(err, db.Update(func(tx *bbolt.Tx) error {
			return queue.Add(tx, &delivery.Call{Name: fmt.Sprint(i), Target: fmt.Sprint("/", i), Deadline: deadline})
		}))
	}
	server := httptest.NewServer(handler)
	if err := errors.Join(err, queue.Route(server.URL)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		queue.Close()
		server.Close()
		db.Close()
	})
	return queue
}

func TestTheThirdCallWaitsForALane(t *testing.T) {
	arrived, release := make(chan string, 3), make(chan struct{})
	open(t, time.Minute, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- r.URL.Path
		<-release
	})
	first := []string{<-arrived, <-arrived}
	close(release)
	if last := <-arrived; last != "/2" {
		t.Errorf("got %v and then %s", first, last)
	}
}

func TestACallPastItsDeadlineIsKeptForLater(t *testing.T) {
	queue := open(t, time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	next, err := delivery.Settle(t.Context(), queue)
	call, _ := queue.Get("2")
	if err != nil || call == nil || call.LastStatus != http.StatusGatewayTimeout ||
		!next.Equal(call.Created.Add(time.Hour)) {
		t.Errorf("got %+v, next at %v, error %v", call, next, err)
	}
}

func TestEveryCallIsDeliveredThoughSomeFallDueBehindThoseInFlight(t *testing.T) {
	var mu sync.Mutex
	tries := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		tries[r.URL.Path]++
		if tries[r.URL.Path] < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	db, err := statedb.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	queue, err := delivery.Open(db, delivery.Options{
		Name: "test", Now: time.Now, Concurrency: 50, MinBackoff: time.Microsecond, MaxBackoff: time.Microsecond,
		Headers: func(delivery.Call, http.Header) {},
	})
	err = errors.Join(err, queue.Route(server.URL))
	defer queue.Close()
	const calls = 300
	for i := range calls {
		call := &delivery.Call{Name: fmt.Sprint(i), Target: fmt.Sprint("/", i), Deadline: time.Minute}
		err = errors.Join(err, db.Update(func(tx *bbolt.Tx) error { return queue.Add(tx, call) }))
	}
	for next := time.Now(); err == nil && !next.IsZero(); {
		next, err = delivery.Settle(t.Context(), queue)
	}
	counts := slices.Compact(slices.Collect(maps.Values(tries)))
	if err != nil || len(tries) != calls || !slices.Equal(counts, []int{3}) {
		t.Errorf("%d calls came %v times, error %v", len(tries), counts, err)
	}
}
