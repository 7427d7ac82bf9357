// Package pattern matches names against globs, and fills {name} placeholders safely.
package pattern

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var globPart = regexp.MustCompile(`\*\*/|\*\*|\*|\?|\{[A-Za-z_]\w*\}`)

// Glob matches names. * and ? stay within a folder, ** crosses folders, and {name} captures text within one.
type Glob struct {
	// Prefix is the literal text with which every match starts.
	Prefix string
	// Captures are the names in braces, in order.
	Captures []string
	text     string
	regexp   *regexp.Regexp
}

// Compile reads a glob. The captures in fixed match only the given text, whatever characters it has.
func Compile(glob string, fixed map[string]string) (*Glob, error) {
	if strings.ContainsAny(globPart.ReplaceAllString(glob, ""), "{}") {
		return nil, fmt.Errorf("%q has a brace that is not part of a {name} capture", glob)
	}
	g := &Glob{text: glob}
	var expression strings.Builder
	literal := true
	addText := func(text string) {
		expression.WriteString(regexp.QuoteMeta(text))
		if literal {
			g.Prefix += text
		}
	}
	wildcards := map[string]string{"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
	done := 0
	for _, at := range globPart.FindAllStringIndex(glob, -1) {
		addText(glob[done:at[0]])
		part := glob[at[0]:at[1]]
		done = at[1]
		name := strings.Trim(part, "{}")
		isCapture := part[0] == '{'
		if value, isFixed := fixed[name]; isFixed && isCapture {
			addText(value)
			continue
		}
		literal = false
		if isCapture {
			g.Captures = append(g.Captures, name)
			expression.WriteString("([^/]+)")
		} else {
			expression.WriteString(wildcards[part])
		}
	}
	addText(glob[done:])
	var err error
	g.regexp, err = regexp.Compile("(?s)^" + expression.String() + "$")
	return g, err
}

// Match returns the captures if the whole name matches. A name with a . or .. folder matches nothing.
func (g *Glob) Match(name string) (map[string]string, bool) {
	found := g.regexp.FindStringSubmatch(name)
	if found == nil || slices.ContainsFunc(strings.Split(name, "/"), isDots) {
		return nil, false
	}
	captures := make(map[string]string, len(g.Captures))
	for i, capture := range g.Captures {
		if earlier, ok := captures[capture]; ok && earlier != found[i+1] {
			return nil, false
		}
		captures[capture] = found[i+1]
	}
	return captures, true
}

// CapturesOfCopy gives what the path of a file that is kept elsewhere says of a glob's captures. The file's name
// counts, and so do the folders above it for as long as they match. A folder that the glob writes as a bare {name}
// would match any, such as Downloads, so it gives nothing.
func CapturesOfCopy(glob, path string) map[string]string {
	captures := map[string]string{}
	parts, names := strings.Split(glob, "/"), strings.Split(path, "/")
	for up := 1; up <= min(len(parts), len(names)); up++ {
		part := parts[len(parts)-up]
		if up > 1 && globPart.ReplaceAllString(part, "") == "" {
			continue
		}
		compiled, err := Compile(part, captures)
		if err != nil {
			break
		}
		found, matches := compiled.Match(names[len(names)-up])
		if !matches {
			break
		}
		maps.Copy(captures, found)
	}
	return captures
}

func isDots(segment string) bool { return segment == "." || segment == ".." }
