// Package xmlrows reads the elements of an XML document as rows. Their attributes and children are the columns.
package xmlrows

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// Format is the name of the format.
const Format = "xml"

var (
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']`)
	closingTag  = regexp.MustCompile(`</[\pL_][\w:.-]*>|/>`)
)

// Encoding gives the one that a document declares, if any. A declaration that can be read as ASCII is not UTF-16,
// whatever it says.
func Encoding(head []byte) string {
	found := declaration.FindSubmatch(head[:min(len(head), 1<<10)])
	if found == nil || strings.HasPrefix(strings.ToLower(string(found[1])), "utf-16") {
		return ""
	}
	return string(found[1])
}

// Resembles reports whether a text starts as XML does. Unless it is sure, a header could start so too.
func Resembles(text []byte) (maybe, sure bool) {
	text = bytes.TrimLeft(text, spaces)
	sure = bytes.HasPrefix(text, []byte("<?xml")) || bytes.HasPrefix(text, []byte("<!DOCTYPE"))
	maybe = bytes.HasPrefix(text, []byte("<"))
	return maybe, sure || maybe && closingTag.Match(text[:min(len(text), 4<<10)])
}

// Detect passes over the lines of from.skip_rows.
func Detect(w *unpack.Window, options input.Options) (*input.Text, error) {
	return &input.Text{}, w.SkipLines(options.SkipRows, true)
}
