package scalar

import (
	"regexp"
	"strings"
	"sync/atomic"
)

// matcher keeps the last pattern that it compiled, which is nearly always a constant.
type matcher struct{ last atomic.Pointer[regexp.Regexp] }

func (m *matcher) compile(pattern string) *regexp.Regexp {
	if last := m.last.Load(); last != nil && last.String() == pattern {
		return last
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		fail("Cannot parse regular expression: " + err.Error())
	}
	m.last.Store(compiled)
	return compiled
}

// matches finds up to limit matches of argument 1 in s, as the bounds of each one's capture. BYTES
// match as Latin-1, so s and the pattern are the strings of their units.
func (m *matcher) matches(c call, s string, limit int) (bounds [][]int) {
	pattern := m.compile(string(c.units(1)))
	if pattern.NumSubexp() > 1 {
		fail("Regular expressions passed into extraction functions must not have more than 1 capturing group")
	}
	for _, match := range pattern.FindAllStringSubmatchIndex(s, limit) {
		bounds = append(bounds, match[len(match)-2:])
	}
	return bounds
}

// occurrence finds the match that arguments 2 and 3 ask for, in the text from that position on.
func (m *matcher) occurrence(c call) (rest string, bounds []int) {
	from, n := optional(c, 2, int64(1)), int(optional(c, 3, int64(1)))
	if from < 1 || n < 1 {
		fail("Position and occurrence must be positive")
	}
	if s := c.units(0); from <= int64(max(len(s), 1)) {
		rest = string(s[from-1:])
		if found := m.matches(c, rest, n); len(found) == n && found[n-1][0] >= 0 {
			return rest, found[n-1]
		}
	}
	return "", nil
}

func patterns(name string) body {
	m := new(matcher)
	switch name {
	case "$like":
		return func(c call) any { return m.compile(likePattern(c.units(1))).MatchString(string(c.units(0))) }
	case "regexp_contains":
		return func(c call) any { return m.compile(string(c.units(1))).MatchString(string(c.units(0))) }
	case "regexp_extract":
		return func(c call) any {
			if rest, bounds := m.occurrence(c); bounds != nil {
				return c.join([]rune(rest[bounds[0]:bounds[1]]))
			}
			return nil
		}
	case "regexp_instr":
		return func(c call) any {
			if rest, bounds := m.occurrence(c); bounds != nil && c.str(1) != "" {
				return optional(c, 2, int64(1)) + int64(len([]rune(rest[:bounds[optional(c, 4, int64(0))&1]])))
			}
			return int64(0)
		}
	case "regexp_extract_all":
		return func(c call) any {
			s, found := string(c.units(0)), []any{}
			for _, bounds := range m.matches(c, s, -1) {
				found = append(found, c.join([]rune(s[max(bounds[0], 0):max(bounds[1], 0)])))
			}
			return found
		}
	case "regexp_replace":
		return func(c call) any {
			pattern := m.compile(string(c.units(1)))
			return c.join([]rune(pattern.ReplaceAllString(
				string(c.units(0)),
				template(c.units(2), pattern.NumSubexp()),
			)))
		}
	}
	return nil
}

// template respells a replacement, with its \1 and \\, for Go's regexp.
func template(replacement []rune, groups int) string {
	var out strings.Builder
	escaped := false
	for _, r := range replacement {
		switch {
		case escaped && r >= '0' && r <= '9' && int(r-'0') <= groups:
			out.WriteString("${" + string(r) + "}")
		case escaped && r != '\\':
			fail(`Invalid REGEXP_REPLACE pattern: \ must be followed by the number of a group or by \`)
		case r == '$':
			out.WriteString("$$")
		case escaped || r != '\\':
			out.WriteRune(r)
		}
		escaped = !escaped && r == '\\'
	}
	return out.String()
}

func likePattern(like []rune) string {
	var out strings.Builder
	escaped := false
	for _, r := range like {
		switch {
		case !escaped && r == '%':
			out.WriteString(".*")
		case !escaped && r == '_':
			out.WriteString(".")
		case escaped || r != '\\':
			out.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped = !escaped && r == '\\'
	}
	if escaped {
		fail("LIKE pattern ends with a backslash")
	}
	return "(?s)^" + out.String() + "$"
}
