package intake

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

// arrival is a file, a signal, some messages or a run, waiting in an inbox.
type arrival struct {
	// Request has a file if it can share a run. It has an Identity otherwise, or is only a sketch of Run's.
	order.Request
	// Key is the same for a repeat. Messages each have their own.
	Key string `json:"key,omitempty"`
	// Made is when its object was. Rank orders the inbox.
	Made time.Time `json:"made,omitzero"`
	Rank time.Time `json:"rank"`
	// Due is the end of its window, if it waits for a batch.
	Due time.Time `json:"due,omitzero"`
	// Run is set if it has a run of its own.
	Run string `json:"run,omitempty"`
	// Most, if set, bounds the run that it shares, since a larger one has failed.
	Most int `json:"most,omitempty"`
	// Awaited says that AwaitTaken waits for it.
	Awaited bool `json:"awaited,omitempty"`
}

// keyOf starts with a number that grows with time, so that the keys of a burst lie together.
func keyOf(kind string, moment int64, parts ...any) string {
	return fmt.Sprintf("%s%014x%s", kind, moment, ledger.Key(parts...)[:16])
}

func messageKey(pipeline string, message source.Message) string {
	var moment int64
	if !message.Repeatable && !message.Published.IsZero() {
		moment = message.Published.UnixMilli()
	}
	return keyOf("m", moment, pipeline, message.ID)
}

func (a arrival) messages() []source.Message {
	if len(a.Files) == 0 || a.Run != "" {
		return nil
	}
	return a.Files[0].Messages
}

// withMessages gives an arrival of some of this one's messages.
func (a arrival) withMessages(messages []source.Message) arrival {
	file := a.Files[0]
	file.Messages = messages
	a.Files = []source.File{file}
	return a
}

// apart gives each of its messages as an arrival of its own.
func (a arrival) apart() []arrival {
	messages := a.messages()
	if len(messages) == 0 {
		return []arrival{a}
	}
	singles := make([]arrival, len(messages))
	for i, message := range messages {
		singles[i] = a.withMessages([]source.Message{message})
		singles[i].Rank = cmp.Or(message.Published, a.Rank)
	}
	return singles
}

func (a arrival) keys() []string {
	if len(a.messages()) == 0 {
		return []string{a.Key}
	}
	keys := make([]string, len(a.messages()))
	for i, message := range a.messages() {
		keys[i] = messageKey(a.Pipeline, message)
	}
	return keys
}

// ownRun gives the ID of the run that it has, or would have alone.
func (a arrival) ownRun() string {
	if a.Run != "" {
		return a.Run
	}
	request := a.Request
	if len(a.Files) > 0 {
		request.Identity = a.Files[0].ID()
	}
	return request.ID()
}

// count gives how many files, runs and messages there are.
func count(arrivals []arrival) (total int) {
	for _, a := range arrivals {
		total += max(len(a.messages()), 1)
	}
	return total
}
