package delimited

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// candidate is one way to read the start of a file.
type candidate struct {
	dialect scan.Dialect
	sample  []record
	// header is the header's place in sample, and width its number of fields.
	header, width int
	// unsure says that the lines above the header could be a table too.
	unsure bool
	// good and bad count the rows that suit it, the header among them, and those that do not.
	good, bad int
	// covered is the size of the whole rows, empty or not, that it found.
	covered int
}

// dialectsFor lists what the settings leave possible, the likeliest first, and skips the lines before the table.
func dialectsFor(w *unpack.Window, format string, tabs bool, options input.Options) ([]scan.Dialect, error) {
	hint := separatorHint(w.Bytes())
	if err := w.SkipLines(max(options.SkipRows, min(len(hint), 1)), true); err != nil {
		return nil, err
	}
	delimiters, quote := []string{",", "\t", ";", "|"}, `"`
	switch chosen := cmp.Or(options.Delimiter, hint); {
	case format == XLSX:
		return []scan.Dialect{{Delimiter: ",", Quote: '"', Backslash: true}}, nil
	case format == Hive && len(options.Names) == 0:
		return nil, w.Fault(0, "hive_text has no header; name its columns in to.schema or from.header")
	case format == Hive:
		delimiters, quote = []string{cmp.Or(options.Delimiter, "\x01")}, ""
	case chosen != "":
		delimiters = []string{chosen}
	case tabs:
		delimiters[0], delimiters[1] = delimiters[1], delimiters[0]
	}
	if options.Quote != nil {
		quote = *options.Quote
	}
	if len(quote) > 1 || strings.ContainsAny(quote, "\r\n ") || strings.ContainsAny(delimiters[0], "\r\n"+quote) {
		return nil, w.Fault(
			0,
			"from.quote must be one ASCII character or empty, and from.delimiter must hold neither that nor a line end",
		)
	}
	var dialects []scan.Dialect
	for _, delimiter := range delimiters {
		dialect := scan.Dialect{Delimiter: delimiter, Quote: (quote + "\x00")[0]}
		dialect.Escaped = options.Escape == EscapeBackslash
		if dialect.Escaped && delimiter == "\t" && options.Quote == nil {
			dialect.Quote = 0 // Such dumps have quotes only as text.
		}
		dialects = append(dialects, dialect)
		if dialect.Quote != 0 && options.Escape == "" {
			dialect.Backslash = true
			dialects = append(dialects, dialect)
		}
	}
	return dialects, nil
}

// separatorHint reads the first line by which Excel is told the delimiter, such as sep=;.
func separatorHint(text []byte) string {
	line := string(text[:min(len(text), 200)])
	if end := strings.IndexAny(line, "\r\n"); end >= 0 {
		line = strings.ReplaceAll(line[:end], `"`, "")
	}
	if len(line) < len("sep=;") || !strings.EqualFold(line[:4], "sep=") {
		return ""
	}
	_, size := utf8.DecodeRuneInString(line[4:])
	if hint := line[4 : 4+size]; strings.Trim(line[4:], hint+" ,;") == "" {
		return hint
	}
	return ""
}

// choose tries each dialect. One that finds several columns beats the first, which may find just one.
func choose(w *unpack.Window, format string, dialects []scan.Dialect, options input.Options) candidate {
	var fields scan.Fields
	var best candidate
	most := sampleRows + options.HeaderRows
	for i, dialect := range dialects {
		if i > 0 &&
			(!bytes.Contains(w.Bytes(), []byte(dialect.Delimiter)) && dialect.Delimiter != dialects[0].Delimiter ||
				dialect.Backslash && !bytes.Contains(w.Bytes(), []byte{'\\', dialect.Quote})) {
			continue
		}
		c := candidate{dialect: dialect}
		for size := 32 << 10; ; size *= 8 {
			data := w.Bytes()[:min(size, len(w.Bytes()))]
			whole := len(data) == len(w.Bytes())
			indexRows(&fields, data, dialect, w.Ended && whole)
			c.sample = records(&fields, data, format, dialect, most)
			if whole || len(c.sample) >= sampleRows/4+options.HeaderRows {
				break
			}
		}
		if count := len(fields.RowEnds); count > 0 {
			c.covered = scan.AfterLineEnd(w.Bytes(), int(fields.Bounds[fields.RowEnds[count-1]]))
		}
		c.judge(format, options)
		if w.Ended && fields.Open && len(c.sample) < sampleRows/4 {
			c.bad++
		}
		if i == 0 || c.beats(&best) {
			best = c
		}
	}
	return best
}

func (c *candidate) judge(format string, options input.Options) {
	if len(c.sample) == 0 {
		return
	}
	if format == XLSX { // Its rows end at their last value.
		width := len(slices.MaxFunc(c.sample, func(a, b record) int { return len(a.fields) - len(b.fields) }).fields)
		for i := range c.sample {
			r := &c.sample[i]
			r.fields = append(r.fields, make([][]byte, width-len(r.fields))...)
		}
	}
	classify(c.sample)
	if !options.NoHeader && len(options.Names) == 0 && options.SkipRows == 0 {
		c.placeHeader(options)
	}
	header := &c.sample[c.header]
	named := header.extent()
	if c.width = len(header.fields); len(options.Names) > 0 {
		c.width, named = len(options.Names), len(options.Names)
	}
	for _, r := range c.sample[c.header:] {
		short := len(r.fields) < named && (!options.PadRows || len(r.fields) == 1)
		if r.broken || len(r.fields) != c.width && (short || r.extent() > c.width) {
			c.bad++
		} else {
			c.good++
		}
	}
}

func (c *candidate) placeHeader(options input.Options) {
	header, other := findHeader(c.sample)
	c.header, c.unsure = header, other >= 0
	if c.unsure && (options.HasHeader || options.HeaderRows > 0) {
		c.header = other
	}
	// The first of several rows of a header often looks like a title. Passing over it would cost a row of data.
	for options.HeaderRows > 1 && c.header > 0 && !c.sample[c.header].afterGap {
		last := min(c.header+options.HeaderRows, len(c.sample)) - 1
		if !compare(&c.sample[last], c.sample[last+1:]).isData() {
			return
		}
		c.header--
	}
}

// isTableBelowTitle reports whether what was taken for a header of one column is followed by rows of several, all
// alike. Such a file must not pass for one column, though its header is in doubt.
func (c *candidate) isTableBelowTitle() bool {
	const most = 5 // titles
	start := slices.IndexFunc(c.sample, func(r record) bool { return len(r.fields) > 1 })
	if start < 0 || start > most || len(c.sample)-start < 2 {
		return false
	}
	width := len(c.sample[start].fields)
	unlike := func(r record) bool { return len(r.fields) != width || r.spaced }
	return (width > 2 || c.dialect.Delimiter == "\t") && !slices.ContainsFunc(c.sample[start:], unlike)
}

func (c *candidate) beats(other *candidate) bool {
	if c.dialect.Delimiter == other.dialect.Delimiter {
		return c.bad < other.bad
	}
	if c.width <= 1 || other.width <= 1 {
		return c.width > 1 && c.good > 0 || other.width <= 1 && other.bad == 0 && c.isTableBelowTitle()
	}
	// Text is likelier to hold commas than other delimiters, so on a tie the comma loses.
	order := cmp.Or(c.bad-other.bad, c.header-other.header, other.width-c.width)
	return order < 0 || order == 0 && other.dialect.Delimiter == ","
}
