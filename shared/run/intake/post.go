package intake

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

const (
	// ParcelsFolder holds, for each inbox, what has arrived and is not yet in its queue. One parcel stays for as long
	// as the inbox has work, so that the sweep finds it.
	ParcelsFolder = "parcels/"
	// A parcel waits holdForEach for each letter that it has but one, up to longestHold, for more to come.
	holdForEach = 10 * time.Millisecond
	longestHold = 200 * time.Millisecond
	// parcelBytes keeps the bodies of a parcel's messages small enough to be read whole.
	parcelBytes = 4 << 20
	// flushSlot is how often a stream of parcels calls its inbox.
	flushSlot = 500 * time.Millisecond
)

// letter is one delivery.
type letter struct {
	arrival
	// These are for a message.
	message *source.Message
	body    []byte
}

// post writes the deliveries that an instance has in hand as one parcel, and then answers them all. A lone one goes at
// once, and those that come meanwhile go together next.
type post struct {
	runs *run.Service

	mu sync.Mutex
	// waiting has an entry for each inbox to which a parcel is on its way.
	waiting map[string][]*sender
}

// sender is a request that waits for its letter to be stored, or to be told to store the next parcel itself.
type sender struct {
	letter
	answer chan error
}

var errYourTurn = errors.New("the next parcel is yours to send")

func (p *post) send(ctx context.Context, inbox string, l letter) (err error) {
	ctx, end := run.TraceArrival(ctx)
	defer end(&err)
	me := &sender{letter: l, answer: make(chan error, 1)}
	if p.join(inbox, me) > 0 {
		if err := <-me.answer; !errors.Is(err, errYourTurn) {
			return err
		}
	}
	defer p.handOver(inbox)
	_ = gax.Sleep(ctx, p.hold(inbox)) // If it is cut short, so is the write.
	senders := p.takeParcel(inbox)
	letters := make([]letter, len(senders))
	for i, s := range senders {
		letters[i] = s.letter
	}
	err = failure.Passing(p.deliver(ctx, inbox, letters))
	for _, s := range senders {
		s.answer <- err
	}
	return err
}

// join gives how many are before a sender, with a parcel that is on its way as one.
func (p *post) join(inbox string, s *sender) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == nil {
		p.waiting = map[string][]*sender{}
	}
	before, isBusy := p.waiting[inbox]
	p.waiting[inbox] = append(before, s)
	if isBusy {
		return len(before) + 1
	}
	return 0
}

func (p *post) hold(inbox string) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return min(time.Duration(len(p.waiting[inbox])-1)*holdForEach, longestHold)
}

func (p *post) takeParcel(inbox string) []*sender {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.waiting[inbox]
	taken, bytes := 1, len(waiting[0].body)
	for taken < len(waiting) && bytes+len(waiting[taken].body) <= parcelBytes {
		bytes += len(waiting[taken].body)
		taken++
	}
	p.waiting[inbox] = slices.Clone(waiting[taken:])
	return waiting[:taken]
}

func (p *post) handOver(inbox string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if waiting := p.waiting[inbox]; len(waiting) > 0 {
		waiting[0].answer <- errYourTurn
	} else {
		delete(p.waiting, inbox)
	}
}

// deliver stores a parcel, and calls its inbox.
func (p *post) deliver(ctx context.Context, inbox string, letters []letter) (err error) {
	defer failure.Recover(ctx, &err)
	now := p.runs.Now()
	name := fmt.Sprintf("%s/%016d-%s-%d", inbox, now.UnixMicro(), rand.Text()[:12], len(letters))
	arrivals, bodies := bundle(letters)
	if slices.ContainsFunc(letters, func(l letter) bool { return l.message != nil }) {
		if err := p.storeBodies(ctx, name, arrivals, bodies); err != nil {
			return err
		}
	}
	if _, err := p.runs.Ledger.Put(ctx, ParcelsFolder+name, arrivals); err != nil {
		return err
	}
	due := slices.MinFunc(arrivals, func(a, b arrival) int { return a.Due.Compare(b.Due) }).Due
	switch {
	case due.After(p.runs.Now()):
		return p.runs.Queue.Flush(ctx, inbox, due, "due")
	case len(letters) == 1:
		return p.runs.Queue.Flush(ctx, inbox, time.Time{}, name)
	}
	return p.runs.Queue.Flush(ctx, inbox, p.runs.Now().Truncate(flushSlot).Add(flushSlot), "slot")
}

func (p *post) storeBodies(ctx context.Context, parcel string, arrivals []arrival, bodies []byte) error {
	object, err := p.runs.Store.WriteNew(ctx, p.runs.Root+files.MessagesFolder+parcel, bodies)
	for _, a := range arrivals {
		if len(a.messages()) > 0 {
			a.Files[0].Object = object
		}
	}
	return err
}

// sizeOf gives how many deliveries a parcel has.
func sizeOf(parcel ledger.Record) int {
	size, _ := strconv.Atoi(parcel.Name[strings.LastIndex(parcel.Name, "-")+1:])
	return max(size, 1)
}

// madeAfter goes by the clock of the parcel's sender.
func madeAfter(parcel ledger.Record, moment time.Time) bool {
	return parcel.Name >= fmt.Sprintf("%016d", moment.UnixMicro()+1)
}
