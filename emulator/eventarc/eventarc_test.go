package eventarc_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/delivery"
	"github.com/bqsluice/sluice/emulator/eventarc"
	"github.com/bqsluice/sluice/emulator/statedb"
)

func TestAnObjectsEventIsRetriedUnderAnotherID(t *testing.T) {
	db, err := statedb.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	virtual := clock.Stopped(time.Now())
	router, err := eventarc.Open(db, virtual.Now, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer router.Queue.Close()
	var got []string
	function := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got = append(got, r.URL.Path+" "+r.Header.Get("Ce-Id")+" "+r.Header.Get("Ce-Subject")); len(got) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer function.Close()
	trigger := eventarc.Trigger{Bucket: "drop", Path: "/write-event"}
	router.SetTriggers([]eventarc.Trigger{trigger, trigger})
	err = errors.Join(router.Queue.Route(function.URL), db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(router.Finalized(tx, "drop", "a ü", 7, nil), router.Finalized(tx, "other", "b", 8, nil))
	}))
	for next := virtual.Now(); err == nil && !next.IsZero(); virtual.AdvanceTo(next) {
		next, err = delivery.Settle(t.Context(), router.Queue)
	}
	want := []string{"/write-event 70 objects/a%20%C3%BC", "/write-event 71 objects/a%20%C3%BC"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}
