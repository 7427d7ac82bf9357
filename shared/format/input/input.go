// Package input says what a format's reader is asked for, and what it reports.
package input

import (
	"context"
	"io"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// File is bytes that do not change, local or in a bucket.
type File struct {
	// Name appears in messages, and its extension hints at the format.
	Name string
	Size int64
	// Range streams length bytes from offset, or the rest if length is negative. Each call may be a
	// request to Cloud Storage, so readers make few.
	Range func(ctx context.Context, offset, length int64) (io.ReadCloser, error)
	// Sequential says that a Range costs as much as all the bytes before it.
	Sequential bool
	// Held is the memory that unpacking the file has taken, of a reader's Allowance.
	Held int64
}

// Options are the user's `from` settings. The zero value finds out everything from the file.
type Options struct {
	Format        string            `json:"format,omitempty"`
	Delimiter     string            `json:"delimiter,omitempty"`
	Quote         *string           `json:"quote,omitempty"` // empty for no quoting
	NoHeader      bool              `json:"no_header,omitempty"`
	HasHeader     bool              `json:"has_header,omitempty"` // even if it looks like data
	Names         []string          `json:"names,omitempty"`      // of the columns of a file with no header
	HeaderRows    int               `json:"header_rows,omitempty"`
	PadRows       bool              `json:"pad_rows,omitempty"`
	Escape        string            `json:"escape,omitempty"` // backslash, none, or empty if that is not known
	SkipRows      int               `json:"skip_rows,omitempty"`
	SkipFooter    int               `json:"skip_footer,omitempty"`
	NoFooter      bool              `json:"no_footer,omitempty"` // even if the last row looks like totals
	Encoding      string            `json:"encoding,omitempty"`
	Nulls         []string          `json:"nulls,omitempty"`
	KeepEmptyRows bool              `json:"keep_empty_rows,omitempty"`
	Sheet         string            `json:"sheet,omitempty"`
	Members       string            `json:"members,omitempty"`
	Records       string            `json:"records,omitempty"`
	Envelope      string            `json:"envelope,omitempty"`
	Epochs        map[string]string `json:"epochs,omitempty"`
	Fields        []Field           `json:"fields,omitempty"`
	RecordLength  int               `json:"record_length,omitempty"`
	Trailer       string            `json:"trailer,omitempty"`
	Control       *Control          `json:"control,omitempty"`
	// Omissions asks for Batch.Omitted.
	Omissions bool `json:"omissions,omitempty"`
	infer.Locale
}

// Field is a column of fixed-width text. From and To are its first and last character, counted from 1.
type Field struct {
	Name string `json:"name"`
	From int    `json:"from"`
	To   int    `json:"to"`
	// Scale is set for a number, and is how many of its digits are decimals.
	Scale *int `json:"scale,omitempty"`
}

// Layout is what a look at the start or the footer of a file tells. It is stored in a run's plan,
// so that every shard reads the file alike.
type Layout struct {
	Format string `json:"format"`
	// Slices cover the file's rows in order. There is at least one.
	Slices []Slice `json:"slices"`
	// Compression is gzip, zstd or bzip2 around the whole file.
	Compression string `json:"compression,omitempty"`
	// Decrypted is the size of an encrypted file's content.
	Decrypted int64 `json:"decrypted,omitempty"`
	// Text is set for delimited text, JSON and workbooks.
	Text *Text `json:"text,omitempty"`
	// Members are the files in an archive, or the sheets of a workbook that has several to read. Each is one slice.
	Members []Member `json:"members,omitempty"`
}

// Tabular reports whether the file is rows of text cells, which carry no types and no nesting of their own.
func (l Layout) Tabular() bool {
	isTabular := func(member Member) bool { return member.Layout.Tabular() }
	isText := slices.Contains([]string{"csv", "hive_text", "xlsx", "fixed", "xml"}, l.Format)
	return isText || slices.ContainsFunc(l.Members, isTabular)
}

// Locate gives what messages call the place of a slice's rows, and their sheet if they have one.
func (l Layout) Locate(file string, slice Slice) (name, sheet string) {
	if len(l.Members) > 0 {
		member := l.Members[slice.Begin]
		file, l = member.NameIn(file), member.Layout
	}
	if l.Text != nil {
		sheet = l.Text.Sheet
	}
	return file, sheet
}

// Sparse reports whether the file's rows name their own columns, and so may leave some out.
func (l Layout) Sparse() bool {
	hasSparse := slices.ContainsFunc(l.Members, func(m Member) bool { return m.Layout.Sparse() })
	return hasSparse || l.Format == "xml" || (l.Text != nil && l.Text.JSON != "")
}

// Text is how a file spells its rows.
type Text struct {
	// Encoding is empty for UTF-8.
	Encoding string `json:"encoding,omitempty"`
	// Start is how many bytes of UTF-8 precede the first row, and Lines how many lines.
	Start int64 `json:"start,omitempty"`
	Lines int64 `json:"lines,omitempty"`

	scan.Dialect
	// Padded says that a space follows each delimiter.
	Padded bool `json:"padded,omitempty"`
	// Header has the columns' names as written.
	Header []string `json:"header,omitempty"`
	// Shorter is a second count of fields that a row may have, where the last columns have no names.
	Shorter int `json:"shorter,omitempty"`
	// PadRows says that a row may have any fewer fields than the header.
	PadRows bool `json:"pad_rows,omitempty"`
	// HeaderLine is the line of the names, if the file has them.
	HeaderLine int64 `json:"header_line,omitempty"`
	// PassedOver counts the lines that are not empty above the header, and under from.skip_footer.
	PassedOver int64 `json:"passed_over,omitempty"`
	// Usual is the count of fields of most of the first rows, if that does not suit the header.
	Usual int `json:"usual,omitempty"`
	// Units and LastUnits are where the first and the last row start that look like more of the header, or 0.
	// HeaderRows counts the header's rows with them.
	Units      int64 `json:"units,omitempty"`
	LastUnits  int64 `json:"last_units,omitempty"`
	HeaderRows int   `json:"header_rows,omitempty"`
	// Totals is where a last row of totals starts, or 0. Summed says that the whole text was searched for one.
	Totals int64 `json:"totals,omitempty"`
	Summed bool  `json:"summed,omitempty"`
	// TypedColumns are a few columns in which the first rows have numbers or dates, and no words. Numbered says
	// that the first is one, and Typed that one has a word for its name. They tell data from a row of totals, a
	// repeat of the header, and a line of a long text.
	TypedColumns []int `json:"typed_columns,omitempty"`
	Numbered     bool  `json:"numbered,omitempty"`
	Typed        bool  `json:"typed,omitempty"`
	// Longest is the size of the longest of the first rows, and Multiline says that one has a text of several lines.
	Longest   int  `json:"longest,omitempty"`
	Multiline bool `json:"multiline,omitempty"`

	// JSON is how rows are set out: lines, array, sequence or document.
	JSON string `json:"json,omitempty"`
	// Sheet is the name of a workbook's sheet.
	Sheet string `json:"sheet,omitempty"`
}

// Entry is a file in an archive.
type Entry struct {
	// Index is its place in the archive's directory.
	Index int    `json:"index"`
	Name  string `json:"name,omitempty"`
	// Offset and Size are where it lies in a tar.
	Offset int64 `json:"offset,omitempty"`
	Size   int64 `json:"size,omitempty"`
}

// Member is a file in an archive, a sheet of several, or both.
type Member struct {
	Entry
	Sheet  string `json:"sheet,omitempty"`
	Layout Layout `json:"layout"`
	// Stated is what a control file in the archive holds it to.
	Stated *Stated `json:"stated,omitempty"`
}

// NameIn is what messages call the member of a file.
func (m Member) NameIn(file string) string {
	for _, inner := range []string{m.Name, m.Sheet} {
		if inner != "" {
			file += "/" + inner
		}
	}
	return file
}

// Slice is a part of a file, in the format's own unit: bytes, row groups, stripes.
type Slice struct {
	Begin int64 `json:"begin"`
	End   int64 `json:"end"`
	// Exact says that a row is known to start at Begin. Otherwise the reader guesses the first row
	// that starts at or after Begin. Either way it reads every row that starts before End.
	Exact bool `json:"exact,omitempty"`
}

// Request asks for the rows of one slice.
type Request struct {
	File    File
	Options Options
	Layout  Layout
	Slice   Slice
	// Reading gives the columns of the batches. Those that this file lacks are NULL.
	Reading infer.Reading
	OnBad   rows.OnBad
	// Held, if set, is for the caller to close once it has read its last slice of the file.
	Held *Held
}

// Reader reads one slice. The lines that it reports, in errors too, count from the slice's start.
type Reader interface {
	rows.Reader
	// Summary is whole once Next has returned io.EOF. After an error only Begin is sure.
	Summary() Summary
}

// Summary is what reading a slice showed.
type Summary struct {
	// Begin is where the first row started, and End where the next slice's first row must.
	Begin int64 `json:"begin"`
	End   int64 `json:"end"`
	// Lines is how many lines, or rows, lie before End in this slice.
	Lines int64 `json:"lines"`
	// Evidence covers every row of the slice, and names only columns that the file has.
	Evidence infer.Evidence `json:"evidence"`
	// Stale says that a value contradicted a guess in the Reading. The reader then went on only to
	// gather evidence: its batches and bad rows are void. Reading the slice again, by the Reading that
	// the whole input's evidence gives, is never stale.
	Stale bool `json:"stale,omitempty"`
	// Stated is the count in the trailer that ends the slice. It covers the slices since the last such count.
	Stated *Stated `json:"stated,omitempty"`
}

// Reaches reports whether the reading went on to the end of a slice.
func (s Summary) Reaches(slice Slice) bool { return s.End >= slice.End }
