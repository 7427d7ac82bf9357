package intake

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/source"
)

const (
	watchFolder = "watched/"
	// eventDelay is how long a file's event is given. Taking the file in sooner would only be needless.
	eventDelay = 15 * time.Second
	// restPerObject spaces out the listings of a large folder, which are billed, to one call in 100 seconds.
	restPerObject = 100 * time.Millisecond
	// overlap is how long before the last pass an object may claim to have been made, and yet not have been there.
	overlap = 24 * time.Hour
)

// watch is how far the search for a pipeline's lost events has come.
type watch struct {
	// Settings stand for the trigger and the destination. With others it is a new pipeline.
	Settings string `json:"settings"`
	// Since is the earliest that a file may have been made. It is never before the pipeline was first seen.
	Since time.Time `json:"since"`
	// Began is when the pass that is under way did, and From where it goes on.
	Began time.Time `json:"began,omitzero"`
	From  string    `json:"from,omitempty"`
	Next  time.Time `json:"next,omitzero"`
}

// FindLost takes in the files whose events never came, but none from before their pipeline.
func (in Intake) FindLost(ctx context.Context) error {
	c := in.runs.Config()
	isWatched := func(name string) bool { return strings.HasPrefix(c.Pipelines[name].Trigger.Files, "gs://") }
	var errs []error
	for _, name := range c.Names() {
		if isWatched(name) {
			errs = append(errs, in.findLost(ctx, name))
		}
	}
	// A pipeline that comes back is new.
	records, err := in.runs.Ledger.List(ctx, watchFolder, "", 0)
	gone := slices.DeleteFunc(records, func(record ledger.Record) bool { return isWatched(path.Dir(record.Name)) })
	return errors.Join(append(errs, err, in.runs.Ledger.Delete(ctx, gone...))...)
}

func (in Intake) findLost(ctx context.Context, pipeline string) error {
	s, err := in.newScan(pipeline)
	if err != nil {
		return err
	}
	p, now := s.pipeline, in.runs.Now()
	connections, _ := json.Marshal(s.config.Connections) // Settings always encode.
	settings := ledger.Key(p.Trigger.Files, p.Trigger.Marker, p.To.Table, p.To.Files, p.To.SQL, p.To.Topic,
		p.Connection, p.To.Connection, string(connections))
	var state watch
	states := in.runs.Ledger.Series(watchFolder + pipeline)
	number, err := states.Latest(ctx, &state)
	switch {
	case err != nil || (state.Settings == settings && now.Before(state.Next)):
		return err
	case state.Settings != settings:
		state = watch{Settings: settings, Since: now, Next: now.Add(eventDelay)}
	default:
		err = s.lookForLost(ctx, &state, now)
	}
	if err != nil {
		return err
	}
	return states.Supersede(ctx, number+1, state)
}

func (s scan) lookForLost(ctx context.Context, state *watch, now time.Time) error {
	if state.From == "" {
		state.Began = now
	}
	objects, from, err := s.page(ctx, state.From)
	if err != nil {
		return err
	}
	state.From, state.Next = from, now.Add(max(time.Duration(len(objects))*restPerObject, eventDelay))
	isOutside := func(o source.File) bool { return o.Created.Before(state.Since) || now.Sub(o.Created) < eventDelay }
	missed, err := s.missed(ctx, slices.DeleteFunc(objects, isOutside))
	for inbox, arrivals := range missed {
		if err == nil {
			err = s.send(ctx, inbox, arrivals)
		}
	}
	if checked := state.Began.Add(-overlap); from == "" && checked.After(state.Since) {
		state.Since = checked
	}
	return err
}
