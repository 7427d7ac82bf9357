package pattern

import "strings"

// IsDeep reports whether a match may lie in a folder below that of the Prefix.
func (g *Glob) IsDeep() bool {
	rest := strings.TrimPrefix(g.text, g.Prefix)
	return strings.Contains(rest, "/") || strings.Contains(rest, "**")
}

// Enters reports whether a match may lie somewhere under a folder, whose name ends in a slash.
func (g *Glob) Enters(folder string) bool {
	parts := strings.SplitAfter(g.text, "/")
	leading := strings.Join(parts[:min(len(parts), strings.Count(folder, "/"))], "")
	if start, _, isDeep := strings.Cut(leading, "**"); isDeep {
		leading = start + "**"
	}
	folders, err := Compile(leading, nil)
	if err != nil {
		return false
	}
	_, matches := folders.Match(folder)
	return matches
}
