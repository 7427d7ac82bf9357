package counts

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

const maxControl = 1 << 20

// Control is what the control files of one delivery say.
type Control struct {
	files      []string
	statements []statement
}

// statement is a count, with the control file and the lines that state it.
type statement struct {
	rows        int64
	file, lines string
}

// Missing is the error for a delivery that has no control file.
func Missing(delivery string, control *input.Control) error {
	reason := fmt.Sprintf("the delivery has no control file that from.control.name (%s) matches", control.Name)
	return &rows.Unreadable{File: delivery, Reason: reason}
}

// IsEmpty reports whether no control file has been read.
func (c *Control) IsEmpty() bool { return len(c.files) == 0 }

// Read adds a control file.
func (c *Control) Read(ctx context.Context, file input.File, options input.Options) error {
	expression := options.Control.Rows
	pattern, err := regexp.Compile("(?m)" + expression)
	if err != nil {
		return &rows.Unreadable{File: file.Name, Reason: "from.control.rows: " + err.Error()}
	}
	if file.Size > maxControl {
		return &rows.Unreadable{File: file.Name, Reason: "the control file is past the limit of 1 MiB"}
	}
	text, err := textOf(ctx, file, options.Encoding)
	if err != nil {
		return err
	}
	matches := pattern.FindAllStringSubmatchIndex(text, -1)
	if len(matches) == 0 {
		reason := fmt.Sprintf("nothing in the control file matches from.control.rows (%s)", expression)
		return &rows.Unreadable{File: file.Name, Reason: reason}
	}
	c.files = append(c.files, file.Name)
	for _, match := range matches {
		count, err := countIn(text, match, file.Name, "from.control.rows")
		if err != nil {
			return err
		}
		c.statements = append(c.statements, statement{count, file.Name, around(text, match[0], match[1])})
	}
	return nil
}

func textOf(ctx context.Context, file input.File, encoding string) (string, error) {
	raw, err := unpack.Source{File: file}.Head(ctx, maxControl)
	if err != nil {
		return "", err
	}
	source := unpack.Source{File: input.Bytes(file.Name, raw)}
	source.Encoding, err = unpack.Encoding(raw, encoding)
	if err != nil {
		return "", err
	}
	text, err := source.Head(ctx, 4*maxControl)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", unpack.Mark, "").Replace(string(text)), err
}

// around gives a match with the rest of its lines, as far as a file's name could reach.
func around(text string, begin, end int) string {
	const reach = 1024
	before := text[max(0, begin-reach):begin]
	after, _, _ := strings.Cut(text[max(begin, end-1):min(len(text), end+reach)], "\n")
	return before[strings.LastIndexByte(before, '\n')+1:] + text[begin:max(begin, end-1)] + after
}

// Assign gives the count that each data file is held to. A count is about the file that its line names or, among
// several control files, the one that has its control file's stem. The others add up to the rows of all the rest.
func (c *Control) Assign(names []string) ([]*input.Stated, error) {
	isData, byStem := map[string]bool{}, map[string][]string{}
	for _, name := range names {
		base := baseOf(name)
		isData[base] = true
		byStem[stemOf(base)] = append(byStem[stemOf(base)], base)
	}
	rest := &input.Stated{By: "the control file " + c.files[0]}
	if len(c.files) > 1 {
		rest.By += " with the others"
	}
	own := map[string]*input.Stated{}
	for _, s := range c.statements {
		named := slices.DeleteFunc(words(s.lines), func(word string) bool { return !isData[word] })
		if len(named) == 0 && len(c.files) > 1 {
			named = byStem[stemOf(baseOf(s.file))]
		}
		if len(named) != 1 {
			rest.Rows += s.rows
			continue
		}
		if own[named[0]] == nil {
			own[named[0]] = &input.Stated{By: "the control file " + s.file + ", for " + named[0] + ","}
		}
		own[named[0]].Rows += s.rows
	}
	assigned := make([]*input.Stated, len(names))
	for i, name := range names {
		assigned[i] = own[baseOf(name)]
		if assigned[i] == nil {
			assigned[i] = rest
		}
	}
	if rest.Rows > 0 && !slices.Contains(assigned, rest) {
		reason := fmt.Sprintf("%s counts %d rows of files that the delivery lacks", rest.By, rest.Rows)
		return nil, &rows.Unreadable{Reason: reason}
	}
	return assigned, nil
}

func baseOf(name string) string { return strings.ToLower(path.Base(name)) }

func stemOf(base string) string {
	stem, _, _ := strings.Cut(base, ".")
	return stem
}

// words are the pieces of a text that could be names of files.
func words(text string) []string {
	parts := func(char rune) bool { return strings.ContainsRune(" \t\n,;:|=\"'<>/\\", char) }
	return strings.FieldsFunc(strings.ToLower(text), parts)
}
