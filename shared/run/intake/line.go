package intake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

const (
	// maxShared and maxSharedBytes bound a shared run, and so how long those behind it wait.
	maxShared      = 50_000
	maxSharedBytes = 64 << 30
	// maxLoose is how many runs that need no turn are started at once.
	maxLoose        = 500
	defaultMaxFiles = 1000
	// dailyLoads leaves a table's owner a hundred of the load jobs that it may have in a day.
	dailyLoads = 1400
)

// line is the state of an inbox. Its methods only work it out, and call no service.
type line struct {
	// Since is when the inbox was first used.
	Since time.Time `json:"since"`
	Queue []arrival `json:"queue,omitempty"`
	// Active is the run that must end before the next starts. Loose ones need only to be started.
	Active *launch  `json:"active,omitempty"`
	Loose  []launch `json:"loose,omitempty"`
	// Kept is the parcel that stays.
	Kept string `json:"kept,omitempty"`
	// Loads counts the appends of the last day, by hour.
	Loads map[int64]int `json:"loads,omitempty"`
}

// launch is a run that an inbox has decided on.
type launch struct {
	Arrivals []arrival `json:"arrivals"`
	// Identity is set if they share a run, which is a batch if they waited for that.
	Identity    string `json:"identity,omitempty"`
	SparesLoads bool   `json:"spares_loads,omitempty"`
	Late        bool   `json:"late,omitempty"`
}

func (l launch) run() string {
	if l.Identity == "" {
		return l.Arrivals[0].ownRun()
	}
	return order.Request{Pipeline: l.Arrivals[0].Pipeline, Identity: l.Identity}.ID()
}

func (l *line) isIdle() bool { return l.Active == nil && len(l.Loose)+len(l.Queue) == 0 }

// all gives whatever the inbox has not finished with.
func (l *line) all() []arrival {
	all := slices.Clone(l.Queue)
	for _, loose := range l.Loose {
		all = append(all, loose.Arrivals...)
	}
	if l.Active != nil {
		all = append(all, l.Active.Arrivals...)
	}
	return all
}

// unneeded gives the objects of messages that some arrivals have, and that the inbox has no more use for.
func (l *line) unneeded(arrivals []arrival) []blob.Object {
	objects := map[string]blob.Object{}
	for _, a := range arrivals {
		if len(a.messages()) > 0 {
			objects[a.Files[0].URI] = a.Files[0].Object
		}
	}
	for _, a := range l.all() {
		if len(a.messages()) > 0 {
			delete(objects, a.Files[0].URI)
		}
	}
	return slices.Collect(maps.Values(objects))
}

// add keeps the queue in order. Where that matters it goes by each message, since the groups of two instances overlap.
func (l *line) add(arrivals []arrival, mindsOrder func(arrival) bool) {
	all := append(l.Queue, arrivals...)
	l.Queue = nil
	for _, a := range all {
		if len(a.messages()) > 1 && mindsOrder(a) {
			l.Queue = append(l.Queue, a.apart()...)
		} else {
			l.Queue = append(l.Queue, a)
		}
	}
	generation := func(a arrival) int64 {
		if len(a.Files) == 0 {
			return 0
		}
		return a.Files[0].Generation
	}
	slices.SortStableFunc(l.Queue, func(a, b arrival) int {
		return cmp.Or(a.Rank.Compare(b.Rank), cmp.Compare(generation(a), generation(b)))
	})
	l.Queue = grouped(l.Queue)
}

// end follows the end of the active run, and takes back what that has left.
func (l *line) end(result run.Result) {
	var back []arrival
	if result.Back > 0 {
		back = slices.Clone(l.Active.Arrivals[result.Back-1:])
	}
	if result.Back == 1 { // It got nowhere, so the next must have smaller pieces.
		var singles []arrival
		for _, a := range back {
			singles = append(singles, a.apart()...)
		}
		back = singles
		for _, a := range back {
			if messages := a.messages(); len(messages) > 0 {
				messages[0].Line = false
			}
		}
	}
	for i := range back {
		if result.Split {
			back[i].Most = (len(back) + 1) / 2
		}
	}
	l.Active = nil
	l.Queue = append(back, l.Queue...)
}

// choice is what a line goes by in choosing its next run.
type choice struct {
	*router
	inbox string
	// number is that of the state which is being made.
	number int64
	now    time.Time
	paused map[string]time.Time
}

func (c choice) isHeld(a arrival) bool {
	_, isPaused := c.paused[a.Pipeline]
	return a.Due.After(c.now) || (isPaused && !a.Manual)
}

// choose takes the next run out of the queue, or all that need no turn.
func (l *line) choose(ctx context.Context, c choice) error {
	for l.Active == nil && len(l.Loose) < maxLoose {
		first := slices.IndexFunc(l.Queue, func(a arrival) bool { return !c.isHeld(a) })
		if first < 0 {
			return nil
		}
		head := l.Queue[first]
		route, err := c.routeOf(ctx, head.Request, head.Made)
		if err != nil {
			return err
		}
		next := launch{Late: c.inbox != route.Inbox(0) && route.Appends}
		places, err := l.companions(ctx, c, first, route)
		if err != nil {
			return err
		}
		if len(places) > 0 {
			next.Identity = fmt.Sprintf("number %d of inbox %s since %d", c.number, c.inbox, l.Since.UnixMicro())
			next.Arrivals = l.takeAll(places)
		} else {
			next.Arrivals = []arrival{l.takeOne(first)}
		}
		if route.Appends {
			next.SparesLoads = !l.countLoad(c.now)
		}
		isLoose := c.inbox == run.RouteWithoutTurns(head.Pipeline).Inbox(0) && next.Identity == ""
		if isLoose {
			l.Loose = append(l.Loose, next)
		} else {
			l.Active = &next
		}
	}
	return nil
}

// companions gives the places of those that share a run with the first, its own too, or none if it goes alone.
func (l *line) companions(ctx context.Context, c choice, first int, route run.Route) (places []int, err error) {
	head := l.Queue[first]
	isBatch, isMessage := !head.Due.IsZero(), len(head.messages()) > 0
	most := cmp.Or(head.Most, maxShared)
	if batch := c.config.Pipelines[head.Pipeline].Trigger.Batch; isBatch && batch != nil {
		most = cmp.Or(batch.MaxFiles, defaultMaxFiles)
	}
	isWorthIt := route.Shares && most > 1 && (isMessage || len(l.Queue) > run.Crowd)
	if !canShare(head) || (!isBatch && !isWorthIt) {
		return nil, nil
	}
	kind, names := c.kindOf(head.Request), map[string]bool{}
	var bytes int64
	for place := first; place < len(l.Queue) && len(places) < most && bytes < maxSharedBytes; place++ {
		a := l.Queue[place]
		if c.isHeld(a) {
			continue
		}
		isAlike := canShare(a) && a.Due.IsZero() != isBatch && c.kindOf(a.Request) == kind
		if !isAlike || (isBatch && !maps.Equal(a.Params, head.Params)) {
			other, err := c.routeOf(ctx, a.Request, a.Made)
			if mayPass := isBatch || (route.Appends && other.Appends && canShare(a)); !mayPass || err != nil {
				return unlessLone(places, head), err
			}
			continue
		}
		// A second version of a file must find the first one loaded.
		if file := a.Files[0]; file.Body == "" && names[file.Address()] {
			break
		}
		names[a.Files[0].Address()] = true
		bytes += source.Length(a.Files)
		places = append(places, place)
	}
	return unlessLone(places, head), nil
}

func canShare(a arrival) bool { return len(a.Files) == 1 && !a.Files[0].Unpinned() }

// unlessLone lets a file that has found no company have its own run.
func unlessLone(places []int, head arrival) []int {
	if len(places) == 1 && head.Due.IsZero() && len(head.messages()) == 0 {
		return nil
	}
	return places
}

func (l *line) takeAll(places []int) (taken []arrival) {
	var left []arrival
	for place, a := range l.Queue {
		if len(taken) < len(places) && places[len(taken)] == place {
			taken = append(taken, a)
		} else {
			left = append(left, a)
		}
	}
	l.Queue = left
	return taken
}

// takeOne leaves all but the first of a group's messages.
func (l *line) takeOne(place int) arrival {
	a := l.Queue[place]
	if messages := a.messages(); len(messages) > 1 {
		l.Queue[place] = a.withMessages(messages[1:])
		return a.withMessages(messages[:1])
	}
	l.Queue = slices.Delete(l.Queue, place, place+1)
	return a
}

// countLoad reports whether the table's quota has room for another load job, and counts it if so.
func (l *line) countLoad(now time.Time) bool {
	const hoursInDay = 24
	hour := now.Unix() / int64(time.Hour/time.Second)
	loads := map[int64]int{}
	total := 0
	for earlier, count := range l.Loads {
		if earlier >= hour-hoursInDay {
			loads[earlier] = count
			total += count
		}
	}
	if total < dailyLoads {
		loads[hour]++
	}
	l.Loads = loads
	return total < dailyLoads
}

// announce gives a run of its own to each of the few that must wait, so that it can be seen and cancelled.
func (l *line) announce(c choice) (announced []arrival) {
	if l.Active == nil || count(l.Queue) > run.Crowd {
		return nil
	}
	for i, a := range l.Queue {
		if a.Run == "" && a.Due.IsZero() && len(a.messages()) == 0 && !c.isHeld(a) {
			l.Queue[i].Run = a.ownRun()
			announced = append(announced, l.Queue[i])
		}
	}
	return announced
}

// nextDue gives when the first window that is still open ends, or the zero time.
func (l *line) nextDue(now time.Time) (next time.Time) {
	for _, a := range l.Queue {
		if a.Due.After(now) && (next.IsZero() || a.Due.Before(next)) {
			next = a.Due
		}
	}
	return next
}
