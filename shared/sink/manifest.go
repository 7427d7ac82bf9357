package sink

import (
	"encoding/json"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Manifest is all that a commit reads.
type Manifest struct {
	Staging Staging  `json:"shape"`
	Staged  []Staged `json:"staged"`
	// Lacking lists, by column, the parts whose file does not have it.
	Lacking map[string][]int `json:"lacking,omitempty"`
	Scope   source.Scope     `json:"scope,omitzero"`
	// Files are those whose rows are staged, in order, if the Staging asks for them.
	Files []File `json:"files,omitempty"`
	// Rejected counts the bad rows that were set aside.
	Rejected int64 `json:"rejected,omitempty"`
	// Retrial counts the earlier manifests of the run that were ruled on.
	Retrial int `json:"retrial,omitempty"`
	// Excluded counts the staged rows that are not to be written, which the table of Verdicts names.
	Excluded int64       `json:"excluded,omitempty"`
	Verdicts *table.Name `json:"verdicts,omitempty"`
}

// File is one of a run's files.
type File struct {
	source.File
	// Part is the number of its first part.
	Part int `json:"part"`
	// IsFresh and Corrects are as in source.Prior.
	IsFresh  bool `json:"is_fresh,omitempty"`
	Corrects bool `json:"corrects,omitempty"`
}

// Rows counts the staged rows that are to be written.
func (m Manifest) Rows() int64 {
	count := -m.Excluded
	for _, staged := range m.Staged {
		count += staged.Rows
	}
	return count
}

// Filled leaves out the shards that staged no rows.
func (m Manifest) Filled() []Staged {
	return slices.DeleteFunc(slices.Clone(m.Staged), func(s Staged) bool { return s.Rows == 0 })
}

// Staged is a shard's rows, waiting for the commit.
type Staged struct {
	Rows   int64       `json:"rows"`
	Object blob.Object `json:"object,omitzero"`
	Stream string      `json:"stream,omitempty"`
	// Refusal is why the Storage Write API did not take the rows.
	Refusal string `json:"refusal,omitempty"`
	// Omitted names the Omissible columns that some of the rows leave out.
	Omitted []string `json:"omitted,omitempty"`
	// Pieces take the place of Object where the rows are split among files.
	Pieces []Piece `json:"pieces,omitempty"`
}

// Piece is those of a shard's rows that belong under one name.
type Piece struct {
	Name   string      `json:"name"`
	Rows   int64       `json:"rows"`
	Object blob.Object `json:"object"`
}

// Unstreamed reports whether the rows are in a file, or must be staged again as one.
func (s Staged) Unstreamed() bool { return s.Object.URI != "" || s.Refusal != "" }

// Staging is how shards must stage their rows. Only a table sets more than Columns.
type Staging struct {
	Columns schema.Schema `json:"columns"`
	// Ordered adds a column that places each row in the input.
	Ordered bool `json:"ordered,omitempty"`
	// Keys may not all be NULL.
	Keys []string `json:"keys,omitempty"`
	// Dated names a column that may not be NULL, since it says when its row held.
	Dated string `json:"dated,omitempty"`
	// Omissible names the columns that single rows may leave out. One more of Columns says which they do.
	Omissible []string `json:"omissible,omitempty"`
	// ByFile says that the commit must know which file each row is from.
	ByFile bool `json:"by_file,omitempty"`
	// Ruled says that the sink must judge the staged rows before they are sealed.
	Ruled bool `json:"ruled,omitempty"`
	// Rescue is set if what does not fit the table goes into a column of its own.
	Rescue *Rescue `json:"rescue,omitempty"`
	// Only, if set, is where rows must belong.
	Only *Partitions `json:"only,omitempty"`
	// Stream, if set, is the table into which rows go through the Storage Write API.
	Stream *table.Info `json:"stream,omitempty"`
	// Converted says that only SQL can be trusted to put the rows in their table. They are staged under plain names.
	Converted bool `json:"converted,omitempty"`
	// Oriented names the columns whose polygons came from BigQuery, and so lie left of their rings.
	Oriented []string `json:"oriented,omitempty"`

	// Change is what the commit does to a table. Shards do not depend on it.
	Change *Change `json:"change,omitempty"`
}

// Serves reports whether rows that were staged this way will do for another.
func (s Staging) Serves(other Staging) bool {
	s.Change, other.Change = nil, nil
	a, _ := json.Marshal(s) // A Staging always encodes.
	b, _ := json.Marshal(other)
	return slices.Equal(a, b)
}

// Rescue says which of the rows' columns do not wholly fit their table.
type Rescue struct {
	// Unknown names those that the table lacks.
	Unknown []string `json:"unknown,omitempty"`
	// Misfits are read in a wider type than the table's.
	Misfits []Misfit     `json:"misfits,omitempty"`
	Locale  infer.Locale `json:"locale,omitzero"`
}

// Misfit is one of a table's columns, and how a reader would have taken text for its type.
type Misfit struct {
	Column    schema.Field   `json:"column"`
	Spelling  infer.Spelling `json:"spelling,omitzero"`
	KeepCodes bool           `json:"keep_codes,omitempty"`
}

// Partitions are some of a table's partitions, and the column that says which a row belongs in.
type Partitions struct {
	Partitioning table.Partitioning `json:"partitioning"`
	Column       string             `json:"column"`
	List         []table.Partition  `json:"list"`
}

// Change is what a commit does to a table.
type Change struct {
	// Before is the table as it was found, if it was, and After as it will be.
	Before *table.Info `json:"before,omitempty"`
	After  table.Info  `json:"after"`
	// Replace says that the input's schema and rows take the place of the table's.
	Replace bool `json:"replace,omitempty"`
	// Written names the columns of After that the input gives.
	Written []string `json:"written,omitempty"`
	// Ingestion names the staged column that gives _PARTITIONTIME.
	Ingestion string `json:"ingestion,omitempty"`
	// Widened are the columns whose types BigQuery changes in place, and Retyped those that need the table rewritten.
	Widened schema.Schema `json:"widened,omitempty"`
	Retyped schema.Schema `json:"retyped,omitempty"`
	// Inferred and Feed are the View's afterwards. Inferred is nil if neither changes.
	Inferred []string `json:"inferred,omitzero"`
	Feed     Feed     `json:"feed,omitzero"`

	Keys    []string `json:"keys,omitempty"`
	OrderBy []string `json:"order_by,omitempty"`
	// Followed says that Sluice made the table, and so remembers every file that it has.
	Followed bool `json:"followed,omitempty"`
	// AsOf names the column that dates each row, if one does.
	AsOf       string   `json:"as_of,omitempty"`
	InsertOnly []string `json:"insert_only,omitempty"`
}

// StartsAfresh reports whether the table is made, or replaced.
func (c Change) StartsAfresh() bool { return c.Before == nil || c.Replace }

// AltersSchema reports whether the table's columns will be other than they were.
func (c Change) AltersSchema() bool {
	if c.StartsAfresh() {
		return true
	}
	return !schema.SameType(schema.Field{Fields: c.Before.Schema}, schema.Field{Fields: c.After.Schema})
}
