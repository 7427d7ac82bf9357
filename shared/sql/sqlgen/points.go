package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// points selects the points of a dated history, with their values of some columns. It reads the versions that may
// change from a relation named held.
type points struct {
	Dated
	columns []string
}

// inheritable names the columns that a point may take from the one before.
func (p points) inheritable() []string {
	mayLack := slices.Concat(p.LeftOut(), p.Inherited)
	return slices.DeleteFunc(slices.Clone(p.columns), func(name string) bool { return !slices.Contains(mayLack, name) })
}

// point is the SQL for each column of a point.
type point struct {
	moment, order, live string
	key, value, lacks   func(name string) string
}

func (p points) selection(of point) string {
	values := []string{
		selectList(p.Keys, of.key),
		named(of.moment, momentColumn),
		named(of.order, OrderColumn),
		named(of.live, liveColumn),
	}
	for _, name := range p.columns {
		values = append(values, named(of.value(name), name))
	}
	for _, name := range p.inheritable() {
		values = append(values, named(of.lacks(name), p.lacksColumn(name)))
	}
	return "SELECT " + strings.Join(values, ", ")
}

func (p points) all() string {
	queries := []string{p.earlier(), p.staged()}
	if p.Whole {
		queries = append(queries, p.absent())
	}
	return strings.Join(queries, "\nUNION ALL\n")
}

func (p points) staged() string {
	leftOut := p.LeftOut()
	lacks := func(name string) string {
		switch {
		case !slices.Contains(leftOut, name):
			return "FALSE"
		case slices.Contains(p.Written, name):
			return inputColumn(p.lacksColumn(name))
		}
		return "TRUE"
	}
	return p.selection(point{
		moment: inputColumn(momentColumn),
		order:  inputColumn(OrderColumn),
		live:   And(p.unlessDeletion()),
		key:    p.inserted,
		value:  p.inserted,
		lacks:  lacks,
	}) + " FROM (" + p.counted() + ") AS S"
}

// absent has a point for each key that the table has and a whole input lacks.
func (p points) absent() string {
	return p.selection(point{
		moment: p.Earliest,
		order:  fromAbsence,
		live:   "FALSE",
		key:    tableColumn,
		value:  func(name string) string { return null(p.field(name)) },
		lacks:  func(string) string { return "FALSE" },
	}) + " FROM " + p.missingFrom("(SELECT DISTINCT "+Names(p.Keys)+" FROM held)", "")
}

// earlier has the earlier inputs' points, each with the version that holds then.
func (p points) earlier() string {
	moment := column("M", momentColumn)
	holds := fmt.Sprintf("%s <= %s AND IFNULL(%[2]s < %[3]s, TRUE)", start(), moment, tableColumn(ValidTo))
	value := func(name string) string {
		switch {
		case name == p.AsOf:
			return choose(start()+" = "+moment, tableColumn(name), cast(moment, p.field(name)))
		case slices.Contains(p.Inherited, name):
			return choose(p.omittedEarlier(name), p.blank(name), tableColumn(name))
		}
		return tableColumn(name)
	}
	versions := withColumn("SELECT * FROM held", "TRUE", liveColumn)
	return p.selection(point{
		moment: moment,
		order:  fromTable,
		live:   "IFNULL(" + tableColumn(liveColumn) + ", FALSE)",
		key:    func(name string) string { return column("M", name) },
		value:  value,
		lacks:  p.omittedEarlier,
	}) + fmt.Sprintf(" FROM (%s) AS M LEFT JOIN (%s) AS T ON %s",
		p.moments(), versions, And(p.sameKey("T", "M"), holds))
}

// omittedEarlier is true of an earlier point, called M, that did not give a column.
func (p points) omittedEarlier(name string) string {
	if !slices.Contains(p.Inherited, name) {
		return "FALSE"
	}
	omits := func(s Snapshot) bool { return slices.Contains(s.Omitted, name) }
	return fmt.Sprintf("(IFNULL(%s, FALSE) OR %s IN UNNEST(%s))",
		column("M", p.lacksColumn(name)), column("M", momentColumn), p.snapshots(omits))
}

func (p points) snapshots(chosen func(Snapshot) bool) string {
	var moments []string
	for _, snapshot := range p.Snapshots {
		if chosen(snapshot) {
			moments = append(moments, snapshot.Moment)
		}
	}
	return p.BindArray(schema.Field{Type: schema.Timestamp}, moments)
}

// moments lists each key's earlier points once. Of each inherited column it says whether the Log shows it left out.
func (p points) moments() string {
	keys, moment, omitted := List(p.Keys, tableColumn), Name(momentColumn), Name(omittedColumn)
	const unlogged = "CAST(NULL AS ARRAY<STRING>)"
	const bounds = "SELECT %s, %s, %s AS %s FROM held AS T, UNNEST([%s, %s]) AS %[2]s WHERE %[2]s IS NOT NULL"
	queries := []string{fmt.Sprintf(bounds, keys, moment, unlogged, omitted, start(), tableColumn(ValidTo))}
	if len(p.Snapshots) > 0 {
		queries = append(queries, fmt.Sprintf("SELECT %s, %s, %s FROM (%s) AS T, UNNEST(%s) AS %[2]s",
			keys, moment, unlogged, p.spokenOf(), p.snapshots(func(Snapshot) bool { return true })))
	}
	if p.Log != nil {
		const logged = "SELECT %s, %s, %s FROM %s AS T JOIN (%s) AS S ON %s WHERE %[2]s >= %[7]s"
		queries = append(queries, fmt.Sprintf(logged,
			keys, moment, omitted, Table(*p.Log), p.spokenOf(), p.sameKey("T", "S"), p.Earliest))
	}
	grouped := Names(p.atMoment().Keys)
	selected := grouped
	for _, name := range p.Inherited {
		isLeftOut := p.Bind(schema.String, name) + " IN UNNEST(" + omitted + ")"
		selected += ", " + named("LOGICAL_AND("+choose(omitted+" IS NULL", "NULL", isLeftOut)+")", p.lacksColumn(name))
	}
	return fmt.Sprintf("SELECT %s FROM (%s) GROUP BY %s", selected, strings.Join(queries, "\nUNION ALL\n"), grouped)
}

// spokenOf lists the keys whose history may change.
func (p points) spokenOf() string {
	return fmt.Sprintf("%s UNION DISTINCT SELECT %s FROM held", p.distinctKeys(), Names(p.Keys))
}

// withInherited gives a point what it lacks from the last one that gave it, unless the key was gone in between.
func (p points) withInherited(query string) string {
	inheritable := p.inheritable()
	if len(inheritable) == 0 {
		return query
	}
	const soFar = " ROWS UNBOUNDED PRECEDING"
	life := fmt.Sprintf("COUNTIF(NOT %s) OVER (%s)", Name(liveColumn), p.inOrder()+soFar)
	window := fmt.Sprintf("%s, %s ORDER BY %s, %s", p.perKey(), Name(lifeColumn), Name(momentColumn), Name(OrderColumn))
	var values config.Pairs
	for _, name := range inheritable {
		gives := And(Name(liveColumn), "NOT "+Name(p.lacksColumn(name)))
		value := orOwn(picked("LAST_VALUE", Name(name), gives, window+soFar), name)
		values = append(values, config.Pair{Key: name, Value: value})
	}
	return withValues(withColumn(query, life, lifeColumn), values)
}

// withKeptValues gives the input's points their key's first value of each column that is only inserted.
func (p points) withKeptValues(query string) string {
	kept := slices.Concat(p.InsertOnly, p.stamped())
	if len(kept) == 0 || len(p.columns) == 0 {
		return query
	}
	isNew := Name(OrderColumn) + " > " + fromTable
	window := fmt.Sprintf("%s ORDER BY %s, %s, %s", p.perKey(), isNew, Name(momentColumn), Name(OrderColumn))
	var values config.Pairs
	for _, name := range kept {
		first := picked("FIRST_VALUE", Name(name), Name(liveColumn), window+everyRowOfWindow)
		values = append(values, config.Pair{Key: name, Value: choose(isNew, first+".v", Name(name))})
	}
	return withValues(query, values)
}

// orOwn is what was picked or, if nothing was, the row's own value.
func orOwn(picked, name string) string {
	return fmt.Sprintf("IFNULL(%s, STRUCT(%s AS v)).v", picked, Name(name))
}
