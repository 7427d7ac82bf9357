package trial

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// maxShown bounds the rows of each side of a difference.
const maxShown = 20

var orderBy = regexp.MustCompile(`(?is)^.*\bORDER\s+BY\b(.*)$`)

// Compare gives the lines that say how a query's rows, as JSON Lines, differ from those wanted. Their order counts
// only if the query sorts them.
func (w Want) Compare(columns schema.Schema, jsonLines []byte) (difference []string, err error) {
	row := schema.Field{Fields: columns}
	var got, wanted []string
	decoder := json.NewDecoder(bytes.NewReader(jsonLines))
	decoder.UseNumber()
	for decoder.More() {
		var values any
		if err := decoder.Decode(&values); err != nil {
			return nil, err
		}
		got = append(got, spell(row, values))
	}
	for _, values := range w.rows {
		wanted = append(wanted, spell(row, values))
	}
	difference = slices.Concat(marked("want", without(wanted, got)), marked("got ", without(got, wanted)))
	if len(difference) == 0 && w.isSorted() && !slices.Equal(got, wanted) {
		difference = slices.Concat([]string{"the order differs"}, marked("want", wanted), marked("got ", got))
	}
	return difference, nil
}

// isSorted reports whether the query's last ORDER BY is outside all parentheses.
func (w Want) isSorted() bool {
	found := orderBy.FindStringSubmatch(w.Query)
	return found != nil && strings.Count(found[1], ")") == strings.Count(found[1], "(")
}

// without takes one row away for each of the others that equals it.
func without(rows, others []string) (rest []string) {
	counts := map[string]int{}
	for _, row := range others {
		counts[row]++
	}
	for _, row := range rows {
		counts[row]--
		if counts[row] < 0 {
			rest = append(rest, row)
		}
	}
	return rest
}

func marked(mark string, rows []string) (lines []string) {
	for i, row := range rows {
		if i == maxShown {
			return append(lines, fmt.Sprintf("%s and %d more", mark, len(rows)-i))
		}
		lines = append(lines, mark+" "+row)
	}
	return lines
}

// valueOf gives YAML as encoding/json would give the same. What is not quoted keeps its spelling, as a json.Number.
func valueOf(node *yaml.Node) any {
	switch {
	case node.Kind == yaml.AliasNode:
		return valueOf(node.Alias)
	case node.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range node.Content {
			items = append(items, valueOf(item))
		}
		return items
	case node.Kind == yaml.MappingNode:
		members := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			members[pair[0].Value] = valueOf(pair[1])
		}
		return members
	case node.Tag == "!!null":
		return nil
	case node.Tag == "!!str":
		return node.Value
	}
	return json.Number(node.Value)
}

// spell writes a value in the one way that its column has for it, so that 7.50 and 7.5 meet in a number and stay
// apart in a text. The zero Field stands for a value of no known type.
func spell(column schema.Field, value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return "null"
	case []any:
		for _, item := range value {
			parts = append(parts, spell(column, item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		return spellMembers(column.Fields, value)
	}
	text := fmt.Sprint(value)
	_, isText := value.(string)
	if column.Type == schema.String || isText && (column.Type == "" || column.Type == schema.JSON) {
		return strconv.Quote(text)
	}
	if column.Type == "" || column.Type == schema.JSON || len(column.Fields) > 0 {
		return text
	}
	column.Repeated = false
	parsed, err := params.Parse(column, text)
	if err != nil || parsed.IsNull(0) {
		return strconv.Quote(text)
	}
	return render.Text(column, parsed, 0)
}

// spellMembers writes the columns in their order, and then any other names.
func spellMembers(columns schema.Schema, members map[string]any) string {
	var parts []string
	members = maps.Clone(members)
	for _, column := range columns {
		value, isGiven := members[column.Name]
		if isGiven {
			parts = append(parts, column.Name+": "+spell(column, value))
		}
		delete(members, column.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		parts = append(parts, name+": "+spell(schema.Field{}, members[name]))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
