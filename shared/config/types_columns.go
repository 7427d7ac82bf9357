package config

import "time"

// Columns reshapes rows, in the order of its fields.
type Columns struct {
	// Unnest names an array, and makes a row for each of its elements.
	Unnest string `json:"unnest,omitzero" yaml:"unnest"`
	// Select keeps these columns. A nested field, such as after.b, takes its last name.
	Select Names `json:"select,omitzero" yaml:"select"`
	// Rename maps old names to new ones.
	Rename Pairs `json:"rename,omitzero" yaml:"rename"`
	// Cast maps columns to types.
	Cast Pairs `json:"cast,omitzero" yaml:"cast" form:"type"`
	// Mask hides the values of columns, by name, before anything is stored.
	Mask Masks `json:"mask,omitzero" yaml:"mask"`
	// Add makes new columns, by name.
	Add Additions `json:"add,omitzero" yaml:"add"`
	// Drop names columns that are not written.
	Drop Names `json:"drop,omitzero" yaml:"drop"`
}

// Pairs is a mapping in order. It may be written as "a:-:x,b:-:y".
type Pairs []Pair

// Pair is one entry of a mapping.
type Pair struct {
	Key   string `json:"key" yaml:"-" role:"key"`
	Value string `json:"value" yaml:"-" role:"alone"`
}

// Masks are masks by column.
type Masks []Mask

// Mask says how a column's values are hidden.
type Mask struct {
	Column string `json:"column" yaml:"-" role:"key"`
	// Hash is a secret key. Each value becomes the hex HMAC-SHA256 of its text.
	Hash Secret `json:"hash,omitzero" yaml:"hash"`
	// KeepLast is how many characters at the end are kept. The others become stars.
	KeepLast *int `json:"keep_last,omitzero" yaml:"keep_last"`
}

// Additions are new columns by name, in order.
type Additions []Addition

// Addition is a new column, with one source for its values.
type Addition struct {
	Name string `json:"name" yaml:"-" role:"key"`
	// Value is a constant.
	Value *Literal `json:"value,omitzero" yaml:"value"`
	// Param names a parameter or a capture.
	Param string `json:"param,omitzero" yaml:"param"`
	// Meta is file, sheet, line, run_id, run_time, message_id or publish_time.
	Meta string `json:"meta,omitzero" yaml:"meta" enum:"file,sheet,line,run_id,run_time,message_id,publish_time"`
	// SQL is an expression over the row, for table destinations.
	SQL string `json:"sql,omitzero" yaml:"sql"`
	// Lookup names a lookup pipeline that returns one column.
	Lookup string `json:"lookup,omitzero" yaml:"lookup"`
	// Args are the columns for the lookup's conditions, in order.
	Args Names `json:"args,omitzero" yaml:"args"`
}

// Literal is a scalar as the config spells it.
type Literal struct {
	Text string `json:"text" yaml:"-"`
	// Type is STRING, BOOL, INT64, NUMERIC or FLOAT64, as YAML reads the scalar.
	Type string `json:"type" yaml:"-"`
}

// Lookup describes the source of a lookup and how rows match it.
type Lookup struct {
	Query `json:"bigquery,omitzero" yaml:",inline"`
	// MaxBytes bounds the source in memory (128MiB).
	MaxBytes Size `json:"max_bytes,omitzero" yaml:"max_bytes"`
	// Match maps lookup columns to the input columns that they are compared with.
	Match Conditions `json:"match,omitzero" yaml:"match"`
	// Return lists the columns to add, or maps output names to them.
	Return Returns `json:"return,omitzero" yaml:"return"`
	// Multiple is error (default), first, last, any or all.
	Multiple string `json:"multiple,omitzero" yaml:"multiple" enum:"error,first,last,any,all"`
	// OrderBy sorts the matches of one row.
	OrderBy Names `json:"order_by,omitzero" yaml:"order_by"`
	// Missing is keep (default), drop, reject or error.
	Missing string `json:"missing,omitzero" yaml:"missing" enum:"keep,drop,reject,error"`
	// Defaults fill returned columns, by output name, in rows with no match.
	Defaults map[string]Default `json:"defaults,omitzero" yaml:"defaults"`
	// Cache is auto (default), memory, persistent, dynamic or none.
	Cache string `json:"cache,omitzero" yaml:"cache" enum:"auto,memory,persistent,dynamic,none"`
	// CachePrefix is the folder of persistent snapshots in the staging bucket.
	CachePrefix string `json:"cache_prefix,omitzero" yaml:"cache_prefix" form:"prefix"`
	// MaxAge lets a cache serve for this long though its source has changed.
	MaxAge time.Duration `json:"max_age,omitzero" yaml:"max_age"`
}

// Conditions are conditions by lookup column, in order.
type Conditions []Condition

// Condition holds where "Column Op Input" does. An input column's name alone stands for equality.
type Condition struct {
	Column string `json:"column" yaml:"-" role:"key"`
	// Op is = (default), !=, <, <=, > or >=.
	Op string `json:"op,omitzero" yaml:"op" enum:"=,!=,<,<=,>,>=" aliases:"<>:!=,==:="`
	// Input names the input column.
	Input string `json:"input,omitzero" yaml:"input" role:"alone"`
	// Open has a NULL in the lookup's column meet the condition, as a range's open end. A column _valid_to is open.
	Open bool `json:"open,omitzero" yaml:"open"`
}

// Returns maps output names to lookup columns, in order. A list returns columns under their own names.
type Returns []Pair

// Default is a value, or a SQL expression that gives one. A scalar alone stands for Value.
type Default struct {
	// Value is a constant.
	Value *string `json:"value,omitzero" yaml:"value" role:"alone"`
	// SQL is an expression that gives the value.
	SQL string `json:"sql,omitzero" yaml:"sql"`
}
