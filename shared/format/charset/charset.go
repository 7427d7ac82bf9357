// Package charset knows the encodings of input: those of the web, and the EBCDIC code pages of mainframes.
package charset

import (
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Name gives the usual name of an encoding, or none for UTF-8, and whether the encoding is known.
func Name(setting string) (name string, known bool) {
	setting = strings.ToLower(setting)
	if setting == "" || strings.HasPrefix(setting, "utf-8") {
		return "", true
	}
	if name := ebcdicName(setting); name != "" {
		return name, true
	}
	spellings := []string{
		setting,
		strings.ReplaceAll(setting, "-", ""),
		strings.Replace(setting, "cp932", "shift_jis", 1),
	}
	for _, spelling := range spellings {
		found, err := htmlindex.Get(spelling)
		if err != nil {
			continue
		}
		if found == unicode.UTF8 {
			return "", true
		}
		name, err = htmlindex.Name(found)
		return name, err == nil
	}
	return "", false
}

// Decoder turns text into UTF-8. It takes a name as Name gives it.
func Decoder(name string) (transform.Transformer, error) {
	if page := PageOf(name); page != nil {
		return decoder{page: page}, nil
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder(), nil
}
