package bigquery

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// increment is the rows between two positions of a cursor.
type increment struct {
	relations []Relation
	from, to  Position
	// ties is nil if the cursor does not follow them.
	ties *tying
}

// cursorColumn writes the SQL about the column that a cursor follows.
type cursorColumn struct {
	Query
	field schema.Field
}

// advance narrows the relations to the rows past a position. It first finds the position after them, so that
// rows which arrive meanwhile are left for the next run.
func (c *Cursor) advance(ctx context.Context, query Query, relations []Relation, from Position) (increment, error) {
	field, err := step.Do(ctx, query.Steps, "cursor type", func() (schema.Field, error) {
		return cursorField(ctx, query, relations[0])
	})
	if err != nil {
		return increment{}, err
	}
	column := cursorColumn{query, field}
	start, lag, err := column.start(from)
	if err != nil {
		return increment{}, err
	}
	fresh, lagged, err := column.past(start.Greatest, lag)
	if err != nil {
		return increment{}, err
	}
	next := increment{from: from}
	candidates, isTied := []string{fresh, sqlgen.Endless(field)}, "FALSE"
	if settings := query.From.Cursor; settings.Lag == "" && settings.Ties != "skip" {
		next.ties = &tying{cursorColumn: column, cursor: c, relations: relations, start: start}
	}
	if next.ties != nil && start.Ties != nil {
		isTied = column.equals(start.Greatest)
		candidates = append(candidates, isTied)
	}
	var tied int64
	next.to, tied, err = column.end(ctx, narrowed(relations, sqlgen.Or(candidates...)), start, isTied)
	if err != nil {
		return increment{}, err
	}
	wanted, err := column.between(lagged, start, next.to)
	next.relations = narrowed(relations, wanted)
	if err == nil && next.ties != nil {
		err = next.ties.addUnread(ctx, next.relations, tied)
	}
	return next, err
}

func (c cursorColumn) equals(value *string) string {
	return sqlgen.Name(c.field.Name) + " = " + c.SQL.Bind(c.field.Type, *value)
}

func cursorField(ctx context.Context, query Query, r Relation) (schema.Field, error) {
	columns, err := query.Schema(ctx, r)
	if err != nil {
		return schema.Field{}, err
	}
	name := query.From.Cursor.Column
	field, found := columns.Find(name)
	if !found {
		names := strings.Join(columns.Names(), ", ")
		return field, failure.New("cursor: the source has no column %s; it has %s", name, names)
	}
	if !sqlgen.Sortable(field) || field.Type == schema.Bytes || field.Type == schema.Bool || field.Type.IsSpan() {
		return field, failure.New("cursor: column %s is %s; a cursor needs a number, a date or time, or a string",
			name, field.TypeName())
	}
	return schema.Field{Name: field.Name, Type: field.Type}, nil
}

// start puts cursor.start in the place of a position that has no value. The lag does not reach before it.
func (c cursorColumn) start(from Position) (_ Position, lag string, _ error) {
	settings := c.From.Cursor
	if from.Greatest != nil || settings.Start == "" {
		return from, settings.Lag, nil
	}
	value, err := params.Parse(c.field, settings.Start)
	if err != nil {
		return from, "", failure.New("cursor.start: %w", err)
	}
	from.Greatest = new(params.Spell(c.field, value, 0))
	return from, "", nil
}

// past gives the condition for the rows after a value, and the same with the lag.
func (c cursorColumn) past(greatest *string, lag string) (fresh, lagged string, err error) {
	name := sqlgen.Name(c.field.Name)
	if greatest == nil {
		return name + " IS NOT NULL", name + " IS NOT NULL", nil
	}
	if c.isEndless(*greatest) {
		return "", "", failure.New("the cursor stands at %s, which no row can pass: "+
			"set cursor.start to where it should go on, and run once with --force", *greatest)
	}
	last := c.SQL.Bind(c.field.Type, *greatest)
	earlier, err := c.less(last, lag)
	return name + " > " + last, name + " > " + earlier, err
}

// end asks for the position after the rows of some relations, and for how many of them tie with the start.
func (c cursorColumn) end(
	ctx context.Context, relations []Relation, start Position, isTied string,
) (end Position, tied int64, err error) {
	selects := make([]string, len(relations))
	for i, r := range relations {
		selects[i] = r.Select(sqlgen.Name(c.field.Name))
	}
	job := c.Job(relations[0], sqlgen.Greatest(c.field, strings.Join(selects, "\nUNION ALL\n"), isTied))
	job.Query.Fetch = true
	result, err := c.Run(ctx, "cursor", job)
	if err != nil {
		return end, 0, err
	}
	answer := append(result.Rows[0], "0", "0") // A journal of format 1 has only the first two.
	end = Position{Started: true, Greatest: start.Greatest, Endless: integer(answer[2])}
	tied = integer(answer[3])
	if integer(answer[0]) > tied {
		end.Greatest = &answer[1]
	}
	return end, tied, nil
}

// integer reads an INT64 that BigQuery gave.
func integer(text string) int64 {
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}

// between completes the condition for the rows after one position so that it stops at another.
func (c cursorColumn) between(past string, start, end Position) (string, error) {
	name := sqlgen.Name(c.field.Name)
	upToEnd := name + " IS NULL"
	if end.Greatest != nil {
		upToEnd = name + " <= " + c.SQL.Bind(c.field.Type, *end.Greatest)
	}
	wanted := sqlgen.And(past, upToEnd)
	if !start.Started && start.Greatest == nil {
		wanted = sqlgen.Or(wanted, name+" IS NULL")
	}
	if end.Endless <= start.Endless {
		return wanted, nil
	}
	if start.Endless > 0 && c.From.Cursor.Lag == "" {
		return "", failure.New("more rows have NaN, infinity or the year 9999 in the %s column %s, "+
			"and a cursor cannot tell them from the %d that it has read: "+
			"leave them out with from.filter, or write by key and set cursor.lag",
			c.field.Type, c.field.Name, start.Endless)
	}
	return sqlgen.Or(wanted, sqlgen.Endless(c.field)), nil
}

// isEndless is sqlgen.Endless for a value's text.
func (c cursorColumn) isEndless(text string) bool {
	if c.field.Type.IsInstant() {
		return text >= sqlgen.EndOfTime
	}
	number, err := strconv.ParseFloat(text, 64)
	return c.field.Type == schema.Float64 && err == nil && (math.IsNaN(number) || math.IsInf(number, 1))
}

// less is the SQL for a value less the lag.
func (c cursorColumn) less(value, lag string) (string, error) {
	field := c.field
	if lag == "" {
		return value, nil
	}
	if field.Type.IsNumber() {
		amount, err := params.Parse(field, lag)
		if err != nil {
			return "", failure.New("cursor.lag must be a number, as column %s is: %w", field.Name, err)
		}
		return value + " - " + c.SQL.Bind(field.Type, params.Spell(field, amount, 0)), nil
	}
	span, err := parseSpan(lag)
	if err != nil || !field.Type.IsInstant() {
		return "", failure.New("cursor.lag %q does not suit column %s of type %s: "+
			"dates and times take a duration such as 90m or 2d", lag, field.Name, field.Type)
	}
	return c.SQL.Earlier(value, field.Type, span), nil
}

// parseSpan takes a duration, or whole days.
func parseSpan(text string) (time.Duration, error) {
	number, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.Atoi(number)
	return time.Duration(days) * 24 * time.Hour, err
}
