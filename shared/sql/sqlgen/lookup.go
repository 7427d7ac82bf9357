package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/schema"
)

// Lookup builds the queries of a lookup. In them L is the source and K the keys.
type Lookup struct {
	*Builder
	// Source is a query.
	Source string
	// Keys are the source's columns that are matched, each by the operator at its place in Ops.
	Keys schema.Schema
	Ops  []string
	// Open tells, for each, whether its NULL meets the condition.
	Open []bool
	// Returns are the source's columns that are wanted.
	Returns []string
	// Order sorts the matches, or is empty if their order does not matter.
	Order []string
}

func (l Lookup) order(descending bool) string {
	return List(l.Order, func(name string) string {
		if descending {
			return column("L", name) + " DESC"
		}
		return column("L", name)
	})
}

// All selects the named columns of the whole source, in order.
func (l Lookup) All(columns []string) string {
	values := List(columns, func(name string) string { return column("L", name) })
	sql := fmt.Sprintf("SELECT %s FROM (%s) AS L", values, l.Source)
	if len(l.Order) > 0 {
		sql += " ORDER BY " + l.order(false)
	}
	return sql
}

// Matches selects, for each key, its place and then the returned columns of its matches. The keys' texts come
// member by member, key after key. It keeps the first or the last few matches of each key, or all if keep is 0.
func (l Lookup) Matches(keys []string, keep int, last bool) string {
	var returned []string
	for i, name := range l.Returns {
		returned = append(returned, fmt.Sprintf("%s AS r%d", column("L", name), i))
	}
	place := "0"
	from := "(" + l.Source + ") AS L"
	window := ""
	if len(l.Keys) > 0 {
		place = "K.place"
		from += l.joinKeys(keys)
		window = "PARTITION BY " + place
	}
	if len(l.Order) > 0 {
		window += " ORDER BY " + l.order(last)
	}
	numbered := fmt.Sprintf("SELECT %s AS place, %s, ROW_NUMBER() OVER (%s) AS n FROM %s",
		place, strings.Join(returned, ", "), window, from)
	if keep > 0 {
		return fmt.Sprintf("SELECT * EXCEPT (n) FROM (%s) WHERE n <= %d ORDER BY place, n", numbered, keep)
	}
	return fmt.Sprintf("SELECT * EXCEPT (n) FROM (%s) ORDER BY place, n", numbered)
}

// joinKeys binds the keys as one array, and joins each, with its place there, to the rows that it matches.
func (l Lookup) joinKeys(keys []string) string {
	members := make(schema.Schema, len(l.Keys))
	conditions := make([]string, len(l.Keys))
	for i, key := range l.Keys {
		members[i] = schema.Field{Name: fmt.Sprintf("k%d", i), Type: key.Type}
		conditions[i] = compare(column("L", key.Name), l.Ops[i], "K."+members[i].Name, key.Type)
		if l.Open[i] {
			conditions[i] = Or(column("L", key.Name)+" IS NULL", conditions[i])
		}
	}
	bound := l.BindArray(schema.Field{Type: schema.Struct, Fields: members}, keys)
	placed := fmt.Sprintf("SELECT k.*, place FROM UNNEST(%s) AS k WITH OFFSET AS place", bound)
	return fmt.Sprintf(" JOIN (%s) AS K ON %s", placed, And(conditions...))
}

// compare makes NaN equal itself, which SQL does not.
func compare(left, op, right string, kind schema.Type) string {
	if kind == schema.Float64 && (op == "=" || op == "!=") {
		left, right = floatKey(left), floatKey(right)
	}
	return left + " " + op + " " + right
}

// Constants selects one row: each expression as its field's type.
func Constants(fields schema.Schema, expressions []string) string {
	columns := make([]string, len(fields))
	for i, f := range fields {
		columns[i] = fmt.Sprintf("CAST(%s AS %s) AS c%d", Enclose(expressions[i]), Type(f), i)
	}
	return "SELECT " + strings.Join(columns, ", ")
}

// ColumnsOrNull selects the wanted columns in their types, with NULL for those that a relation does not have.
func ColumnsOrNull(wanted, had schema.Schema) string {
	return List(wanted, func(f schema.Field) string {
		own, found := had.Find(f.Name)
		switch {
		case !found:
			return named(null(f), f.Name)
		case own.Type != f.Type:
			return fmt.Sprintf("CAST(%s AS %s) AS %[1]s", Name(f.Name), Type(f))
		}
		return Name(f.Name)
	})
}

// FirstRows keeps some of a query's rows, and the same ones each time.
func FirstRows(query string, columns schema.Schema, first []string, limit int64) string {
	order := slices.Clone(first)
	for _, f := range columns {
		if Sortable(f) {
			order = append(order, f.Name)
		}
	}
	if len(order) == 0 {
		return fmt.Sprintf("SELECT * FROM (%s) LIMIT %d", query, limit)
	}
	return fmt.Sprintf("SELECT * FROM (%s) ORDER BY %s LIMIT %d", query, Names(order), limit)
}
