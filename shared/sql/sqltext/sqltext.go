// Package sqltext finds things in users' GoogleSQL, passing over its strings and comments.
package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// InputTable is the name by which a user's statement reads the input rows.
const InputTable = "TEMP_EXTERNAL_TABLE"

// The kinds of token, as regular expressions.
const (
	comment      = `--[^\n]*|#[^\n]*|/\*.*?\*/`
	tripleQuoted = `'''(?:\\.|.)*?'''|"""(?:\\.|.)*?"""`
	quotedText   = `'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`
	quotedName   = "`(?:\\\\.|[^`\\\\])*`"
	wordOrSymbol = `@{0,2}\w+|\S`
)

var tokenPattern = regexp.MustCompile(
	"(?s)" + strings.Join([]string{comment, tripleQuoted, quotedText, quotedName, wordOrSymbol}, "|"))

type token struct {
	text       string
	begin, end int
}

func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

func (t token) names(table string) bool { return t.is(table) || t.is("`"+table+"`") }

func tokens(sql string) []token {
	var found []token
	for _, at := range tokenPattern.FindAllStringIndex(sql, -1) {
		text := sql[at[0]:at[1]]
		isComment := strings.HasPrefix(text, "--") || text[0] == '#' || strings.HasPrefix(text, "/*")
		if !isComment {
			found = append(found, token{text, at[0], at[1]})
		}
	}
	return found
}

// Names reports whether the SQL uses the word as a name or keyword, in any case.
func Names(sql, word string) bool {
	return slices.ContainsFunc(tokens(sql), func(t token) bool { return t.names(word) })
}

// Mentions reports whether the SQL has a table's name anywhere, if only as the end of a quoted path.
func Mentions(sql, table string) bool {
	return regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(table) + `($|\W)`).MatchString(sql)
}

// Among gives those of some names that the SQL uses.
func Among(sql string, names []string) []string {
	all := tokens(sql)
	isUnused := func(name string) bool {
		return !slices.ContainsFunc(all, func(t token) bool { return t.names(name) })
	}
	return slices.DeleteFunc(slices.Clone(names), isUnused)
}

// ReplaceTable puts a subquery wherever the SQL reads the named table. If the name also qualifies
// columns, it becomes the subquery's alias.
func ReplaceTable(sql, name, subquery string) string {
	all := tokens(sql)
	var reads []token
	alias := ""
	for i, t := range all {
		if !t.names(name) {
			continue
		}
		if i+1 < len(all) && all[i+1].text == "." {
			alias = " AS " + name
		} else {
			reads = append(reads, t)
		}
	}
	for _, t := range slices.Backward(reads) {
		sql = sql[:t.begin] + subquery + alias + sql[t.end:]
	}
	return sql
}

// Parameters lists the query parameters that the SQL uses, once each, without their @.
func Parameters(sql string) []string {
	var names []string
	for _, t := range tokens(sql) {
		name, marked := strings.CutPrefix(t.text, "@")
		isParameter := marked && name != "" && name[0] != '@' // @@ starts a system variable
		isSame := func(seen string) bool { return strings.EqualFold(seen, name) }
		if isParameter && !slices.ContainsFunc(names, isSame) {
			names = append(names, name)
		}
	}
	return names
}

// Trim drops the semicolons and comments that end a query, so that it can stand inside another.
func Trim(sql string) string {
	for _, t := range slices.Backward(tokens(sql)) {
		if t.text != ";" {
			return sql[:t.end]
		}
	}
	return ""
}

// OrderBy returns what follows the ORDER BY that sorts the result of the last statement, or "".
func OrderBy(sql string) string {
	sql = Trim(sql)
	all := tokens(sql)
	for len(all) > 2 && all[0].text == "(" && closes(all) == len(all)-1 {
		all = all[1 : len(all)-1]
	}
	depth := 0
	begin, end := 0, 0
	for i, t := range all {
		switch {
		case t.text == "(":
			depth++
		case t.text == ")":
			depth--
		case depth > 0:
		case t.text == ";":
			begin, end = 0, 0
		case t.is("BY") && i > 0 && all[i-1].is("ORDER"):
			begin, end = t.end, all[len(all)-1].end
		case t.is("LIMIT") && begin > 0:
			end = all[i-1].end
		}
	}
	return strings.TrimSpace(sql[begin:end])
}

// closes finds the bracket that closes the first token.
func closes(all []token) int {
	depth := 0
	for i, t := range all {
		switch t.text {
		case "(":
			depth++
		case ")":
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// SelfContained reports whether a condition depends only on the row that it tests: no subquery,
// parameter, clock or chance.
func SelfContained(condition string) bool {
	looksOutside := func(t token) bool { return t.text[0] == '@' || t.is("SELECT") }
	return !Volatile(condition) && !slices.ContainsFunc(tokens(condition), looksOutside)
}

var volatileWords = []string{
	"CURRENT_DATE", "CURRENT_DATETIME", "CURRENT_TIME", "CURRENT_TIMESTAMP",
	"RAND", "GENERATE_UUID", "SESSION_USER",
	"@RUN_ID", "@RUN_TIME",
}

// Volatile reports whether an expression reads a clock, chance, or the run's own ID or time.
func Volatile(sql string) bool {
	isVolatile := func(t token) bool { return slices.Contains(volatileWords, strings.ToUpper(t.text)) }
	return slices.ContainsFunc(tokens(sql), isVolatile)
}

// WithoutComments gives the SQL with a space in place of each comment.
func WithoutComments(sql string) string {
	var text strings.Builder
	end := 0
	for _, t := range tokens(sql) {
		if t.begin > end {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
		end = t.end
	}
	return text.String()
}

// Verbs gives the first word of each statement, in upper case.
func Verbs(sql string) []string {
	var verbs []string
	all := tokens(sql)
	for i, t := range all {
		startsStatement := i == 0 || all[i-1].text == ";"
		if startsStatement && t.text != ";" {
			verbs = append(verbs, strings.ToUpper(t.text))
		}
	}
	return verbs
}
