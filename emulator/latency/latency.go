// Package latency makes the stand-ins as slow as Google's services, so that a laptop shows what a deployment
// waits for.
package latency

import (
	"context"
	"regexp"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"
	"golang.org/x/time/rate"
)

// The model. Its figures are assumptions, and docs/local.md repeats them.
const (
	// StorageCall is any call to Cloud Storage, before its bytes.
	StorageCall = 50 * time.Millisecond
	// BytesPerSecond is what an instance can send and receive together.
	BytesPerSecond = 75_000_000
	// EventDelivery passes between an object's or a message's arrival and its event.
	EventDelivery = 500 * time.Millisecond
	// MessagingCall is a call to Cloud Tasks or Pub/Sub.
	MessagingCall = 100 * time.Millisecond
	// TaskDispatch passes between a task's time and its delivery.
	TaskDispatch = 150 * time.Millisecond
	// BigQueryCall is a call for metadata or to the Storage APIs.
	BigQueryCall = 120 * time.Millisecond
	// JobStart is the call that starts a job.
	JobStart = 300 * time.Millisecond
	// LoadJob is how long a job runs that loads, copies or extracts.
	LoadJob = 4 * time.Second
	// QueryJob is how long a query runs.
	QueryJob = 2 * time.Second
	// DMLJob is how long a statement runs that changes rows, or a script that has one.
	DMLJob = 3 * time.Second
)

// burstBytes may pass at once. It makes up for sleeps that end late.
const burstBytes = 512 << 10

var changesRows = regexp.MustCompile(`(?im)(^|;)\s*(INSERT|UPDATE|DELETE|MERGE|TRUNCATE)\b`)

// Model slows the calls of one instance of the functions. A nil Model slows nothing.
type Model struct {
	// virtual is nil in real time.
	virtual *timeline
	now     func() time.Time

	mu   sync.Mutex
	link *rate.Limiter
	// creating holds the names of the objects whose uploads are under way.
	creating map[string]bool
}

// New returns a Model that waits in real time.
func New() *Model {
	return &Model{now: time.Now, link: rate.NewLimiter(BytesPerSecond, burstBytes), creating: map[string]bool{}}
}

// Delay gives one of the model's figures, or 0 if there is no model.
func (m *Model) Delay(figure time.Duration) time.Duration {
	if m == nil {
		return 0
	}
	return figure
}

// wait ends early with its context, whose error the work that follows then meets.
func (m *Model) wait(ctx context.Context, span time.Duration) {
	switch {
	case m == nil || span <= 0:
	case m.virtual != nil:
		m.virtual.sleep(ctx, span)
	default:
		_ = gax.Sleep(ctx, span)
	}
}

// carry waits for some bytes to pass over the instance's link, behind those that are already on it.
func (m *Model) carry(ctx context.Context, bytes int) {
	for ; bytes > 0; bytes -= burstBytes {
		m.mu.Lock()
		now := m.now()
		delay := m.link.ReserveN(now, min(bytes, burstBytes)).DelayFrom(now)
		m.mu.Unlock()
		m.wait(ctx, delay)
	}
}

// HoldJob waits for as long as a job runs. sql is empty for a job that is not a query.
func (m *Model) HoldJob(ctx context.Context, sql string) {
	switch {
	case m == nil:
	case sql == "":
		m.wait(ctx, LoadJob)
	case changesRows.MatchString(sql):
		m.wait(ctx, DMLJob)
	default:
		m.wait(ctx, QueryJob)
	}
}

type modelKey struct{}

// Of gives the Model that a request to BigQuery has passed through, or nil.
func Of(ctx context.Context) *Model {
	model, _ := ctx.Value(modelKey{}).(*Model)
	return model
}
