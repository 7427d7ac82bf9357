// Package output holds the settings of the formats that Sluice writes.
package output

// Options say how rows become a file.
type Options struct {
	Format string `json:"format"` // csv, jsonl, parquet, avro or xlsx
	// Compression is gzip or zstd around text, or the codec inside Parquet (snappy by default) or Avro.
	Compression string `json:"compression,omitempty"`

	Delimiter string `json:"delimiter,omitempty"`
	Quote     string `json:"quote,omitempty"`
	LineEnd   string `json:"line_end,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	NoHeader  bool   `json:"no_header,omitempty"`
	// NoQuote makes an error of a value that would need quotes.
	NoQuote bool `json:"no_quote,omitempty"`
	// Trailer is a last line, in which {rows} is the count of rows.
	Trailer       string `json:"trailer,omitempty"`
	GuardFormulas bool   `json:"guard_formulas,omitempty"`

	// InPieces and Continues are set by format.NewPiece. A piece that Continues is not its file's first.
	InPieces, Continues bool `json:"-"`
	// Staging asks for Parquet as a BigQuery load job reads it best, with JSON and GEOGRAPHY as plain strings.
	Staging bool `json:"-"`
}
