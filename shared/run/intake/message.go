package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

// Received takes in a message whose body is rows for a pipeline.
func (in Intake) Received(ctx context.Context, pipeline string, message source.Message, body []byte) error {
	return in.Gather(ctx, pipeline, message, body, time.Time{})
}

// Gather is Received for a message that waits for others until some time, and that AwaitTaken waits for.
func (in Intake) Gather(
	ctx context.Context, pipeline string, message source.Message, body []byte, due time.Time,
) error {
	router := in.routers.current()
	a := arrival{Request: order.Request{Pipeline: pipeline, Unattended: true, Once: true}, Rank: in.runs.Now()}
	a.Due, a.Awaited = due, !due.IsZero()
	if !message.Published.IsZero() {
		a.Rank = message.Published
	}
	made := message.Published
	if message.Repeatable {
		made = time.Time{}
	}
	route, err := router.routeOf(ctx, a.Request, made)
	if err != nil {
		return err
	}
	a.Made = made
	sent := letter{arrival: a, message: &message, body: body}
	if p := router.config.Pipelines[pipeline]; p.From.PGP == nil && files.AreLines(files.OptionsOf(p)) {
		sent.body, message.Line = asLine(body)
	}
	return in.post.send(ctx, route.Inbox(0), sent)
}

// asLine puts a JSON object on one line. Any other body stays as it is.
func asLine(body []byte) ([]byte, bool) {
	var line bytes.Buffer
	if json.Compact(&line, body) != nil || line.Bytes()[0] != '{' {
		return body, false
	}
	return append(line.Bytes(), '\n'), true
}

// bundle gives the arrivals of some letters, and the bodies of their messages.
func bundle(letters []letter) (arrivals []arrival, bodies []byte) {
	letters = slices.Clone(letters)
	slices.SortStableFunc(letters, func(a, b letter) int { return a.Rank.Compare(b.Rank) })
	for _, l := range letters {
		if l.message == nil {
			arrivals = append(arrivals, l.arrival)
			continue
		}
		message := *l.message
		message.Offset, message.Size = int64(len(bodies)), int64(len(l.body))
		bodies = append(bodies, l.body...)
		l.Files = []source.File{{Body: source.MessageBody, Label: "messages", Messages: []source.Message{message}}}
		arrivals = append(arrivals, l.arrival)
	}
	return grouped(arrivals), bodies
}

// grouped makes one file of neighbours that are lines of one object, which is read far faster than each by itself.
func grouped(arrivals []arrival) (groups []arrival) {
	isLines := func(a arrival) bool { return len(a.messages()) > 0 && a.messages()[0].Line }
	for i, a := range arrivals {
		before := arrivals[max(i-1, 0)]
		areLines := i > 0 && isLines(a) && isLines(before)
		if !areLines || a.Pipeline != before.Pipeline || a.Files[0].URI != before.Files[0].URI {
			groups = append(groups, a.clipped())
			continue
		}
		group := &groups[len(groups)-1]
		*group = group.withMessages(append(group.messages(), a.messages()...))
	}
	return groups
}

// clipped makes sure that adding to its messages overwrites no other arrival's.
func (a arrival) clipped() arrival {
	if len(a.messages()) == 0 {
		return a
	}
	return a.withMessages(slices.Clip(a.messages()))
}
