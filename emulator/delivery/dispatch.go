package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/loopback"
	"github.com/bqsluice/sluice/emulator/statedb"
)

// Route sends calls to a base URL on loopback from now on. The empty address holds them back.
func (q *Queue) Route(address string) error {
	if parsed, err := url.Parse(address); address != "" && (err != nil || !loopback.IsLocal(parsed.Host)) {
		return fmt.Errorf("the stand-ins deliver only to this machine, not to %s", address)
	}
	q.mu.Lock()
	q.address = address
	q.mu.Unlock()
	q.Wake()
	return nil
}

// Wake starts the calls that are due. Real time does so by itself, but a clock that jumps does not.
func (q *Queue) Wake() { q.step() }

// Wake wakes some queues, and returns the time of their next call, which is zero if there is none.
func Wake(queues ...*Queue) (earliest time.Time) {
	for _, q := range queues {
		next, _ := q.step()
		earliest = sooner(earliest, next)
	}
	return earliest
}

func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// wakeFrom also looks at a key that earlier steps may have gone past.
func (q *Queue) wakeFrom(key []byte) {
	q.mu.Lock()
	if bytes.Compare(key, q.from) < 0 {
		q.from = key
	}
	q.mu.Unlock()
	q.Wake()
}

// step starts what is due. It returns when the next call is, and if any is in flight, a channel that closes when one
// lands.
func (q *Queue) step() (next time.Time, busy <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.address == "" || q.ctx.Err() != nil {
		return next, nil
	}
	now := q.options.Now()
	_ = q.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(q.due).Cursor()
		key, value := cursor.Seek(q.from)
		for ; key != nil && len(q.inFlight) < q.options.Concurrency; key, value = cursor.Next() {
			due := time.Unix(0, statedb.Number(key))
			if due.After(now) {
				next = due
				break
			}
			q.from = bytes.Clone(key)
			if !q.inFlight[string(key)] {
				q.inFlight[string(key)] = true
				key, name, address := q.from, string(value), q.address
				q.workers.Go(func() { q.fly(key, name, address) })
			}
		}
		return nil
	})
	if q.timer != nil {
		q.timer.Stop()
	}
	if !next.IsZero() {
		q.timer = time.AfterFunc(next.Sub(now), q.Wake)
	}
	if len(q.inFlight) > 0 {
		busy = q.landed
	}
	return next, busy
}

// Settle waits until the queues have nothing in flight and nothing due. It returns the time of their next call,
// which is zero if there is none.
func Settle(ctx context.Context, queues ...*Queue) (time.Time, error) {
	// A delivery in one queue may fill another that was already looked at, so it takes two quiet rounds.
	var earliest time.Time
	for quiet := 0; quiet < 2; quiet++ {
		earliest = time.Time{}
		for _, q := range queues {
			next, busy := q.step()
			if busy != nil {
				quiet = -1
				select {
				case <-busy:
				case <-ctx.Done():
					return time.Time{}, ctx.Err()
				}
			}
			earliest = sooner(earliest, next)
		}
	}
	return earliest, nil
}

func (q *Queue) fly(key []byte, name, address string) {
	err := q.deliver(name, address)
	if err != nil {
		// The call is still due, so a store that cannot be written would otherwise be tried without pause.
		slog.Error("a local queue cannot record a delivery", "queue", q.options.Name, "error", err)
		select {
		case <-time.After(time.Second):
		case <-q.ctx.Done():
		}
	}
	q.mu.Lock()
	delete(q.inFlight, string(key))
	if err != nil {
		q.from = nil
	}
	close(q.landed)
	q.landed = make(chan struct{})
	q.mu.Unlock()
	q.Wake()
}

func (q *Queue) deliver(name, address string) error {
	call, err := q.Get(name)
	if call == nil || err != nil {
		return err
	}
	putOff := func(call *Call) bool {
		call.Due = q.options.Now().Add(q.options.Faults.Delay())
		return true
	}
	var twin sync.WaitGroup
	defer twin.Wait()
	fault := q.options.Faults.Draw(q.options.FaultKinds...)
	switch fault {
	case faults.Lost:
		_, err := q.Remove(name)
		return err
	case faults.Late:
		return q.change(name, putOff)
	case faults.Overlapping:
		again := *call
		again.Attempts++
		twin.Go(func() { q.send(again, address) })
	}
	status := q.send(*call, address)
	succeeded := status/100 == 2
	if !succeeded && q.ctx.Err() != nil {
		return nil
	}
	return q.change(name, func(call *Call) bool {
		call.Attempts++
		call.LastStatus = status
		if status < http.StatusInternalServerError {
			call.Answered++
		}
		if succeeded {
			return fault == faults.Repeated && putOff(call)
		}
		return q.backOff(call)
	})
}

// backOff sets the time of a failed call's next try, and reports whether it gets one.
func (q *Queue) backOff(call *Call) bool {
	const maxDoublings = 16
	o := q.options
	call.Due = o.Now().Add(min(o.MinBackoff<<min(call.Attempts-1, maxDoublings), o.MaxBackoff))
	return (o.MaxAttempts == 0 || call.Attempts < o.MaxAttempts) &&
		(o.MaxAge == 0 || call.Due.Sub(call.Created) < o.MaxAge)
}

// send makes one delivery and returns its status: 504 past the deadline, 503 if there was no answer.
func (q *Queue) send(call Call, address string) int {
	ctx, cancel := context.WithTimeout(q.ctx, call.Deadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, call.Method, address+call.Target, bytes.NewReader(call.Body))
	if err != nil {
		return http.StatusBadRequest
	}
	maps.Copy(request.Header, call.Header)
	q.options.Headers(call, request.Header)
	reply, err := q.client.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return http.StatusGatewayTimeout
	} else if err != nil {
		return http.StatusServiceUnavailable
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)
	return reply.StatusCode
}
