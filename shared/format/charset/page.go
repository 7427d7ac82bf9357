package charset

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// Page is an encoding with one byte for each character. Its narrow form has the same bytes in another order, with
// ASCII in its usual place. Lines and numbers can be found in that form, at the places that they have in the file.
type Page struct {
	narrow [256]byte
	// chars has the character of each byte of the narrow form.
	chars [256]rune
	// isNarrow says that the file's bytes are the narrow form already.
	isNarrow bool
	// undefined are the bytes of the narrow form that stand for no character.
	undefined []byte
}

// PageOf takes a name as Name gives it. It gives nil for an encoding of several bytes.
func PageOf(name string) *Page {
	if chars := ebcdicChars(name); chars != nil {
		return newPage(chars)
	}
	encoding, _ := htmlindex.Get(name)
	if table, isTable := encoding.(*charmap.Charmap); isTable {
		return newPage(charsOf(table))
	}
	return nil
}

func charsOf(table *charmap.Charmap) *[256]rune {
	var chars [256]rune
	for code := range chars {
		chars[code] = table.DecodeByte(byte(code))
	}
	return &chars
}

func newPage(chars *[256]rune) *Page {
	page := &Page{isNarrow: true}
	free := byte(utf8.RuneSelf)
	for code, char := range chars {
		narrow := byte(char)
		if char >= utf8.RuneSelf {
			narrow = free
			free++
		}
		if char == utf8.RuneError {
			page.undefined = append(page.undefined, narrow)
		}
		page.narrow[code] = narrow
		page.chars[narrow] = char
		page.isNarrow = page.isNarrow && int(narrow) == code
	}
	return page
}

// Narrow gives a file's bytes in the narrow form.
func (p *Page) Narrow(file io.Reader) io.Reader {
	if p.isNarrow {
		return file
	}
	return narrowing{file, &p.narrow}
}

type narrowing struct {
	file   io.Reader
	narrow *[256]byte
}

func (n narrowing) Read(text []byte) (int, error) {
	size, err := n.file.Read(text)
	narrow := n.narrow
	for i, code := range text[:size] {
		text[i] = narrow[code]
	}
	return size, err
}

// AppendUTF8 appends text of the narrow form as UTF-8.
func (p *Page) AppendUTF8(out, narrow []byte) []byte {
	for _, code := range narrow {
		out = utf8.AppendRune(out, p.chars[code])
	}
	return out
}

// Undefined gives the place of a byte that stands for no character in text of the narrow form, or -1.
func (p *Page) Undefined(narrow []byte) int {
	for _, code := range p.undefined {
		if at := bytes.IndexByte(narrow, code); at >= 0 {
			return at
		}
	}
	return -1
}

type decoder struct {
	transform.NopResetter
	page *Page
}

func (d decoder) Transform(out, file []byte, _ bool) (written, read int, err error) {
	read = min(len(file), len(out)/utf8.UTFMax)
	text := out[:0]
	for _, code := range file[:read] {
		text = utf8.AppendRune(text, d.page.chars[d.page.narrow[code]])
	}
	if read < len(file) {
		err = transform.ErrShortDst
	}
	return len(text), read, err
}
