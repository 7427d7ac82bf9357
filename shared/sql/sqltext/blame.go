package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Snippet is the SQL of one setting.
type Snippet struct {
	Key, SQL     string
	IsExpression bool
}

// Snippets are those of a pipeline.
type Snippets []Snippet

var (
	position = regexp.MustCompile(`\[(\d+):(\d+)\]`)
	// replaced is what other text stands for once a snippet is part of a statement.
	replaced = regexp.MustCompile("(?i)`?" + InputTable + "`?|" + nodeMarks)
	nodeMark = regexp.MustCompile(nodeMarks)
)

const nodeMarks = `\[\[node-(?:number|count)\]\]`

// Blame rewrites BigQuery's message about a statement, if it points into one of the snippets. It then gives the
// position in the snippet's own text, and that snippet's key.
func (all Snippets) Blame(message, statement string) (key, rewritten string) {
	rewritten = position.ReplaceAllStringFunc(message, func(at string) string {
		parts := position.FindStringSubmatch(at)
		line, _ := strconv.Atoi(parts[1])
		column, _ := strconv.Atoi(parts[2])
		offset, longest := OffsetOf(statement, line, column), 0
		for _, snippet := range all {
			if own, length := snippet.locate(statement, offset); length > longest {
				key, at, longest = snippet.Key, PositionOf(snippet.SQL, own), length
			}
		}
		return at
	})
	return key, rewritten
}

// locate finds a place of a statement in the snippet, and says how much text matches around it.
func (s Snippet) locate(statement string, offset int) (own, length int) {
	text := Trim(s.SQL)
	if begin, found := around(statement, "("+text+")", offset); found {
		return min(max(offset-begin-1, 0), len(text)), len(text)
	}
	if statement == s.SQL {
		return offset, len(statement)
	}
	marks := replaced.FindAllStringIndex(text, -1)
	if len(marks) == 0 {
		return 0, 0
	}
	start := 0
	for _, mark := range append(marks, []int{len(text), len(text)}) {
		piece := text[start:mark[0]]
		if begin, found := around(statement, piece, offset); found && len(piece) > length {
			own, length = start+offset-begin, len(piece)
		}
		start = mark[1]
	}
	return own, length
}

// around finds where a text begins that covers a place of a statement.
func around(statement, text string, offset int) (begin int, found bool) {
	from := max(offset-len(text)+1, 0)
	at := strings.Index(statement[min(from, len(statement)):], text)
	return from + at, text != "" && at >= 0 && from+at <= offset
}

// walk visits each character with its line and column, as BigQuery counts them, and then the end.
func walk(text string, visit func(offset, line, column int) (stop bool)) {
	const tabStop = 8
	line, column := 1, 1
	for offset, char := range text + " " {
		switch {
		case visit(offset, line, column):
			return
		case char == '\n':
			line, column = line+1, 1
		case char == '\t':
			column += tabStop - (column-1)%tabStop
		default:
			column++
		}
	}
}

// OffsetOf gives the byte at a line and column of a text.
func OffsetOf(text string, line, column int) (found int) {
	walk(text, func(offset, atLine, atColumn int) bool {
		found = offset
		return atLine > line || (atLine == line && atColumn >= column)
	})
	return found
}

// PositionOf spells where a byte of a text is, as in [2:14].
func PositionOf(text string, offset int) (found string) {
	walk(text, func(at, line, column int) bool {
		if at >= offset || at == len(text) {
			found = fmt.Sprintf("[%d:%d]", line, column)
		}
		return found != ""
	})
	return found
}

// Parse has a parser of scripts read the snippet. An error has its position in the snippet's own text.
func (s Snippet) Parse(parse func(script string) error) error {
	s.SQL = nodeMark.ReplaceAllStringFunc(s.SQL, func(mark string) string { return fmt.Sprintf("%*d", len(mark), 1) })
	script := s.SQL
	if s.IsExpression {
		script = "SELECT (" + Trim(s.SQL) + ")"
	}
	err := parse(script)
	if err == nil {
		return nil
	}
	_, message := Snippets{s}.Blame(err.Error(), script)
	return errors.New(message)
}
