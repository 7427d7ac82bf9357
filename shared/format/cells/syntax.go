package cells

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/scalar"
)

// Syntax is how a format spells one value.
type Syntax struct {
	Kind SyntaxKind
	// Quote is 0 for none. With Backslash, \" and \\ are escapes inside quotes.
	Quote     byte
	Backslash bool
	// Escaped is as in scan.Dialect. Then \N is NULL, and an empty cell the empty string.
	Escaped bool
	// DoubtsEscapes says that no setting tells whether \N is NULL or text.
	DoubtsEscapes bool
	// Bare and Quoted are the styles of values without and with quotes.
	Bare, Quoted infer.Style
	// Nulls are further spellings of NULL.
	Nulls []string
	// Loose says that its columns are infer.Loose.
	Loose bool
}

// SyntaxKind is a family of formats.
type SyntaxKind int

// The families.
const (
	Delimited SyntaxKind = iota
	Hive                 // no quotes; an empty cell is the empty string
	JSON
	Sheet // text is a JSON string; numbers, dates and booleans are bare
)

// In a Sheet, LiteralMark precedes the string of a cell that is formatted as Text, and NoResult stands for a
// formula whose result was not saved.
const (
	LiteralMark = ' '
	NoResult    = "="
)

// NoResultReason says what is wrong with a NoResult.
const NoResultReason = "the formula has no saved result, or only the 0 that some programs write in its place; " +
	"open the workbook in a spreadsheet, recalculate it and save it again"

// DumpNull is NULL in the dumps of MySQL, Postgres and Hive.
const DumpNull = `\N`

func jsonSyntax() Syntax {
	return Syntax{Kind: JSON, Quote: '"', Bare: infer.JSONToken, Quoted: infer.JSONString}
}

// Form is what a cell turned out to be.
type Form int

// The forms.
const (
	Null Form = iota
	Bare
	Quoted
	Nested // a JSON object or array
	Broken
	QuotedNull // one of Nulls in quotes, which is text in a column of text, and otherwise NULL
	Doubtful   // no policy may pass over it, since the file may be misread as a whole
)

// Decode gives a cell's text, which may lie in room, until that is used again.
func (s *Syntax) Decode(raw []byte, room *[]byte) ([]byte, Form) {
	if s.isLiteral(raw) {
		raw = raw[1:]
	}
	switch {
	case len(raw) == 0 && (raw == nil || s.Kind != Hive && !s.Escaped):
		return nil, Null
	case s.Kind == Sheet && string(raw) == NoResult:
		return raw, Doubtful
	case s.Kind == JSON && raw[0]|0x20 == '{':
		return raw, Nested
	case (s.Kind == JSON || s.Kind == Sheet) && raw[0] == '"':
		text, ok := unescape(raw[1:len(raw)-1], room)
		switch {
		case !ok:
			return raw, Broken
		case s.isNull(text):
			return nil, Null
		}
		return text, Quoted
	case s.Kind == JSON && !isToken(raw):
		return raw, Broken
	case s.Quote != 0 && len(raw) > 0 && (raw[0] == s.Quote || raw[0] == ' '):
		if body := bytes.TrimLeft(raw, " "); len(body) > 0 && body[0] == s.Quote {
			text, form := s.unquote(raw, body[1:], room)
			if form == Quoted && s.isNull(text) {
				form = QuotedNull
			}
			return text, form
		}
	}
	switch {
	case s.isNull(raw), s.Escaped && string(raw) == DumpNull:
		return nil, Null
	case s.DoubtsEscapes && string(raw) == DumpNull:
		return raw, Doubtful
	case s.Escaped && bytes.IndexByte(raw, '\\') >= 0:
		*room = appendDumped((*room)[:0], raw)
		return *room, Bare
	}
	return raw, Bare
}

func (s *Syntax) isLiteral(raw []byte) bool {
	return s.Kind == Sheet && len(raw) > 0 && raw[0] == LiteralMark
}

// isSpecial reports whether a cell that starts with no quote may be other than its own text. plain is as in Cells.
func (s *Syntax) isSpecial(raw []byte, plain bool) bool {
	return s.Kind == JSON || raw[0] == ' ' && !plain || string(raw) == DumpNull || s.isNull(raw) ||
		s.Escaped && bytes.IndexByte(raw, '\\') >= 0
}

// careful has the first bytes of the cells that may be special.
func (s *Syntax) careful() *[256]bool {
	if s.Kind == JSON || s.Escaped || len(s.Nulls) > 0 {
		return &anyByte
	}
	return &spaceOrBackslash
}

var (
	anyByte          = [256]bool(slices.Repeat([]bool{true}, 256))
	spaceOrBackslash = [256]bool{' ': true, '\\': true}
)

// appendDumped resolves the escapes that MySQL and Postgres write.
func appendDumped(out, text []byte) []byte {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 || at == len(text)-1 {
			return append(out, text...)
		}
		out = append(append(out, text[:at]...), dumped(text[at+1]))
		text = text[at+2:]
	}
}

// dumped gives what a byte stands for after a backslash.
func dumped(char byte) byte {
	if at := strings.IndexByte("0bfnrtvZ", char); at >= 0 {
		return "\x00\b\f\n\r\t\v\x1a"[at]
	}
	return char
}

func (s *Syntax) isNull(text []byte) bool {
	if len(s.Nulls) == 0 {
		return false
	}
	trimmed := scalar.Trim(text)
	return slices.ContainsFunc(
		s.Nulls,
		func(null string) bool { return null == string(trimmed) || null == string(text) },
	)
}

// fault says what is wrong with a Broken or Doubtful cell.
func (s *Syntax) fault(raw []byte) string {
	switch {
	case s.Kind == Sheet && string(raw) == NoResult:
		return NoResultReason
	case s.DoubtsEscapes && string(raw) == DumpNull:
		return `\N is how a database dump spells NULL; set from.escape to backslash if the file is one, ` +
			`or to none if it is text, or add it to from.nulls`
	case s.Kind != JSON:
		return scalar.Quote(string(raw)) + ` has text after its closing quote; double each quote inside quotes, ` +
			`or set from.quote to "" if the file uses none`
	case raw[0] == '"':
		return scalar.Quote(string(raw)) + " has an escape that stands for no character"
	}
	return scalar.Quote(string(raw)) + " is not a JSON value"
}

// unquote reads what follows an opening quote.
func (s *Syntax) unquote(raw, rest []byte, room *[]byte) ([]byte, Form) {
	text := (*room)[:0]
	for {
		at := bytes.IndexByte(rest, s.Quote)
		if s.Backslash || s.Escaped {
			at = bytes.IndexAny(rest, string([]byte{s.Quote, '\\'}))
		}
		if at < 0 {
			return raw, Broken
		}
		char := rest[at]
		text, rest = append(text, rest[:at]...), rest[at+1:]
		switch {
		case len(rest) > 0 && s.Escaped && char == '\\':
			text, rest = append(text, dumped(rest[0])), rest[1:]
		case len(rest) > 0 && (rest[0] == s.Quote || rest[0] == char):
			text, rest = append(text, rest[0]), rest[1:]
		case char != s.Quote:
			text = append(text, char)
		case len(rest) == 0 || len(bytes.TrimLeft(rest, " ")) == 0:
			*room = text
			return text, Quoted
		case raw[len(raw)-1] != s.Quote && !bytes.ContainsAny(raw, "\r\n,;|\t"):
			return raw, Bare // "Hello" she said: these quotes are part of the text.
		default:
			return raw, Broken
		}
	}
}

// unescape reads the inside of a JSON string.
func unescape(rest []byte, room *[]byte) ([]byte, bool) {
	at := bytes.IndexByte(rest, '\\')
	if at < 0 {
		return rest, true
	}
	text := (*room)[:0]
	for ; at >= 0; at = bytes.IndexByte(rest, '\\') {
		text, rest = append(text, rest[:at]...), rest[at:]
		if len(rest) < 2 {
			return nil, false
		}
		if meaning := jsonEscapes.meanings[rest[1]]; meaning != 0 {
			text, rest = append(text, meaning), rest[2:]
			continue
		}
		char, size := codeUnit(rest), 6
		if utf16.IsSurrogate(char) {
			if char, size = utf16.DecodeRune(char, codeUnit(rest[6:])), 12; char == utf8.RuneError {
				return nil, false
			}
		}
		if char < 0 {
			return nil, false
		}
		text, rest = utf8.AppendRune(text, char), rest[size:]
	}
	*room = append(text, rest...)
	return *room, true
}

// codeUnit reads \uXXXX, or gives -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

// isToken reports whether the text is a JSON number or word, or a float as Python writes it.
func isToken(text []byte) bool {
	switch string(text) {
	case "true", "false", "null", "NaN", "Infinity", "-Infinity":
		return true
	}
	at := 0
	take := func(a, b byte) bool {
		found := at < len(text) && (text[at] == a || text[at] == b)
		if found {
			at++
		}
		return found
	}
	digits := func() bool {
		start := at
		for at < len(text) && text[at]-'0' < 10 {
			at++
		}
		return at > start
	}
	if take('-', '-'); !take('0', '0') && !digits() || take('.', '.') && !digits() {
		return false
	}
	if take('e', 'E') {
		if take('+', '-'); !digits() {
			return false
		}
	}
	return at == len(text)
}
