package files

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Memory knows which files have been appended to a table, by name and content.
type Memory struct {
	Ledger   *ledger.Ledger
	Table    table.Name
	Pipeline string
	// IsOther reports whether a name is that of another pipeline of today's config. What such a one has loaded is
	// its own affair. Any other name is one that this pipeline may have had.
	IsOther func(pipeline string) bool
	// Released gives the pipelines that ran under format 1, which has a record for each file.
	Released func(context.Context) ([]string, error)
	Variant  Variant
	// Resent says what becomes of new content under a name that is loaded.
	Resent string
	// Reload takes every file for a new one.
	Reload bool
}

// Variant is what makes another delivery of the same file.
type Variant struct {
	// Part chooses a piece of each file, such as a sheet.
	Part string
	// Params are those that came with the files. Those that Trigger finds in a file's name add nothing to it.
	Params  map[string]string
	Trigger *pattern.Glob
}

// ID is the same for all versions of a delivery. It starts with the address, so that the files of a burst lie together.
func (v Variant) ID(file source.File) string {
	if len(file.Messages) > 0 {
		return file.ID()
	}
	params := maps.Clone(v.Params)
	if file.Params != nil {
		params = maps.Clone(file.Params)
	}
	if len(params) > 0 && v.Trigger != nil {
		captures, _ := v.Trigger.Match(file.Address())
		maps.DeleteFunc(params, func(name, value string) bool { return captures[name] == value })
	}
	if v.Part == "" && len(params) == 0 {
		return file.Address()
	}
	return file.Address() + "#" + ledger.Key(v.Part, params)
}

// load is one append of a file. A file's key holds the latest load by each pipeline, and its contentKey an earlier one.
type load struct {
	Pipeline string `json:"p"`
	Run      string `json:"run"`
	// Table is when the table was made, so that the load is void once that is dropped.
	Table      int64  `json:"t"`
	Generation int64  `json:"g"`
	Size       int64  `json:"n"`
	CRC        uint32 `json:"crc"`
}

func (l load) hasContentOf(file source.File) bool { return l.Size == file.Size && l.CRC == file.CRC }

func contentKey(key string, size int64, crc uint32) string {
	return fmt.Sprintf("%s\n%d-%x", key, size, crc)
}

// memoryHead has the ticket of the last run that added to the memory, so that a late twin adds nothing.
type memoryHead struct {
	Ticket int64 `json:"ticket"`
}

type loads map[string][]load

func (m *Memory) open(ctx context.Context, files []source.File) (*ledger.Index[memoryHead], loads, error) {
	index, err := ledger.OpenIndex[memoryHead](ctx, m.Ledger, "appended/"+ledger.Key(m.Table))
	if err != nil {
		return nil, nil, err
	}
	var keys []string
	for _, file := range files {
		key := m.Variant.ID(file)
		keys = append(keys, key, contentKey(key, file.Size, file.CRC))
	}
	known, err := ledger.Look[[]load](ctx, index, keys)
	return index, known, err
}

// isBody spots the rows of a request or a message, which only its ID can show to be a repeat.
func isBody(file source.File) bool { return file.Body != "" }

func (m *Memory) isOwn(l load) bool { return l.Pipeline == m.Pipeline || !m.IsOther(l.Pipeline) }

func (m *Memory) recall(ctx context.Context, look source.TableLook, files []source.File) ([]source.Prior, error) {
	priors := make([]source.Prior, len(files))
	named := slices.DeleteFunc(slices.Clone(files), isBody)
	if m.Reload || len(named) == 0 {
		return priors, nil
	}
	var known loads
	var released []string
	var into *table.Info
	err := blob.Together(ctx,
		func(ctx context.Context) (err error) { _, known, err = m.open(ctx, named); return err },
		func(ctx context.Context) (err error) { released, err = m.Released(ctx); return err },
		func(context.Context) (err error) { into, err = look(); return err })
	if err != nil || into == nil {
		return priors, err
	}
	return priors, blob.Each(ctx, files, func(ctx context.Context, i int, file source.File) (err error) {
		if isBody(file) {
			return nil
		}
		var isKnown bool
		priors[i], isKnown = m.priorOf(file, known, into)
		if !isKnown {
			priors[i].Run, err = m.releasedLoad(ctx, released, into, file)
			priors[i].IsFresh = priors[i].Run == ""
		}
		return err
	})
}

// priorOf also reports whether the memory has the file's name.
func (m *Memory) priorOf(file source.File, known loads, into *table.Info) (source.Prior, bool) {
	counts := func(l load) bool { return l.Table == into.Created.UnixMilli() && m.isOwn(l) }
	key := m.Variant.ID(file)
	i := slices.IndexFunc(known[key], counts)
	if i < 0 {
		return source.Prior{}, false
	}
	latest, earlier := known[key][i], known[contentKey(key, file.Size, file.CRC)]
	repeated := slices.IndexFunc(earlier, counts)
	isOlder := file.Origin == "" && file.Generation < latest.Generation
	switch {
	case latest.hasContentOf(file):
		return source.Prior{Run: latest.Run}, true
	case m.Resent == config.ResentReplace && isOlder:
		return source.Prior{Run: latest.Run, Newer: true}, true
	case m.Resent == config.ResentReplace:
		return source.Prior{Corrects: true}, true
	case repeated >= 0:
		return source.Prior{Run: earlier[repeated].Run}, true
	case m.Resent == config.ResentAppend:
		return source.Prior{}, true
	}
	return source.Prior{Run: latest.Run, Differs: true, Grew: file.Size > latest.Size}, true
}

// releasedLoad gives the run by which format 1 knows that a file with this name and content was loaded.
func (m *Memory) releasedLoad(
	ctx context.Context, pipelines []string, into *table.Info, file source.File,
) (string, error) {
	for _, pipeline := range pipelines {
		if !m.isOwn(load{Pipeline: pipeline}) {
			continue
		}
		var run string
		name := "loaded/" + ledger.Key(pipeline, into.Name, into.Created.UnixMilli(), file.URI, file.Size, file.CRC)
		if found, err := m.Ledger.Get(ctx, name, &run); found || err != nil {
			return run, err
		}
	}
	return "", nil
}

func (m *Memory) remember(ctx context.Context, taken source.Taken) error {
	taken.Files = slices.DeleteFunc(slices.Clone(taken.Files), isBody)
	if len(taken.Files) == 0 {
		return nil
	}
	return taken.Remember(ctx, func() error {
		return ledger.Again(func() error { return m.add(ctx, taken) })
	})
}

func (m *Memory) add(ctx context.Context, taken source.Taken) error {
	index, known, err := m.open(ctx, taken.Files)
	if err != nil || index.Head.Ticket >= taken.Ticket {
		return err
	}
	created := taken.Table.Created.UnixMilli()
	changes := ledger.Changes{}
	for _, file := range taken.Files {
		key := m.Variant.ID(file)
		latest := []load{{m.Pipeline, taken.Steps.Journal.Run, created, file.Generation, file.Size, file.CRC}}
		for _, before := range known[key] {
			switch {
			case before.Table != created:
			case !m.isOwn(before):
				latest = append(latest, before)
			case !before.hasContentOf(file):
				changes[contentKey(key, before.Size, before.CRC)] = []load{before}
			}
		}
		known[key], changes[key] = latest, latest
	}
	index.Head.Ticket = taken.Ticket
	if err := index.Commit(ctx, changes); err != nil {
		return err
	}
	return index.Tidy(ctx)
}

func sameContent(a, b blob.Object) bool { return a.CRC == b.CRC && a.Size == b.Size }
