package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bqsluice/sluice/shared/durable/blob"
)

// item is a key and its value. One with no value stands for the key's removal.
type item struct {
	Key   string          `json:"k"`
	Value json.RawMessage `json:"v,omitempty"`
}

func (it item) isRemoval() bool { return it.Value == nil }

// branch names a node, and the least and greatest keys under it.
type branch struct {
	First string `json:"first"`
	Last  string `json:"last"`
	Name  string `json:"name"`
}

// node is a record of an Index that never changes. It has items or branches, in order.
type node struct {
	Items    []item   `json:"items,omitempty"`
	Branches []branch `json:"branches,omitempty"`
}

// tree reads and writes the nodes of a B-tree.
type tree struct {
	ledger *Ledger
	folder string
}

func (t tree) read(ctx context.Context, b branch) (n node, err error) {
	found, err := t.ledger.Recall(ctx, t.folder+b.Name, &n)
	if err == nil && !found {
		err = fmt.Errorf("%s has been replaced: %w", t.folder+b.Name, ErrOvertaken)
	}
	return n, err
}

func search(items []item, key string) (int, bool) {
	return slices.BinarySearchFunc(items, key, func(it item, key string) int { return strings.Compare(it.Key, key) })
}

// shareOut gives each branch the items that belong under it. One between two branches goes to the earlier.
func shareOut(branches []branch, items []item) [][]item {
	shares := make([][]item, len(branches))
	for i := len(branches) - 1; i > 0; i-- {
		from, _ := search(items, branches[i].First)
		items, shares[i] = items[:from], items[from:]
	}
	if len(branches) > 0 {
		shares[0] = items
	}
	return shares
}

// fill gives the wanted items that have no value yet the one that the tree has, if any.
func (t tree) fill(ctx context.Context, n node, wanted []item) error {
	for i := range wanted {
		if at, found := search(n.Items, wanted[i].Key); found {
			wanted[i].Value = n.Items[at].Value
		}
	}
	return blob.Each(ctx, shareOut(n.Branches, wanted), func(ctx context.Context, i int, share []item) error {
		under := n.Branches[i]
		from, _ := search(share, under.First)
		if from == len(share) || share[from].Key > under.Last {
			return nil
		}
		child, err := t.read(ctx, under)
		if err != nil {
			return err
		}
		return t.fill(ctx, child, share)
	})
}

// walk visits the items from one key up to another, and reports whether visit wants more. It reads further ahead the
// longer it goes on.
func (t tree) walk(ctx context.Context, n node, from, to string, visit func(item) bool) (bool, error) {
	for _, it := range within(n.Items, from, to) {
		if !visit(it) {
			return false, nil
		}
	}
	isOutside := func(b branch) bool { return b.Last < from || b.First >= to }
	branches := slices.DeleteFunc(slices.Clone(n.Branches), isOutside)
	for ahead := 1; len(branches) > 0; ahead = min(2*ahead, blob.Parallel/2) {
		children := make([]node, min(ahead, len(branches)))
		err := blob.Each(ctx, children, func(ctx context.Context, i int, _ node) (err error) {
			children[i], err = t.read(ctx, branches[i])
			return err
		})
		if err != nil {
			return false, err
		}
		for _, child := range children {
			if more, err := t.walk(ctx, child, from, to, visit); !more {
				return false, err
			}
		}
		branches = branches[len(children):]
	}
	return true, nil
}

func within(items []item, from, to string) []item {
	begin, _ := search(items, from)
	end, _ := search(items, to)
	return items[begin:max(begin, end)]
}

// merged gives the items of both in order. Where both have a key, the newer stands.
func merged(older, newer []item) []item {
	all := make([]item, 0, len(older)+len(newer))
	for _, it := range newer {
		at, found := search(older, it.Key)
		all = append(append(all, older[:at]...), it)
		older = older[at:]
		if found {
			older = older[1:]
		}
	}
	return append(all, older...)
}

func bytesOf(items []item) (bytes int) {
	const punctuation = 14
	for _, it := range items {
		bytes += len(it.Key) + len(it.Value) + punctuation
	}
	return bytes
}

// rewrite is one change to a tree. It copies the nodes that it touches, under names of its own.
type rewrite struct {
	tree
	// token starts the names of its nodes.
	token   string
	written atomic.Int64
}

// applied gives a node's place in the tree after some changes, and the names of the nodes that are no longer in it.
func (w *rewrite) applied(ctx context.Context, n node, changes []item) (after []branch, spare []string, err error) {
	if len(n.Branches) == 0 {
		after, err = w.leaves(ctx, slices.DeleteFunc(merged(n.Items, changes), item.isRemoval))
		return after, nil, err
	}
	places := make([][]branch, len(n.Branches))
	spares := make([][]string, len(n.Branches))
	err = blob.Each(ctx, shareOut(n.Branches, changes), func(ctx context.Context, i int, share []item) error {
		if len(share) == 0 {
			places[i] = n.Branches[i : i+1]
			return nil
		}
		child, err := w.read(ctx, n.Branches[i])
		if err == nil {
			places[i], spares[i], err = w.applied(ctx, child, share)
		}
		if err == nil && len(child.Branches) > 0 {
			places[i], err = w.forks(ctx, places[i])
		}
		spares[i] = append(spares[i], n.Branches[i].Name)
		return err
	})
	return slices.Concat(places...), slices.Concat(spares...), err
}

// leaves stores items in nodes of about equal size.
func (w *rewrite) leaves(ctx context.Context, items []item) ([]branch, error) {
	var nodes []node
	for _, some := range evenly(items, bytesOf(items)/w.ledger.Sizes.Leaf+1) {
		nodes = append(nodes, node{Items: some})
	}
	return w.store(ctx, nodes)
}

// forks stores branches in nodes of about equal size.
func (w *rewrite) forks(ctx context.Context, branches []branch) ([]branch, error) {
	var nodes []node
	for _, some := range evenly(branches, len(branches)/(w.ledger.Sizes.Branches+1)+1) {
		nodes = append(nodes, node{Branches: some})
	}
	return w.store(ctx, nodes)
}

func evenly[T any](all []T, count int) [][]T {
	return slices.Collect(slices.Chunk(all, max((len(all)+count-1)/count, 1)))
}

func (w *rewrite) store(ctx context.Context, nodes []node) ([]branch, error) {
	branches := make([]branch, len(nodes))
	return branches, blob.Each(ctx, nodes, func(ctx context.Context, i int, n node) error {
		b := branch{Name: fmt.Sprint(w.token, w.written.Add(1))}
		if len(n.Items) > 0 {
			b.First, b.Last = n.Items[0].Key, n.Items[len(n.Items)-1].Key
		} else {
			b.First, b.Last = n.Branches[0].First, n.Branches[len(n.Branches)-1].Last
		}
		branches[i] = b
		_, err := w.ledger.Put(ctx, w.folder+b.Name, n)
		return err
	})
}
