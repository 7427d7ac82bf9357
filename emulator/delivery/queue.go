// Package delivery is a durable queue of HTTP calls, each made at least once. Tasks and events both travel by it.
package delivery

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/statedb"
)

// ErrNameTaken says that a queue holds, or lately held, a call of that name.
var ErrNameTaken = errors.New("the name is taken")

// Call is a request that waits to be delivered.
type Call struct {
	Name   string
	Method string
	// Target is a path and query, under whatever address the queue delivers to.
	Target   string
	Header   http.Header
	Body     []byte
	Created  time.Time
	Due      time.Time
	Deadline time.Duration
	// Order settles ties between calls that are due together.
	Order int64
	// Attempts counts deliveries so far, and Answered those that got a status below 500.
	Attempts, Answered int
	LastStatus         int
}

// Options say how a queue behaves.
type Options struct {
	// Name keeps the queue's tables apart from others in the file.
	Name        string
	Now         func() time.Time
	Concurrency int
	// Delay passes between the time that a call is added for and its first delivery.
	Delay time.Duration
	// MinBackoff is the pause after a first failure. It doubles up to MaxBackoff.
	MinBackoff, MaxBackoff time.Duration
	// A failing call is dropped after MaxAttempts deliveries or at MaxAge, where they are set.
	MaxAttempts int
	MaxAge      time.Duration
	// Remember is how long a name stays taken after its call has ended.
	Remember time.Duration
	// Headers adds the headers that differ from one delivery of a call to the next.
	Headers func(Call, http.Header)
	Faults  *faults.Injector
	// FaultKinds are the faults that the real service may have.
	FaultKinds []faults.Kind
}

// Queue delivers calls once it has an address.
type Queue struct {
	options Options
	db      *bbolt.DB
	// calls holds calls by name, and due their names by time. ended and expiry do so for the names of finished calls.
	calls, due, ended, expiry []byte
	client                    *http.Client
	ctx                       context.Context
	stop                      context.CancelFunc
	workers                   sync.WaitGroup

	mu      sync.Mutex
	address string
	// inFlight holds the keys in due of the calls that are being delivered. All keys before from are among them.
	inFlight map[string]bool
	from     []byte
	timer    *time.Timer
	// landed is closed and replaced whenever a delivery ends.
	landed chan struct{}
}

// Open opens a queue with the calls that it held before.
func Open(db *bbolt.DB, options Options) (*Queue, error) {
	table := func(name string) []byte { return []byte(options.Name + "/" + name) }
	q := &Queue{
		options:  options,
		db:       db,
		calls:    table("calls"),
		due:      table("due"),
		ended:    table("ended"),
		expiry:   table("expiry"),
		inFlight: map[string]bool{},
		landed:   make(chan struct{}),
		// With no proxy and no redirects, a call goes only to the queue's address.
		client: &http.Client{
			Transport:     &http.Transport{MaxIdleConnsPerHost: 2 * options.Concurrency},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	q.ctx, q.stop = context.WithCancel(context.Background())
	return q, statedb.Ensure(db, q.calls, q.due, q.ended, q.expiry)
}

// Close abandons the deliveries in flight, which the next Open repeats.
func (q *Queue) Close() {
	q.stop()
	q.mu.Lock()
	q.address = ""
	if q.timer != nil {
		q.timer.Stop()
	}
	q.mu.Unlock()
	q.workers.Wait()
	q.client.CloseIdleConnections()
}

// Add stores a call as part of a transaction. One with no Due time is due now.
func (q *Queue) Add(tx *bbolt.Tx, call *Call) (err error) {
	call.Created = q.options.Now()
	if err := q.forgetNames(tx, call.Created); err != nil {
		return err
	}
	if tx.Bucket(q.calls).Get([]byte(call.Name)) != nil || tx.Bucket(q.ended).Get([]byte(call.Name)) != nil {
		return ErrNameTaken
	}
	if call.Due.Before(call.Created) {
		call.Due = call.Created
	}
	call.Due = call.Due.Add(q.options.Delay)
	if call.Order, err = statedb.NextID(tx.Bucket(q.calls), call.Created); err != nil {
		return err
	}
	return q.put(tx, call)
}

// Get returns a call that has not ended, or nil.
func (q *Queue) Get(name string) (call *Call, err error) {
	err = q.db.View(func(tx *bbolt.Tx) error {
		call, err = statedb.Get[Call](tx.Bucket(q.calls), name)
		return err
	})
	return call, err
}

// Remove ends a call, and reports whether there was one.
func (q *Queue) Remove(name string) (found bool, err error) {
	err = q.change(name, func(*Call) bool {
		found = true
		return false
	})
	return found, err
}

// change edits a call if it is still there, and ends it unless edit returns true.
func (q *Queue) change(name string, edit func(*Call) (keep bool)) error {
	return q.db.Update(func(tx *bbolt.Tx) error {
		call, err := statedb.Get[Call](tx.Bucket(q.calls), name)
		if call == nil || err != nil {
			return err
		}
		if err := tx.Bucket(q.due).Delete(call.dueKey()); err != nil {
			return err
		}
		if edit(call) {
			return q.put(tx, call)
		}
		if err := tx.Bucket(q.calls).Delete([]byte(name)); err != nil || q.options.Remember == 0 {
			return err
		}
		until := statedb.Key(q.options.Now().Add(q.options.Remember).UnixNano(), call.Order)
		return errors.Join(tx.Bucket(q.ended).Put([]byte(name), until), tx.Bucket(q.expiry).Put(until, []byte(name)))
	})
}

func (c *Call) dueKey() []byte { return statedb.Key(c.Due.UnixNano(), c.Order) }

func (q *Queue) put(tx *bbolt.Tx, call *Call) error {
	key := call.dueKey()
	tx.OnCommit(func() { q.wakeFrom(key) })
	return errors.Join(statedb.Put(tx.Bucket(q.calls), call.Name, call), tx.Bucket(q.due).Put(key, []byte(call.Name)))
}

func (q *Queue) forgetNames(tx *bbolt.Tx, now time.Time) error {
	cursor := tx.Bucket(q.expiry).Cursor()
	isPast := func(until []byte) bool { return until != nil && statedb.Number(until) <= now.UnixNano() }
	for until, name := cursor.First(); isPast(until); until, name = cursor.First() {
		if err := errors.Join(tx.Bucket(q.ended).Delete(name), cursor.Delete()); err != nil {
			return err
		}
	}
	return nil
}
