package intake

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

const defaultWindow = time.Minute

// fileTrigger says what each object means to a pipeline.
type fileTrigger struct {
	*router
	name     string
	pipeline config.Pipeline
	// marker is nil if there is none.
	files, marker *pattern.Glob
	// markers are those that have been looked for, by their captures.
	markers map[string][]source.File
}

// routed is an arrival and its inbox.
type routed struct {
	arrival
	inbox string
}

func newFileTrigger(router *router, name string) (t *fileTrigger, err error) {
	t = &fileTrigger{router: router, name: name, markers: map[string][]source.File{}}
	t.pipeline, err = order.Find(t.config, name, "")
	if err != nil {
		return nil, err
	}
	settings := t.pipeline.Trigger
	if settings.Files == "" {
		return nil, failure.Invalid("pipeline %s has no trigger.files", name)
	}
	t.files, err = pattern.Compile(settings.Files, nil)
	if err == nil && settings.Marker != "" {
		t.marker, err = pattern.Compile(settings.Marker, nil)
	}
	return t, err
}

// match gives the captures in an object's name, if it is one of the files or is a marker.
func (t *fileTrigger) match(address string) (captures map[string]string, isMarker, matches bool) {
	if t.marker != nil {
		captures, isMarker = t.marker.Match(address)
	}
	if !isMarker {
		captures, matches = t.files.Match(address)
	}
	isSluices := strings.HasPrefix(address, t.runs.Root)
	return captures, isMarker, (isMarker || matches) && files.IsDelivery(address) && !isSluices
}

// arrivalOf gives nil for an object that starts nothing.
func (t *fileTrigger) arrivalOf(ctx context.Context, file source.File) (*routed, error) {
	captures, isMarker, matches := t.match(file.Address())
	if !matches {
		return nil, nil
	}
	file, err := t.described(ctx, file)
	isLate := t.marker != nil && !isMarker
	if err == nil && isLate {
		captures, matches, err = t.markerBefore(ctx, file, captures)
	}
	if !matches || err != nil {
		return nil, err
	}
	a := arrival{Key: keyOf("f", file.Generation, t.name, file.URI), Made: file.Created}
	a.Request = order.Request{Pipeline: t.name, Params: captures, Unattended: true, Once: true}
	a.Rank = cmp.Or(file.Created, t.runs.Now())
	route, err := t.routeOf(ctx, a.Request, a.Made)
	// A late file cannot go alone where each run takes the place of the last.
	switch {
	case t.pipeline.FindsOwnInput():
		a.Identity = file.ID()
	case isMarker || (isLate && !t.pipeline.To.Adds()):
		a.Identity, a.Marked = file.ID(), true
	default:
		a.Files = []source.File{file}
	}
	if batch := t.pipeline.Trigger.Batch; batch != nil && !file.Unpinned() {
		window := cmp.Or(batch.Window, defaultWindow)
		a.Due = t.runs.Now().Truncate(window).Add(window)
	}
	if t.marker != nil {
		return &routed{a, route.Inbox(0)}, err // A set and its late files keep their order.
	}
	return &routed{a, route.Inbox(source.Length(a.Files))}, err
}

// described fills in what an event left out. A file that has gone is left for its run to report.
func (t *fileTrigger) described(ctx context.Context, file source.File) (source.File, error) {
	if !file.Unpinned() && !file.Created.IsZero() {
		return file, nil
	}
	object, err := t.runs.Store.Stat(ctx, file.URI, file.Generation)
	if err == nil {
		file.Object = object
	}
	if failure.Final(err) {
		return file, nil
	}
	return file, err
}

// markerBefore reports whether a file came after its set's marker, and gives that one's captures.
func (t *fileTrigger) markerBefore(
	ctx context.Context, file source.File, captures map[string]string,
) (map[string]string, bool, error) {
	maps.DeleteFunc(captures, func(name, _ string) bool { return !slices.Contains(t.marker.Captures, name) })
	set := ledger.Key(captures)
	if _, isKnown := t.markers[set]; !isKnown {
		glob, err := pattern.Compile(t.pipeline.Trigger.Marker, captures)
		if err != nil {
			return nil, false, err
		}
		found, err := files.Matching(ctx, t.runs.Store, glob)
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return nil, false, err
		}
		t.markers[set] = found
	}
	isBefore := func(marker source.File) bool {
		return cmp.Or(marker.Created.Compare(file.Created), cmp.Compare(marker.Generation, file.Generation)) < 0
	}
	return captures, slices.ContainsFunc(t.markers[set], isBefore), nil
}
