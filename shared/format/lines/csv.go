package lines

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

var lineEnds = map[string]string{
	"": "\n", "\n": "\n", "lf": "\n",
	"\r\n": "\r\n", "crlf": "\r\n",
	"\r": "\r", "cr": "\r",
}

// dialect is how delimited text is spelled. Its quote may be empty.
type dialect struct {
	delimiter, quote, lineEnd string
	guardFormulas             bool
}

func dialectOf(options output.Options) (dialect, error) {
	d := dialect{
		delimiter:     cmp.Or(options.Delimiter, ","),
		lineEnd:       lineEnds[strings.ToLower(options.LineEnd)],
		guardFormulas: options.GuardFormulas,
	}
	if !options.NoQuote {
		d.quote = cmp.Or(options.Quote, `"`)
	}
	if strings.ContainsAny(d.delimiter, "\r\n"+d.quote) || strings.ContainsAny(d.quote, "\r\n") {
		const format = "the delimiter %q and the quote %q must differ from each other and from a line end"
		return d, fmt.Errorf(format, d.delimiter, d.quote)
	}
	if d.lineEnd == "" {
		return d, fmt.Errorf("line_end is %q: use lf, crlf or cr", options.LineEnd)
	}
	return d, nil
}

// NewCSV writes delimited text, in which NULL is an empty field and the empty string is quoted.
func NewCSV(out io.Writer, columns schema.Schema, options output.Options) (*Writer, error) {
	d, err := dialectOf(options)
	if err != nil {
		return nil, err
	}
	w := &Writer{render: d.renderer(columns)}
	if options.Trailer != "" {
		w.trailer = options.Trailer + d.lineEnd
	}
	w.encoder, err = newEncoder(options.Encoding)
	if err == nil && !options.NoHeader && len(columns) > 0 {
		w.header, err = d.header(columns)
	}
	if err != nil {
		return nil, err
	}
	return w, w.open(out, options.Compression)
}

func (d dialect) header(columns schema.Schema) ([]byte, error) {
	fields := make(schema.Schema, len(columns))
	names := make([]arrow.Array, len(columns))
	for i, name := range columns.Names() {
		fields[i] = schema.Field{Name: name, Type: schema.String}
		names[i] = rows.NewBytes(arrow.BinaryTypes.String, []int32{0, int32(len(name))}, []byte(name), nil)
	}
	line, err := d.renderer(fields)(names, 0, 1)
	return line.Data, err
}

func (d dialect) renderer(fields schema.Schema) renderer {
	columns := make([]csvColumn, len(fields))
	gaps := make([]string, len(fields)+1)
	for i, field := range fields {
		columns[i] = d.column(field, len(fields) == 1)
		gaps[i+1] = d.delimiter
	}
	gaps[len(fields)] = d.lineEnd
	joiner := render.NewJoiner(gaps)
	cells := make([]render.Cells, len(fields))
	return func(values []arrow.Array, begin, end int) (_ render.Cells, err error) {
		for i := range columns {
			cells[i], err = columns[i].render(values[i], begin, end)
			if err != nil {
				return render.Cells{}, err
			}
		}
		return joiner.Join(cells, end-begin), nil
	}
}

// csvColumn spells one column's fields. Each of its parts but text may be nil.
type csvColumn struct {
	text     *render.Column
	guard    *formulaGuard
	quoter   *render.Quoter
	unquoted *unquoted
}

func (d dialect) column(field schema.Field, isAlone bool) csvColumn {
	column := csvColumn{text: render.Plain(field)}
	_, isFixed := field.ArrowType().(arrow.FixedWidthDataType)
	if d.guardFormulas && !isFixed {
		column.guard = &formulaGuard{}
	}
	// Only an odd dialect can clash with the spelling of a number or a time.
	isOdd := !strings.Contains(",;\t|\x01", d.delimiter[:1]) || !strings.Contains(`"'`, d.quote)
	separators := d.delimiter[:1]
	if isAlone {
		separators += ",;|\t" // With no delimiter in the header, a reader might take any of these for it.
	}
	switch {
	case isFixed && !isOdd:
	case d.quote == "":
		column.unquoted = newUnquoted(field.Name, d.delimiter)
	default:
		column.quoter = render.NewQuoter(separators, d.quote)
	}
	return column
}

func (c *csvColumn) render(values arrow.Array, begin, end int) (render.Cells, error) {
	cells := c.text.Render(values, begin, end)
	if c.guard != nil {
		cells = c.guard.apply(cells)
	}
	switch {
	case c.quoter != nil:
		return c.quoter.Quote(cells, rows.Valid(values), begin), nil
	case c.unquoted != nil:
		return cells, c.unquoted.check(cells)
	}
	return cells, nil
}
