package folder

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/failure"
)

const (
	nullName  = "NULL"
	emptyName = "EMPTY"
	// maxValueBytes leaves room for the rest of a name within the 255 bytes that file systems allow.
	maxValueBytes = 180
)

// nameOfValue spells a value for a file's name. No two values are spelled alike, and none can leave the folder or
// hide the file: what could is percent-encoded, as in a URL.
func nameOfValue(value string) string {
	if value == "" {
		return emptyName
	}
	looksSpecial := value == nullName || value == emptyName || value[0] == '.' || value[0] == '_'
	var name strings.Builder
	for at, size := 0, 0; at < len(value); at += size {
		var r rune
		r, size = utf8.DecodeRuneInString(value[at:])
		isPlain := r != utf8.RuneError && unicode.IsPrint(r) && !strings.ContainsRune(`%/\:*?"<>|#[]{}`, r)
		if isPlain && (at > 0 || !looksSpecial) {
			name.WriteRune(r)
			continue
		}
		for _, b := range []byte(value[at : at+size]) {
			fmt.Fprintf(&name, "%%%02X", b)
		}
	}
	return name.String()
}

func checkLength(name string) error {
	if len(name) <= maxValueBytes {
		return nil
	}
	const format = "to.split_by: the value %s is past the limit of %d bytes for a file's name; shorten it"
	return failure.New(format, scalar.Quote(name), maxValueBytes)
}
