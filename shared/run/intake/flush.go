package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/source"
)

// parcelsAtOnce bounds a listing. The next flush goes on.
const parcelsAtOnce = 5000

// flush takes an inbox from one state to the next. Twins may do so at once, and one state stands. Whatever a state
// asks for is done by each flush that finds it, so it does not matter where one dies.
type flush struct {
	launcher
	router  *router
	index   *ledger.Index[line]
	line    *line
	parcels []ledger.Record
	paused  map[string]time.Time
	// keptBefore is the parcel that stayed with the stored state.
	keptBefore string

	// read are the parcels whose arrivals are in the line or were, and arrived those arrivals.
	read    []ledger.Record
	arrived []arrival
	seen    ledger.Changes
	// isChanged says that the line is no longer as it is stored.
	isChanged bool

	// toDrive is a run that has been prepared, and that nothing else wakes.
	toDrive   *run.Run
	announced []arrival
	hasMore   bool
}

func (f *flush) advance(ctx context.Context) error {
	for _, next := range []func(context.Context) error{f.load, f.settle, f.takeIn, f.decide} {
		if err := next(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (f *flush) load(ctx context.Context) error {
	records := f.runs.Ledger
	err := blob.Together(ctx,
		func(ctx context.Context) (err error) { f.index, err = openInbox(ctx, records, f.inbox); return err },
		func(ctx context.Context) (err error) { f.paused, err = Pauses{f.runs}.Paused(ctx); return err },
		func(ctx context.Context) (err error) {
			f.parcels, err = records.List(ctx, ParcelsFolder+f.inbox+"/", "", parcelsAtOnce)
			return err
		},
		func(ctx context.Context) error { _, err := f.runs.History.Released(ctx); return err })
	if err == nil {
		f.line = &f.index.Head
		f.keptBefore = f.line.Kept
		f.line.Since = cmp.Or(f.line.Since, f.runs.Now().UTC())
	}
	return err
}

// settle does what the stored state asks for, and takes out of the line what is done.
func (f *flush) settle(ctx context.Context) error {
	before := f.line.all()
	err := blob.Each(ctx, f.line.Loose, func(ctx context.Context, _ int, l launch) error {
		return f.startLoose(ctx, l)
	})
	if err != nil {
		return err
	}
	f.isChanged = len(f.line.Loose) > 0
	f.line.Loose = nil
	if f.line.Active != nil {
		var result *run.Result
		result, f.toDrive, err = f.tend(ctx, *f.line.Active)
		if result != nil {
			f.line.end(*result)
			f.isChanged = true
		}
	}
	if err != nil || !f.isChanged {
		return err
	}
	return f.runs.Store.Delete(ctx, f.line.unneeded(before)...)
}

// takeIn adds what is new in the parcels. A crowd behind a run stays in its parcels, since storing the line again for
// each would take time that grows with its square.
func (f *flush) takeIn(ctx context.Context) error {
	waiting := count(f.line.Queue)
	for _, parcel := range f.parcels {
		if parcel.Name != f.line.Kept && waiting < maxShared {
			f.read = append(f.read, parcel)
			waiting += sizeOf(parcel)
		}
	}
	if f.line.Active != nil && waiting > run.Crowd {
		f.read = nil
	}
	contents := make([][]arrival, len(f.read))
	err := blob.Each(ctx, f.read, func(ctx context.Context, i int, parcel ledger.Record) error {
		_, err := f.runs.Ledger.Read(ctx, parcel, &contents[i]) // One that has gone was taken in.
		return err
	})
	if err != nil {
		return err
	}
	f.arrived = slices.Concat(contents...)
	fresh, err := f.unseen(ctx, f.arrived)
	if err == nil {
		fresh, err = withoutReleased(ctx, f.runs, fresh, f.line.Since)
	}
	if len(fresh) > 0 {
		f.line.add(fresh, func(a arrival) bool {
			route, _ := f.router.routeOf(ctx, a.Request, a.Made) // Without one, the order is minded.
			return !route.Appends
		})
	}
	if len(f.seen) > 0 {
		f.isChanged = true
		f.line.Kept = f.read[len(f.read)-1].Name
	}
	return err
}

// unseen leaves out the repeats, and notes the others as seen.
func (f *flush) unseen(ctx context.Context, arrivals []arrival) (fresh []arrival, err error) {
	keys := make([][]string, len(arrivals))
	for i, a := range arrivals {
		keys[i] = a.keys()
	}
	known, err := ledger.Look[int](ctx, f.index, slices.Concat(keys...))
	if err != nil {
		return nil, err
	}
	f.seen = ledger.Changes{}
	isNew := func(key string) bool {
		_, isKnown := known[key]
		if isKnown || f.seen[key] != nil {
			return false
		}
		f.seen[key] = 0
		return true
	}
	for i, a := range arrivals {
		var messages []source.Message
		for j, message := range a.messages() {
			if isNew(keys[i][j]) {
				messages = append(messages, message)
			}
		}
		switch {
		case len(messages) > 0:
			fresh = append(fresh, a.withMessages(messages))
		case len(a.messages()) == 0 && isNew(a.Key):
			a.Key = ""
			fresh = append(fresh, a)
		}
	}
	return fresh, nil
}

// decide stores the next state, and starts its run.
func (f *flush) decide(ctx context.Context) error {
	c := choice{f.router, f.inbox, f.index.Version() + 1, f.runs.Now(), f.paused}
	wasFree := f.line.Active == nil
	if err := f.line.choose(ctx, c); err != nil {
		return err
	}
	isNewRun := wasFree && f.line.Active != nil
	f.announced = f.line.announce(c)
	if !f.isChanged && !isNewRun && len(f.line.Loose)+len(f.announced) == 0 {
		return nil
	}
	err := f.index.Commit(ctx, f.seen)
	if err != nil {
		// A run that was prepared here belongs to the state before, and goes on whichever state follows.
		return errors.Join(err, f.wakeUndriven(ctx))
	}
	isOver := false
	if isNewRun {
		f.toDrive, isOver, err = f.start(ctx, *f.line.Active)
	}
	hasUnread := f.line.Active == nil && len(f.read) > 0 && len(f.parcels) > len(f.read)+1
	f.hasMore = isOver || len(f.line.Loose) > 0 || hasUnread
	return err
}

func (f *flush) wakeUndriven(ctx context.Context) error {
	if f.toDrive == nil {
		return nil
	}
	return f.runs.Queue.Wake(ctx, f.toDrive.ID, "start", 0)
}

// finish drives the new run, and tidies beside it.
func (f *flush) finish(ctx context.Context) error {
	tidied := make(chan error)
	go func() { tidied <- f.tidy(ctx) }()
	var err error
	if f.toDrive != nil {
		err = f.runs.Drive(ctx, f.toDrive)
	}
	return cmp.Or(err, <-tidied)
}

func (f *flush) tidy(ctx context.Context) error {
	for _, a := range f.announced {
		if _, err := f.guest(ctx, a); err != nil {
			return err
		}
	}
	now := f.runs.Now()
	if due := f.line.nextDue(now); !due.IsZero() {
		// The task that was made for it may be this one, come early by this instance's clock.
		if err := f.runs.Queue.Flush(ctx, f.inbox, due.Add(time.Second), "due"); err != nil {
			return err
		}
	}
	if err := cmp.Or(f.index.Tidy(ctx), f.runs.Store.Delete(ctx, f.line.unneeded(f.arrived)...)); err != nil {
		return err
	}
	return f.runs.Ledger.Delete(ctx, f.spentParcels()...)
}

func (f *flush) spentParcels() (spent []ledger.Record) {
	isRead := map[string]bool{f.keptBefore: true}
	for _, parcel := range f.read {
		isRead[parcel.Name] = true
	}
	for _, parcel := range f.parcels {
		if isRead[parcel.Name] && (parcel.Name != f.line.Kept || f.line.isIdle()) {
			spent = append(spent, parcel)
		}
	}
	return spent
}
