package load

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// csvReader reads CSV by BigQuery's rules. encoding/csv cannot, as it does not tell "" from an
// empty field, and knows only one quote.
type csvReader struct{ *loader }

type cell struct {
	text   string
	quoted bool
}

func (r csvReader) quote() string {
	if r.config.Quote == nil {
		return `"`
	}
	return *r.config.Quote
}

// splitRecord ends a record at a line end, unless that is quoted and the job allows it to be.
func (r csvReader) splitRecord(data []byte, atEOF bool) (int, []byte, error) {
	quote, inQuotes := r.quote(), false
	for i, c := range data {
		if r.config.AllowQuotedNewlines && quote != "" && c == quote[0] {
			inQuotes = !inQuotes
		} else if (c == '\n' || c == '\r') && !inQuotes {
			return i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (r csvReader) records(s source) iter.Seq2[[]cell, error] {
	delimiter := strings.NewReplacer(`\t`, "\t", "tab", "\t").Replace(cmp.Or(r.config.FieldDelimiter, ","))
	return func(yield func([]cell, error) bool) {
		for record := range r.scan(s, r.splitRecord) {
			if !yield(splitCells(record, delimiter, r.quote())) {
				return
			}
		}
	}
}

func splitCells(rest, delimiter, quote string) (cells []cell, _ error) {
	for more := true; more; {
		var c cell
		for quote != "" && strings.HasPrefix(rest, quote) {
			part, after, closed := strings.Cut(rest[len(quote):], quote)
			if !closed {
				return nil, failure.Worded(
					"Missing close quote character; a line end in quotes needs allowQuotedNewlines",
				)
			}
			if c.quoted {
				c.text += quote
			}
			c.text, c.quoted, rest = c.text+part, true, after
		}
		var plain string
		if plain, rest, more = strings.Cut(rest, delimiter); c.quoted && strings.TrimSpace(plain) != "" {
			return nil, failure.Worded("Data between close quote character and field separator")
		} else if !c.quoted {
			c.text = plain
		}
		cells = append(cells, c)
	}
	return cells, nil
}

// headerRows is how many rows to skip. With autodetect and no number given, a first row of text
// is a header if the columns are not all text.
func (r csvReader) headerRows(first []cell, columns schema.Schema) int64 {
	if r.config.SkipLeadingRows > 0 || !r.config.Autodetect {
		return r.config.SkipLeadingRows
	}
	allText := !slices.ContainsFunc(first, func(c cell) bool { return detectType(c.text) != schema.String })
	if allText && slices.ContainsFunc(columns, func(f schema.Field) bool { return f.Type != schema.String }) {
		return 1
	}
	return 0
}

func (r csvReader) detect() schema.Schema {
	var sample [][]cell
	for cells, err := range r.records(r.last()) {
		if err == nil {
			sample = append(sample, cells)
		}
		if len(sample) > sampleRows+int(r.config.SkipLeadingRows) {
			break
		}
	}
	header := int(max(r.config.SkipLeadingRows, 1)) - 1
	if len(sample) <= header {
		refuse("Schema has no fields: the file has no row to detect them from")
	}
	columns := make(schema.Schema, len(sample[header]))
	learn := func(rows [][]cell) {
		for _, cells := range rows {
			for i, c := range cells[:min(len(cells), len(columns))] {
				if c.text != "" && c.text != r.config.NullMarker {
					columns[i].Type = joinTypes(columns[i].Type, detectType(c.text))
				}
			}
		}
	}
	learn(sample[header+1:])
	hasHeader := r.headerRows(sample[header], settle(slices.Clone(columns))) > 0
	if !hasHeader {
		learn(sample[:1])
	}
	for i, f := range settle(columns) {
		prefix := strings.Replace(strings.ToLower(string(f.Type)), "float64", "double", 1)
		if columns[i].Name = fmt.Sprintf("%s_field_%d", prefix, i); hasHeader && sample[header][i].text != "" {
			columns[i].Name = detectedName(sample[header][i].text)
		}
	}
	return columns
}

func (r csvReader) read(columns schema.Schema) []translate.Rows {
	for _, f := range columns {
		if f.Repeated || f.Type == schema.Struct {
			refuse("Cannot load CSV data with a nested or repeated field: %s", f.Name)
		}
	}
	return r.stage(columns, r.config.MaxBadRecords, func(s source) iter.Seq2[[]any, error] {
		return func(yield func([]any, error) bool) {
			places := make([]int, len(columns)) // of the column that each cell goes to
			for i := range places {
				places[i] = i
			}
			var number, skip int64
			for cells, err := range r.records(s) {
				if number++; number == 1 {
					skip = r.headerRows(cells, columns)
				}
				if number == skip && r.config.SourceColumnMatch == "NAME" {
					places = nil
					for _, c := range cells {
						places = append(places, columns.Index(c.text))
					}
				}
				if number > skip && !yield(r.row(cells, err, places, columns)) {
					return
				}
			}
		}
	})
}

func (r csvReader) row(cells []cell, err error, places []int, columns schema.Schema) ([]any, error) {
	switch {
	case err != nil:
		return nil, err
	case (len(cells) > len(places) || slices.Contains(places, -1)) && !r.config.IgnoreUnknownValues:
		return nil, failure.Worded("Too many values in line. Found %d column(s) when expecting %d",
			len(cells), len(columns))
	case len(cells) < len(places) && !r.config.AllowJaggedRows:
		return nil, fmt.Errorf("CSV table references column position %d, but line contains only %d columns",
			len(places)-1, len(cells))
	}
	markers := r.config.NullMarkers
	if len(markers) == 0 {
		markers = []string{r.config.NullMarker}
	}
	row := make([]any, len(columns))
	for i, c := range cells[:min(len(cells), len(places))] {
		if places[i] < 0 {
			continue
		}
		f := columns[places[i]]
		if slices.Contains(markers, c.text) && (!c.quoted || f.Type != schema.String && f.Type != schema.Bytes) {
			continue
		}
		if row[places[i]], err = value.ParseWire(c.text, f.Type); err != nil {
			return nil, failure.Worded("Unable to parse field %s: %w", f.Name, err)
		}
	}
	return row, nil
}
