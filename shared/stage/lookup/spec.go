// Package lookup enriches rows from BigQuery, through an index in memory or by asking for their keys.
package lookup

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const defaultMaxBytes = 128 << 20

// The caches.
const (
	cacheAuto       = "auto"
	cachePersistent = "persistent"
	cacheDynamic    = "dynamic"
	cacheNone       = "none"
)

// Spec is a lookup pipeline, with its names filled in.
type Spec struct {
	Name     string
	Pipeline config.Pipeline
	Client   *bq.Client
	Params   params.Set
}

// Snapshot is a lookup's source at one moment. A run stores it, so that all its shards see the same rows.
type Snapshot struct {
	// Version is the same for as long as the source is unchanged, and is empty if that cannot be told.
	Version string    `json:"version,omitempty"`
	At      time.Time `json:"at"`
	// Columns are those of the source that the lookup uses, and Keys and Returns those that it matches and returns.
	Columns schema.Schema `json:"columns"`
	Keys    schema.Schema `json:"keys,omitempty"`
	Returns schema.Schema `json:"returns"`
	// Bound are the input's columns that the query takes as parameters.
	Bound schema.Schema `json:"bound,omitempty"`
	// Defaults has a text, or nil, for each of Returns.
	Defaults []*string `json:"defaults"`

	// The rows are in a query's Result or a persistent File. With neither, Source is asked for each batch.
	Result   *table.Name      `json:"result,omitempty"`
	File     *blob.Object     `json:"file,omitempty"`
	Source   sqlgen.Statement `json:"source,omitzero"`
	Location string           `json:"location,omitempty"`
	// Copy is a table in the staging dataset that Source reads. It is the run's to drop.
	Copy *table.Name `json:"copy,omitempty"`
}

func (s Snapshot) cached() bool { return s.Result != nil || s.File != nil }

func (s Spec) choice() choice { return cmp.Or(choice(s.Pipeline.Lookup.Multiple), only) }

func (s Spec) cache() string { return cmp.Or(s.Pipeline.Lookup.Cache, cacheAuto) }

func (s Spec) maxBytes() int64 { return cmp.Or(int64(s.Pipeline.Lookup.MaxBytes), defaultMaxBytes) }

// budget bounds what is held besides the source itself. A small max_bytes does not shrink it.
func (s Spec) budget() int64 { return max(s.maxBytes(), defaultMaxBytes) }

// Dynamic reports whether each row depends on those before it, so that one shard must read them all.
func (s Spec) Dynamic() bool { return s.cache() == cacheDynamic }

func (s Spec) ops() []string {
	var ops []string
	for _, condition := range s.Pipeline.Lookup.Match {
		ops = append(ops, cmp.Or(condition.Op, "="))
	}
	return ops
}

// open tells, for each condition, whether a NULL in the source meets it.
func (s Spec) open() (open []bool) {
	for _, condition := range s.Pipeline.Lookup.Match {
		endsVersion := strings.EqualFold(condition.Column, sqlgen.ValidTo) && strings.HasPrefix(condition.Op, ">")
		open = append(open, condition.Open || endsVersion)
	}
	return open
}

// Bound names the input columns that the query takes as @column.
func (s Spec) Bound() []string {
	settings := s.Pipeline.Lookup
	return slices.DeleteFunc(sqltext.Parameters(settings.SQL+"\n"+settings.Filter), func(name string) bool {
		_, isParam := s.Params.Find(name)
		return isParam
	})
}

// InputNames lists the input columns that Join takes: one for each condition, then those that are
// bound, then for a dynamic cache those that it returns.
func (s Spec) InputNames() []string {
	var names []string
	for _, condition := range s.Pipeline.Lookup.Match {
		names = append(names, condition.Input)
	}
	names = append(names, s.Bound()...)
	if s.Dynamic() {
		for _, returned := range s.Pipeline.Lookup.Return {
			names = append(names, returned.Key)
		}
	}
	return names
}

// Inputs gives InputNames with the types in which Join takes them.
func (s Spec) Inputs(snapshot Snapshot) schema.Schema {
	typed := slices.Concat(snapshot.Keys, snapshot.Bound, snapshot.Returns)
	var inputs schema.Schema
	for i, name := range s.InputNames() {
		inputs = append(inputs, bare(name, typed[i]))
	}
	return inputs
}

// bare is a column's type under a name, with none of its limits.
func bare(name string, column schema.Field) schema.Field {
	return schema.Field{Name: name, Type: column.Type, Repeated: column.Repeated, Fields: column.Fields}
}

// Outputs are the columns that Join gives.
func (s Spec) Outputs(snapshot Snapshot) schema.Schema {
	if s.Dynamic() {
		return schema.Schema{{Name: ActionColumn, Type: schema.String}}
	}
	outputs := slices.Clone(snapshot.Returns)
	for i, returned := range s.Pipeline.Lookup.Return {
		outputs[i].Name = returned.Key
	}
	return outputs
}

// pick finds the lookup's columns among the source's.
func (s Spec) pick(snapshot *Snapshot, have schema.Schema) error {
	settings := s.Pipeline.Lookup
	var missing error
	find := func(name string, compared bool) schema.Field {
		f, found := have.Find(name)
		switch {
		case !found:
			missing = failure.New("lookup %s: its source has no column %s; it has %s",
				s.Name, name, strings.Join(have.Names(), ", "))
		case compared && !sqlgen.Sortable(f):
			missing = failure.New("lookup %s: column %s is %s, which cannot be compared", s.Name, name, f.TypeName())
		}
		f.Required = false
		f.Default = ""
		if snapshot.Columns.Index(name) < 0 {
			snapshot.Columns = append(snapshot.Columns, f)
		}
		return f
	}
	for _, condition := range settings.Match {
		key := find(condition.Column, true)
		if key.Type.IsSpan() {
			missing = failure.New("lookup %s: column %s is %s, which cannot be matched: match on its parts in a query",
				s.Name, key.Name, key.TypeName())
		}
		snapshot.Keys = append(snapshot.Keys, key)
	}
	for _, returned := range settings.Return {
		snapshot.Returns = append(snapshot.Returns, find(returned.Value, false))
	}
	snapshot.Returns = snapshot.Returns.SpansAsText()
	for _, name := range settings.OrderBy {
		find(name, true)
	}
	return missing
}

// queries builds the SQL over a snapshot's source. The returned columns break ties, so that every
// cache gives the same answer.
func (s Spec) queries(builder *sqlgen.Builder, snapshot Snapshot) sqlgen.Lookup {
	queries := sqlgen.Lookup{
		Builder: builder,
		Source:  snapshot.Source.SQL,
		Keys:    snapshot.Keys,
		Ops:     s.ops(),
		Open:    s.open(),
		Returns: snapshot.Returns.Names(),
	}
	if s.choice().ordered() {
		queries.Order = slices.Clone(s.Pipeline.Lookup.OrderBy)
		for _, f := range snapshot.Returns {
			if sqlgen.Sortable(f) {
				queries.Order = append(queries.Order, f.Name)
			}
		}
	}
	return queries
}

func tooLarge(spec Spec, bytes, limit int64, what string) error {
	if bytes <= limit {
		return nil
	}
	return failure.New("lookup %s: %s take at least %s, past max_bytes (%s): "+
		"raise it, narrow the source with filter, or use cache: none",
		spec.Name, what, humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(limit)))
}
