package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// The columns of the queries here.
const (
	// liveColumn is false where the key had no row.
	liveColumn = "_sluice_live"
	// lifeColumn counts the times that it had none so far.
	lifeColumn = "_sluice_life"
	// stateColumn spells the compared values, or is NULL where the key had no row. wasColumn is the one before.
	stateColumn = "_sluice_state"
	wasColumn   = "_sluice_was"
	// untilColumn is when the state next changes.
	untilColumn = "_sluice_until"
	// omittedColumn, in the Log, names the columns that a row did not give.
	omittedColumn = "_sluice_omitted"
)

// The values of OrderColumn for what is not a staged row. Staged rows count from 0.
const (
	fromTable   = "-2"
	fromAbsence = "-1"
)

// Dated keeps a history whose versions are dated by the data, so that it depends only on which inputs arrived.
//
// A key has a point at each moment at which some input spoke of it. The table says what held at the earlier inputs'
// points, and the Log and Snapshots add those at which nothing changed. With this input's points among them, each
// run of equal states is one version.
type Dated struct {
	Write
	// AsOf names the column that holds a row's moment, if one does.
	AsOf string
	// Earliest is the SQL for the input's first moment. Nothing before it changes.
	Earliest string
	// Log has a row for each point that is not a snapshot's. It is nil if none is as late as Earliest.
	Log *table.Name
	// Snapshots are the earlier whole inputs that this one may bear on.
	Snapshots []Snapshot
	// Inherited names the columns that an earlier input's point may have taken from the one before it.
	Inherited []string
}

// Snapshot is an input that spoke of every key.
type Snapshot struct {
	Moment string `json:"moment"`
	// Omitted names the columns that none of its rows gave.
	Omitted []string `json:"omitted,omitempty"`
}

// start is when one of the table's versions began.
func start() string { return fmt.Sprintf("IFNULL(%s, TIMESTAMP '0001-01-01')", tableColumn(validFrom)) }

// reaches is true of the versions that last until the input's first moment, or longer.
func (d Dated) reaches() string {
	const sql = "(%[1]s IS NULL OR (%[1]s >= %[2]s AND %[1]s > %[3]s))"
	return fmt.Sprintf(sql, tableColumn(ValidTo), d.Earliest, start())
}

// Partitions lists those that hold a version which may change. It is empty for a table with none.
func (d Dated) Partitions() string {
	if d.Target.Partitioning == nil {
		return ""
	}
	return d.partitionsTouched(d.reaches())
}

// Merge makes the table's versions those of all the points. It leaves alone the ones that are right.
func (d Dated) Merge(within string) string {
	columns := without(d.contents(), d.Keys)
	state, was := Name(stateColumn), Name(wasColumn)
	perKey := d.perKey() + " ORDER BY " + Name(momentColumn)
	moments := "SELECT * FROM states " + firstOf(d.lastAtMoment())
	moments = withColumn(moments, fmt.Sprintf("LAG(%s) OVER (%s)", state, perKey), wasColumn)
	change := choose(state+" IS DISTINCT FROM "+was, Name(momentColumn), "NULL")
	until := fmt.Sprintf("MIN(%s) OVER (%s ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)", change, perKey)
	source := d.states(columns, within) + withColumn(moments, until, untilColumn)

	begins := fmt.Sprintf("(S.%[1]s IS NOT NULL AND S.%[1]s IS DISTINCT FROM S.%[2]s)", state, was)
	ends := inputColumn(untilColumn)
	differs := Or(tableColumn(ValidTo)+" IS DISTINCT FROM "+ends, d.state("T", columns)+" != S."+state)
	assignments := fmt.Sprintf("%s = %s, %s = %[2]s IS NULL", Name(ValidTo), ends, Name(isCurrent))
	for _, name := range columns {
		assignments += ", " + Name(name) + " = " + inputColumn(name)
	}
	match := And(d.sameKey("T", "S"), start()+" = "+inputColumn(momentColumn), d.reaches(), within)
	return d.merge(source, match, []string{
		"WHEN MATCHED AND NOT " + begins + " THEN DELETE",
		"WHEN MATCHED AND " + differs + " THEN UPDATE SET " + assignments,
		fmt.Sprintf("WHEN NOT MATCHED AND %s THEN INSERT (%s, %s) VALUES (%s, %s, %s, %[6]s IS NULL)",
			begins, Names(d.contents()), Names(HistoryColumns().Names()),
			List(d.contents(), inputColumn), inputColumn(momentColumn), ends),
	})
}

// Tally counts the input's points: those that staged rows give, those that begin a key, that change one, that end
// one, and that end one for its absence. Unless it compares, it reads no values and finds no change.
func (d Dated) Tally(within string, compares bool) string {
	var columns []string
	if compares {
		columns = without(d.contents(), d.Keys)
	}
	state, order := Name(stateColumn), Name(OrderColumn)
	steps := withColumn("SELECT * FROM states", fmt.Sprintf("LAG(%s) OVER (%s)", state, d.inOrder()), wasColumn)
	was := fmt.Sprintf("FIRST_VALUE(%s) OVER (%s ORDER BY %s)", Name(wasColumn), d.atMoment().perKey(), order)
	points := fmt.Sprintf("SELECT %s AS n, %s AS now, %s AS was FROM (SELECT * FROM (%s) WHERE %[1]s > %[5]s) %[6]s",
		order, state, was, steps, fromTable, firstOf(d.lastAtMoment()))
	const counts = "SELECT COUNTIF(n >= 0), COUNTIF(was IS NULL AND now IS NOT NULL), COUNTIF(was != now), " +
		"COUNTIF(was IS NOT NULL AND now IS NULL) AS ended, COUNTIF(was IS NOT NULL AND n < 0) FROM (%s)"
	return d.states(columns, within) + fmt.Sprintf(counts, points)
}

// CountEnded is an expression for how many keys the input ends, and CountHeld for how many there were as it began.
func (d Dated) CountEnded() string {
	return "(SELECT ended FROM (" + d.Tally(d.anywhere(), false) + "))"
}

// CountHeld goes with CountEnded.
func (d Dated) CountHeld() string {
	return d.CountWhere(fmt.Sprintf("%[1]s <= %[2]s AND IFNULL(%[3]s > %[2]s, TRUE)",
		start(), d.Earliest, tableColumn(ValidTo)))
}

// atMoment tells rows apart by their moment too.
func (d Dated) atMoment() Write {
	d.Keys = append(slices.Clip(d.Keys), momentColumn)
	return d.Write
}

func (d Dated) lastAtMoment() string {
	return d.atMoment().perKey() + " ORDER BY " + Name(OrderColumn) + " DESC"
}

func (d Dated) inOrder() string {
	return d.perKey() + " ORDER BY " + Names([]string{momentColumn, OrderColumn})
}

func (d Dated) state(alias string, columns []string) string {
	compared := without(d.compared(columns), []string{d.AsOf})
	if len(compared) == 0 {
		return "''"
	}
	values := selectList(compared, func(name string) string { return column(alias, name) })
	return "TO_JSON_STRING(STRUCT(" + values + "))"
}

// states starts a query in which states has every point, with its values of some columns.
func (d Dated) states(columns []string, within string) string {
	p := points{Dated: d, columns: columns}
	filled := p.withKeptValues(p.withInherited(p.all()))
	states := withColumn(filled, choose(Name(liveColumn), d.state("", columns), "NULL"), stateColumn)
	held := "SELECT T.* FROM " + d.touched(And(within, d.reaches()))
	return fmt.Sprintf("WITH held AS (%s),\nstates AS (%s)\n", held, states)
}

// Inheritable keeps, of some columns, those that a point can take from the one before.
func (d Dated) Inheritable(columns []string) []string {
	own := without(d.contents(), slices.Concat(d.Keys, d.InsertOnly, d.stamped()))
	return without(own, without(own, columns))
}

// LogColumns are those of the Log.
func (d Dated) LogColumns() schema.Schema {
	return append(d.Remembered(),
		schema.Field{Name: momentColumn, Type: schema.Timestamp},
		schema.Field{Name: omittedColumn, Type: schema.String, Repeated: true})
}

// LogCluster is how the Log is clustered.
func LogCluster() []string { return []string{momentColumn} }

// NeedsLog reports whether the input has points that a Snapshot cannot stand for.
func (d Dated) NeedsLog() bool { return !d.Whole || len(d.LeftOut()) > len(d.LeftOutByAll()) }

// LeftOut names the columns that some of the input's rows take from the point before, and LeftOutByAll those that
// all do.
func (d Dated) LeftOut() []string {
	if d.Clears {
		return d.LeftOutByAll()
	}
	return slices.Concat(without(d.partial(), slices.Concat(d.Keys, d.InsertOnly)), d.LeftOutByAll())
}

// LeftOutByAll goes with LeftOut.
func (d Dated) LeftOutByAll() []string {
	unwritten := d.Inheritable(d.Unwritten())
	if d.Clears {
		return slices.DeleteFunc(unwritten, d.mayReset)
	}
	return unwritten
}

// Record adds the input's points to a Log.
func (d Dated) Record(log table.Name) string {
	text := schema.Field{Type: schema.String}
	pieces := []string{d.BindArray(text, d.LeftOutByAll())}
	var lacksAny []string
	for _, name := range without(d.LeftOut(), d.LeftOutByAll()) {
		lacks := inputColumn(d.lacksColumn(name))
		lacksAny = append(lacksAny, lacks)
		pieces = append(pieces, choose(lacks, d.BindArray(text, []string{name}), "[]"))
	}
	omitted := choose(And(d.unlessDeletion()), "ARRAY_CONCAT("+strings.Join(pieces, ", ")+")", "[]")
	where := ""
	if d.Whole {
		where = " WHERE " + Or(lacksAny...)
	}
	columns := append(d.Remembered().Names(), momentColumn)
	return fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %s FROM (%s) AS S%s",
		Table(log), Names(columns), Name(omittedColumn), List(columns, inputColumn), omitted, d.counted(), where)
}

// counted is the input's rows, apart from those that are older than another of their key and moment, which came first.
func (d Dated) counted() string {
	if len(d.OrderBy) == 0 {
		return d.Rows()
	}
	w, behindLog := d.atMoment(), ""
	if d.Log != nil {
		behindLog = w.olderThan(Table(*d.Log), tableColumn(momentColumn)+" >= "+d.Earliest)
	}
	rank := fmt.Sprintf("ROW_NUMBER() OVER (%s ORDER BY %s, %s)", w.perKey(), Names(d.OrderBy), Name(OrderColumn))
	ranked := withValues(w.marked(w.Rows(), behindLog), config.Pairs{{Key: OrderColumn, Value: rank}})
	return ranked + " WHERE NOT " + Name(staleColumn)
}

// BindMoment gives the SQL that stands for a TIMESTAMP.
func (b *Builder) BindMoment(text string) string { return b.Bind(schema.Timestamp, text) }

// MomentOf is the SQL for the moment that a column of dates or times gives.
func MomentOf(name string) string { return "CAST(" + Name(name) + " AS TIMESTAMP)" }

// Span gives the least and the greatest of a moment among the input's rows, in microseconds.
func (w Write) Span(moment string) string {
	return fmt.Sprintf("SELECT UNIX_MICROS(MIN(%[1]s)), UNIX_MICROS(MAX(%[1]s)) FROM (%[2]s)", moment, w.Input())
}
