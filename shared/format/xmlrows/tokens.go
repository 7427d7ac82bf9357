package xmlrows

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

const (
	spaces = " \t\r\n"
	// maxRow bounds a row, which is held several times over on its way to the columns.
	maxRow = 4 << 20
)

// tokens decodes a window's text, which grows until its reader moves it on.
type tokens struct {
	window  *unpack.Window
	decoder *xml.Decoder
	// start is where the decoder began in the text, and fed how far it has come.
	start, fed int64
	// open are the elements that are not yet closed.
	open []xml.Name
	// failure is the window's own error, which is no fault of the XML.
	failure error
}

func newTokens(window *unpack.Window) *tokens {
	t := &tokens{window: window, start: window.Offset, fed: window.Offset}
	t.decoder = xml.NewDecoder(t)
	t.decoder.CharsetReader = func(string, io.Reader) (io.Reader, error) { return t, nil } // The window has UTF-8.
	return t
}

func (t *tokens) ReadByte() (byte, error) {
	w := t.window
	at := int(t.fed - w.Offset)
	for at == len(w.Bytes()) {
		if w.Ended {
			return 0, io.EOF
		}
		t.failure = w.Grow()
		if at > chunk+maxRow {
			t.failure = w.Fault(chunk, "a row, or a text between rows, is past the limit of 4 MiB")
		}
		if t.failure != nil {
			return 0, t.failure
		}
	}
	t.fed++
	return w.Bytes()[at], nil
}

// Read is never called, since the decoder prefers ReadByte.
func (t *tokens) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// place is where the next token starts in the window.
func (t *tokens) place() int { return int(t.start + t.decoder.InputOffset() - t.window.Offset) }

// next gives a token, whose names have their prefixes, or io.EOF once every element is closed.
func (t *tokens) next() (xml.Token, error) {
	token, err := t.decoder.RawToken()
	switch typed := token.(type) {
	case nil:
		return nil, t.explain(err)
	case xml.StartElement:
		t.open = append(t.open, typed.Name)
		if len(t.open) > cells.MaxNesting/4 {
			return nil, t.fault("elements are nested past the limit of %d levels", cells.MaxNesting/4)
		}
	case xml.EndElement:
		if len(t.open) == 0 || t.open[len(t.open)-1] != typed.Name {
			return nil, t.fault("the XML is broken: </%s> does not close the last element to open", spelled(typed.Name))
		}
		t.open = t.open[:len(t.open)-1]
	}
	return token, nil
}

func (t *tokens) explain(err error) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case t.failure != nil:
		return t.failure
	case rows.AtEnd(err) && len(t.open) == 0:
		return io.EOF
	case rows.AtEnd(err), isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return t.fault("the file is cut off: its XML is never closed")
	case !isSyntax:
		return t.fault("%v", err)
	case syntax.Msg == "invalid UTF-8":
		return cmp.Or(t.window.Check(t.place()), t.fault("the text is not UTF-8; set from.encoding"))
	case strings.Contains(syntax.Msg, "entity"):
		return t.fault("the XML has an %.60s; only XML's own five entities and character numbers are read, "+
			"and a plain & must be written &amp;", syntax.Msg)
	}
	return t.fault("the XML is broken: %.100s", syntax.Msg)
}

func (t *tokens) fault(format string, args ...any) error {
	return t.window.Fault(t.place(), fmt.Sprintf(format, args...))
}

func spelled(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}
