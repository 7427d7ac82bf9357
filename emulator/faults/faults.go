// Package faults makes the stand-ins fail in the ways that Google's services do.
package faults

import (
	"maps"
	"math/rand/v2"
	"sync"
	"time"
)

// Kind is a way to fail.
type Kind string

// The faults of calls.
const (
	None Kind = ""
	// Refused is a server error before the call takes effect.
	Refused Kind = "refused"
	// RateLimited is a refusal for calling too often.
	RateLimited Kind = "rate_limited"
	// Unacknowledged is a server error after the call took effect.
	Unacknowledged Kind = "unacknowledged"
	// CutOff ends the connection part-way through the answer.
	CutOff Kind = "cut_off"
	// BrokenStream ends a gRPC stream after a few messages.
	BrokenStream Kind = "broken_stream"
	// Lagging is the Storage Write API not knowing of a table yet.
	Lagging Kind = "lagging"
	// FailedJob is a BigQuery job that fails for a passing reason.
	FailedJob Kind = "failed_job"
)

// The faults of deliveries.
const (
	// Late puts a delivery off.
	Late Kind = "late"
	// Repeated delivers again some time after a success.
	Repeated Kind = "repeated"
	// Overlapping delivers twice at once.
	Overlapping Kind = "overlapping"
	// Lost drops a delivery without a word.
	Lost Kind = "lost"
)

// maxDelay is short enough for a person to wait out, and longer than most runs of a small file.
const maxDelay = 2 * time.Second

// Injector draws faults from a seeded sequence. A nil Injector draws none.
type Injector struct {
	mu     sync.Mutex
	rate   float64
	random *rand.Rand
	counts map[Kind]int
}

// New returns an Injector that spoils the given share of calls and deliveries.
func New(rate float64, seed uint64) *Injector {
	return &Injector{rate: rate, random: rand.New(rand.NewPCG(seed, 0)), counts: map[Kind]int{}}
}

// SetRate changes the share of calls and deliveries that fail.
func (in *Injector) SetRate(rate float64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rate = rate
}

// Counts says how often each fault was drawn.
func (in *Injector) Counts() map[Kind]int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return maps.Clone(in.counts)
}

// Draw returns None, or at the Injector's rate one of the given faults.
func (in *Injector) Draw(kinds ...Kind) Kind {
	if in == nil {
		return None
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(kinds) == 0 || in.random.Float64() >= in.rate {
		return None
	}
	kind := kinds[in.random.IntN(len(kinds))]
	in.counts[kind]++
	return kind
}

// Delay draws how late a delivery is.
func (in *Injector) Delay() time.Duration {
	return time.Duration(1+in.below(int(maxDelay/time.Millisecond))) * time.Millisecond
}

// JobReason returns "", or at the Injector's rate a passing reason for which a BigQuery job fails.
func (in *Injector) JobReason() string {
	if in.Draw(FailedJob) == None {
		return ""
	}
	reasons := []string{
		"jobBackendError",
		"jobInternalError",
		"jobRateLimitExceeded",
		"backendError",
		"internalError",
		"rateLimitExceeded",
	}
	return reasons[in.below(len(reasons))]
}

func (in *Injector) below(n int) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.random.IntN(n)
}
