package cells

import "bytes"

// escapes are pairs of bytes that stand for one inside quotes. The first of each pair is the same.
type escapes struct {
	first byte
	// meanings is by the second byte. It has 0 for what only Syntax.Decode can read.
	meanings [256]byte
}

// escapeSlack is how far past the end of a text, or of its copy, unescapeVector may read or write.
const escapeSlack = 66

var jsonEscapes = escapes{
	'\\',
	[256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'},
}

func doubled(quote byte) *escapes {
	e := &escapes{first: quote}
	e.meanings[quote] = quote
	return e
}

// unescapePortable copies a text with its escapes resolved, and gives its size, or -1 if one has no meaning.
func unescapePortable(e *escapes, to, text []byte) (size int) {
	for {
		at := bytes.IndexByte(text, e.first)
		if at < 0 {
			return size + copy(to[size:], text)
		}
		if at+1 == len(text) || e.meanings[text[at+1]] == 0 {
			return -1
		}
		size += copy(to[size:], text[:at+1])
		to[size-1], text = e.meanings[text[at+1]], text[at+2:]
	}
}
