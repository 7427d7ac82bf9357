package config

// Expect says what must hold of the whole input.
type Expect struct {
	// MaxShrink is the share of the table's rows that a run may remove, such as "20%", or their count (50% with
	// to.missing on a table of a hundred rows or more, and otherwise no limit).
	MaxShrink *ErrorLimit `json:"max_shrink,omitzero" yaml:"max_shrink"`
}
