package lines

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// encoder turns whole lines of UTF-8 into another encoding.
type encoder struct {
	name    string
	to      *encoding.Encoder
	mark    []byte // the byte order mark, until it has been written
	encoded []byte
}

// newEncoder gives nil for plain UTF-8.
func newEncoder(name string) (*encoder, error) {
	const mark = "\ufeff"
	switch strings.ToLower(name) {
	case "", "utf-8", "utf8":
		return nil, nil
	case "utf-8-sig", "utf-8-bom":
		return &encoder{name: name, to: unicode.UTF8.NewEncoder(), mark: []byte(mark)}, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf(
			"the encoding %q is unknown: use a name such as utf-8, utf-8-sig, utf-16 or windows-1252",
			name,
		)
	}
	e := &encoder{name: name, to: found.NewEncoder()}
	if canonical, _ := htmlindex.Name(found); strings.HasPrefix(canonical, "utf-16") {
		e.mark = []byte(mark)
	}
	return e, nil
}

func (e *encoder) encode(text []byte) ([]byte, error) {
	if e.mark != nil {
		text, e.mark = append(e.mark, text...), nil
	}
	encoded, done, err := transform.Append(e.to, e.encoded[:0], text)
	if err != nil {
		character, _ := utf8.DecodeRune(text[done:])
		line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:done], '\n')+1:], []byte("\n"))
		return nil, &rows.Unreadable{
			Reason: fmt.Sprintf(
				"the encoding %s has no %q, which is in the row %.200q: set encoding to utf-8",
				e.name,
				character,
				line,
			),
		}
	}
	e.encoded = encoded
	return encoded, nil
}
