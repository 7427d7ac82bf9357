package config

// Checks are rules for single rows by name, in order.
type Checks []Check

// Check is a rule for single rows. Its SQL alone stands for it.
type Check struct {
	Name string `json:"name" yaml:"-" role:"key"`
	// SQL is a condition. A row for which it is false is a bad row, and NULL passes.
	SQL string `json:"sql,omitzero" yaml:"sql" role:"alone"`
	// Warn only counts the rows that fail.
	Warn bool `json:"warn,omitzero" yaml:"warn"`
}

// Expect says what must hold of the whole input.
type Expect struct {
	// MinRows is the fewest good rows that it may have.
	MinRows int64 `json:"min_rows,omitzero" yaml:"min_rows"`
	// MaxShrink is the share of the table's rows that a run may remove, such as "20%", or their count (50% with
	// to.missing on a table of a hundred rows or more, and otherwise no limit).
	MaxShrink *ErrorLimit `json:"max_shrink,omitzero" yaml:"max_shrink"`
	// Unique names columns whose values, taken together, no two rows may share.
	Unique Names `json:"unique,omitzero" yaml:"unique"`
	// SQL maps names to queries over TEMP_EXTERNAL_TABLE, which must give true.
	SQL Queries `json:"sql,omitzero" yaml:"sql"`
}

// Queries are queries by name, in order.
type Queries []Pair

// IsSet reports whether anything is expected.
func (e Expect) IsSet() bool {
	return e.MinRows > 0 || e.MaxShrink != nil || len(e.Unique)+len(e.SQL) > 0
}
