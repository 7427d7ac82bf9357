package scalar

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/bqsluice/sluice/shared/data/schema"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

const maxGeneratedBytes = 1 << 20

func (c call) onBytes() bool { return c.Args[0].Type == schema.Bytes }

// units splits argument i into characters or, in a function of BYTES, into bytes.
func (c call) units(i int) []rune { return c.split(c.str(i)) }

func (c call) split(s string) []rune {
	if !c.onBytes() {
		return []rune(s)
	}
	units := make([]rune, len(s))
	for i := range units {
		units[i] = rune(s[i])
	}
	return units
}

// join undoes split.
func (c call) join(units []rune) string {
	if c.Result.Type != schema.Bytes {
		return string(units)
	}
	bytes := make([]byte, len(units))
	for i, unit := range units {
		bytes[i] = byte(unit)
	}
	return string(bytes)
}

func (c call) length(i int) int {
	if c.int(i) < 0 {
		fail("Length in " + strings.ToUpper(c.Name) + "() cannot be negative")
	}
	return int(c.int(i))
}

func text(name string) body {
	switch name {
	case "substr":
		return substring
	case "left":
		return func(c call) any { s := c.units(0); return c.join(s[:min(len(s), c.length(1))]) }
	case "right":
		return func(c call) any { s := c.units(0); return c.join(s[max(0, len(s)-c.length(1)):]) }
	case "reverse":
		return func(c call) any { s := c.units(0); slices.Reverse(s); return c.join(s) }
	case "lower", "upper":
		return changeCase
	case "initcap":
		return initcap
	case "trim", "ltrim", "rtrim":
		return trim
	case "lpad", "rpad":
		return pad
	case "repeat":
		return func(c call) any {
			if len(c.str(0)) > 0 && c.length(1) > maxGeneratedBytes/len(c.str(0)) {
				return fail("Output of REPEAT exceeds max allowed output size of 1MB")
			}
			return strings.Repeat(c.str(0), c.length(1))
		}
	case "replace":
		return func(c call) any {
			if c.str(1) == "" {
				return c.str(0)
			}
			return strings.ReplaceAll(c.str(0), c.str(1), c.str(2))
		}
	case "translate":
		return translate
	case "starts_with":
		return func(c call) any { return strings.HasPrefix(c.str(0), c.str(1)) }
	case "ends_with":
		return func(c call) any { return strings.HasSuffix(c.str(0), c.str(1)) }
	case "contains_substr":
		return func(c call) any {
			fold := func(s string) string { return cases.Fold().String(norm.NFKC.String(s)) }
			return strings.Contains(fold(c.str(0)), fold(c.str(1)))
		}
	case "strpos", "instr":
		return position
	case "split":
		return func(c call) any {
			if c.str(0) == "" {
				return []any{""}
			}
			if delimiter := optional(c, 1, ","); delimiter != "" {
				return listOf(strings.Split(c.str(0), delimiter))
			}
			var parts []any
			for _, unit := range c.units(0) {
				parts = append(parts, c.join([]rune{unit}))
			}
			return parts
		}
	case "normalize", "normalize_and_casefold":
		return func(c call) any {
			form := map[string]norm.Form{
				"NFC":  norm.NFC,
				"NFD":  norm.NFD,
				"NFKC": norm.NFKC,
				"NFKD": norm.NFKD,
			}[optional(c, 1, "NFC")]
			if name == "normalize" {
				return form.String(c.str(0))
			}
			return form.String(cases.Fold().String(form.String(c.str(0))))
		}
	case "edit_distance":
		return func(c call) any {
			distance := int64(levenshtein.ComputeDistance(string(c.units(0)), string(c.units(1))))
			return min(distance, optional(c, 2, distance))
		}
	case "ascii", "unicode":
		return func(c call) any {
			first := append(c.units(0), 0)[0]
			if name == "ascii" && !c.onBytes() && first > unicode.MaxASCII {
				return fail("First char of input is out of ASCII range")
			}
			return int64(first)
		}
	case "to_code_points":
		return func(c call) any {
			points := []any{}
			for _, unit := range c.units(0) {
				points = append(points, int64(unit))
			}
			return points
		}
	case "soundex":
		return func(c call) any { return soundex(c.str(0)) }
	case "chr":
		return func(c call) any { return fromCodePoints(c, c.values) }
	case "code_points_to_string", "code_points_to_bytes":
		return func(c call) any { return fromCodePoints(c, c.list(0)) }
	}
	return nil
}

func substring(c call) any {
	s, start := c.units(0), c.int(1)
	if start < 0 {
		start += int64(len(s)) + 1
	}
	s = s[min(max(start, 1)-1, int64(len(s))):]
	if c.has(2) {
		s = s[:min(len(s), c.length(2))]
	}
	return c.join(s)
}

func changeCase(c call) any {
	change, caser := unicode.ToUpper, cases.Upper
	if c.Name == "lower" {
		change, caser = unicode.ToLower, cases.Lower
	}
	s := c.units(0)
	if !c.onBytes() && len(s) < len(c.str(0)) {
		return caser(language.Und).String(c.str(0))
	}
	for i, unit := range s {
		if unit <= unicode.MaxASCII {
			s[i] = change(unit)
		}
	}
	return c.join(s)
}

func initcap(c call) any {
	delimiters := optional(c, 1, " \t\n\v\f\r[](){}/|\\<>!?@\"^#$&~_,.:;*%+-")
	s, atStart := c.units(0), true
	for i, r := range s {
		if s[i] = unicode.ToLower(r); atStart {
			s[i] = unicode.ToTitle(r)
		}
		atStart = strings.ContainsRune(delimiters, r)
	}
	return string(s)
}

func trim(c call) any {
	s, goes := c.units(0), unicode.IsSpace
	if c.has(1) {
		set := c.units(1)
		goes = func(r rune) bool { return slices.Contains(set, r) }
	}
	for c.Name != "rtrim" && len(s) > 0 && goes(s[0]) {
		s = s[1:]
	}
	for c.Name != "ltrim" && len(s) > 0 && goes(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return c.join(s)
}

func pad(c call) any {
	s, size, pattern := c.units(0), c.length(1), c.split(optional(c, 2, " "))
	switch {
	case len(pattern) == 0:
		return fail("Pattern in " + strings.ToUpper(c.Name) + " must not be empty")
	case size > maxGeneratedBytes:
		return fail("Output of " + strings.ToUpper(c.Name) + " exceeds max allowed output size of 1MB")
	case size <= len(s):
		return c.join(s[:size])
	}
	padding := slices.Repeat(pattern, size/len(pattern)+1)[:size-len(s)]
	if c.Name == "lpad" {
		return c.join(append(padding, s...))
	}
	return c.join(append(s, padding...))
}

func translate(c call) any {
	from, to := c.units(1), c.units(2)
	if len(slices.Compact(slices.Sorted(slices.Values(from)))) < len(from) {
		return fail("Duplicate character in TRANSLATE source characters")
	}
	var out []rune
	for _, unit := range c.units(0) {
		if i := slices.Index(from, unit); i < 0 {
			out = append(out, unit)
		} else if i < len(to) {
			out = append(out, to[i])
		}
	}
	return c.join(out)
}

func position(c call) any {
	s, wanted := c.units(0), c.units(1)
	from, occurrence := optional(c, 2, int64(1)), optional(c, 3, int64(1))
	if from == 0 || occurrence < 1 {
		return fail("Position must be non-zero and occurrence must be positive")
	}
	last := int64(len(s) - len(wanted))
	at, step := from-1, int64(1)
	if from < 0 {
		at, step = min(last, int64(len(s))+from), -1
	}
	for ; at >= 0 && at <= last; at += step {
		if slices.Equal(s[at:][:len(wanted)], wanted) {
			if occurrence--; occurrence == 0 {
				return at + 1
			}
		}
	}
	return int64(0)
}

func fromCodePoints(c call, points []any) any {
	if slices.Contains(points, nil) {
		return nil
	}
	units := make([]rune, len(points))
	for i, point := range points {
		units[i] = rune(point.(int64))
		if point != int64(units[i]) || !utf8.ValidRune(units[i]) || c.Result.Type == schema.Bytes && units[i] > 255 {
			return fail("Invalid codepoint")
		}
	}
	return c.join(units)
}

// soundex passes over all but Latin letters. H and W do not part two letters of one sound, as vowels do.
func soundex(word string) string {
	const sounds = "0123012-02245501262301-202" // of A to Z
	var code []byte
	var last byte
	for _, letter := range []byte(word) {
		place := letter&^0x20 - 'A'
		if int(place) >= len(sounds) {
			continue
		}
		sound := sounds[place]
		switch {
		case code == nil:
			code = []byte{letter}
		case sound == '-':
			continue
		case sound != '0' && sound != last:
			code = append(code, sound)
		}
		last = sound
	}
	if code == nil {
		return ""
	}
	return (string(code) + "000")[:4]
}
