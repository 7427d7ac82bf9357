package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// Sizes shape an Index.
type Sizes struct {
	// Root is how many bytes of changes the root holds before they move down, and Leaf the most bytes in a leaf.
	Root, Leaf int
	// Branches is the most that a node has.
	Branches int
}

// Index is one version of a sorted map with any number of keys, and of a Head that changes with it. Thousands of
// keys share a record. A change stores the next numbered root, so it is seen whole or not at all, and only one
// can follow a version.
type Index[H any] struct {
	Head H

	folder string
	nodes  tree
	roots  Series
	number int64
	root   root[H]
	// These two are for Tidy.
	superseded []Record
	spare      []string
}

type root[H any] struct {
	Head H `json:"head"`
	// Token tells the root from a twin's.
	Token string `json:"token"`
	// Recent are the changes that have not moved down to the Branches.
	Recent   []item   `json:"recent,omitempty"`
	Branches []branch `json:"branches,omitempty"`
	// Spare are the nodes that only the version before needs. They stay until the next, for those who are reading.
	Spare []string `json:"spare,omitempty"`
}

// OpenIndex reads the latest version of the index in a folder. One that does not exist is empty.
func OpenIndex[H any](ctx context.Context, l *Ledger, folder string) (*Index[H], error) {
	x := &Index[H]{folder: folder, nodes: tree{l, folder + "/nodes/"}, roots: l.Series(folder + "/root")}
	number, err := x.roots.Latest(ctx, &x.root)
	x.number, x.Head = number, x.root.Head
	return x, err
}

// Latest gives the index itself if no version has followed it, which takes no decoding.
func (x *Index[H]) Latest(ctx context.Context) (*Index[H], error) {
	if number, err := x.roots.Last(ctx); number == x.number || err != nil {
		return x, err
	}
	return OpenIndex[H](ctx, x.nodes.ledger, x.folder)
}

// Version counts the changes so far.
func (x *Index[H]) Version() int64 { return x.number }

// Look gives the values of those keys that an index has. Like Scan, it gives ErrOvertaken if the version is too old
// to be read.
func Look[V, H any](ctx context.Context, x *Index[H], keys []string) (map[string]V, error) {
	var recent, deeper []item
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if at, found := search(x.root.Recent, key); found {
			recent = append(recent, x.root.Recent[at])
		} else {
			deeper = append(deeper, item{Key: key})
		}
	}
	if err := x.nodes.fill(ctx, node{Branches: x.root.Branches}, deeper); err != nil {
		return nil, err
	}
	values := map[string]V{}
	for _, it := range slices.DeleteFunc(append(recent, deeper...), item.isRemoval) {
		var value V
		if err := json.Unmarshal(it.Value, &value); err != nil {
			return nil, err
		}
		values[it.Key] = value
	}
	return values, nil
}

// Scan visits the keys from one up to another in order, for as long as visit returns true.
func Scan[V, H any](ctx context.Context, x *Index[H], from, to string, visit func(key string, value V) bool) error {
	var undecoded error
	give := func(it item) bool {
		if it.isRemoval() {
			return true
		}
		var value V
		undecoded = json.Unmarshal(it.Value, &value)
		return undecoded == nil && visit(it.Key, value)
	}
	recent := within(x.root.Recent, from, to)
	more, err := x.nodes.walk(ctx, node{Branches: x.root.Branches}, from, to, func(it item) bool {
		for len(recent) > 0 && recent[0].Key <= it.Key {
			newer := recent[0]
			recent = recent[1:]
			if newer.Key == it.Key {
				it = newer
			} else if !give(newer) {
				return false
			}
		}
		return give(it)
	})
	for ; more && len(recent) > 0; recent = recent[1:] {
		more = give(recent[0])
	}
	return errors.Join(err, undecoded)
}

// Changes are new values by key. A nil value removes its key.
type Changes map[string]any

// Commit stores the next version, with Head as it is now. ErrOvertaken says that there is a later version than this
// was to be, which may or may not have these changes. After an error the index must be opened again.
func (x *Index[H]) Commit(ctx context.Context, changes Changes) error {
	w := &rewrite{tree: x.nodes, token: rand.Text() + "-"}
	next, err := x.rootAfter(ctx, w, changes)
	if err != nil {
		return errors.Join(err, w.abandon(ctx))
	}
	standing, err := Settle(ctx, w.ledger, x.roots.Name(x.number+1), next)
	if errors.Is(err, errJustRemoved) {
		return ErrOvertaken // The root that took the number has been superseded already.
	}
	if err != nil {
		return err
	}
	if standing.Token != next.Token {
		return errors.Join(ErrOvertaken, w.abandon(ctx))
	}
	// The number may have been free only because its root was superseded long ago.
	all, err := w.ledger.List(ctx, x.roots.folder, "", 0)
	if err != nil {
		return err
	}
	if len(all) == 0 || all[0].Name != countdown(x.number+1) {
		return ErrOvertaken
	}
	x.superseded, x.spare = all[1:], x.root.Spare
	x.root = next
	x.number++
	return nil
}

// Tidy removes what the last Commit has made needless. It is apart, so that nothing need wait for it.
func (x *Index[H]) Tidy(ctx context.Context) error {
	l := x.nodes.ledger
	return errors.Join(l.Delete(ctx, x.superseded...), l.removeEach(ctx, x.nodes.folder, x.spare))
}

func (x *Index[H]) rootAfter(ctx context.Context, w *rewrite, changes Changes) (next root[H], err error) {
	items := make([]item, len(changes))
	for i, key := range slices.Sorted(maps.Keys(changes)) {
		items[i].Key = key
		if changes[key] != nil {
			items[i].Value, err = json.Marshal(changes[key])
		}
		if err != nil {
			return next, err
		}
	}
	next = root[H]{Head: x.Head, Token: w.token, Recent: merged(x.root.Recent, items), Branches: x.root.Branches}
	if bytesOf(next.Recent) <= w.ledger.Sizes.Root {
		return next, nil
	}
	next.Branches, next.Spare, err = w.applied(ctx, node{Branches: next.Branches}, next.Recent)
	next.Recent = nil
	for err == nil && len(next.Branches) > w.ledger.Sizes.Branches {
		next.Branches, err = w.forks(ctx, next.Branches)
	}
	return next, err
}

// abandon removes the nodes of a change that did not take effect.
func (w *rewrite) abandon(ctx context.Context) error {
	if w.written.Load() == 0 {
		return nil
	}
	return w.ledger.Remove(ctx, w.folder+w.token)
}

// Again repeats some work while it is overtaken. It gives up on what can only be a record that has been lost.
func Again(work func() error) error {
	const attempts = 100
	err := work()
	for attempt := 1; attempt < attempts && errors.Is(err, ErrOvertaken); attempt++ {
		err = work()
	}
	return err
}
