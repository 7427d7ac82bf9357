package bigquery

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// cursorRun starts a run of a cursor, and has it send rows up to a value if it can start.
func cursorRun(t *testing.T, c Cursor, ticket int64, into *table.Info, upTo string) (id, startedAt string) {
	t.Helper()
	steps := step.InMemory(config.Pipeline{})
	planning := source.Planning{Steps: steps, Table: func() (*table.Info, error) { return into, nil }}
	from, err := c.position(t.Context(), planning)
	if err != nil {
		return "", err.Error()
	}
	end, _ := json.Marshal(Position{Started: true, Greatest: &upTo})
	taken := source.Taken{Steps: steps, Ticket: ticket, Memory: end, Table: into, Written: 1}
	if err := c.move(t.Context(), taken, nil); err != nil {
		t.Fatal(err)
	}
	return steps.Journal.Run, *cmp.Or(from.Greatest, new("the beginning"))
}

func newCursor() Cursor { return Cursor{Ledger: ledger.New(blob.Memory(), "gs://b/"), Key: "k"} }

func TestACursorGoesWithItsTable(t *testing.T) {
	c := newCursor()
	var starts []string
	for ticket, created := range []int64{1, 1, 2} {
		_, at := cursorRun(t, c, int64(ticket+1), &table.Info{Created: time.Unix(created, 0)}, fmt.Sprint(ticket+1))
		starts = append(starts, at)
	}
	if got := strings.Join(starts, ", "); got != "the beginning, 1, the beginning" {
		t.Errorf("the runs started at %s", got)
	}
}

func TestOnlyAReceiptMovesACallersCursor(t *testing.T) {
	c := newCursor()
	c.Receipt = &Receipt{}
	first, _ := cursorRun(t, c, 1, nil, "10")
	for ticket, next := range [][2]string{
		{"", "may not have reached you"},
		{"another", "did not read with this cursor"},
		{afterNone, "the beginning"},
		{first, "10"},
	} {
		c.Receipt = &Receipt{After: next[0]}
		if _, at := cursorRun(t, c, int64(ticket+2), nil, "20"); !strings.Contains(at, next[1]) {
			t.Errorf("after %q: got %s, want %s", next[0], at, next[1])
		}
	}
}

func TestOnlyPlainTablesAreReadWithoutAQuery(t *testing.T) {
	for name, c := range map[string]struct {
		relation Relation
		via      string
		want     bool
	}{
		"a table":                        {Relation{Table: &table.Info{}, Where: []string{"n > 1"}}, "", true},
		"a view":                         {Relation{Table: &table.Info{Derived: true}}, "", false},
		"a filter with a parameter":      {Relation{Table: &table.Info{}, Where: []string{"n > @n"}}, "", false},
		"an extract of a table":          {Relation{Table: &table.Info{}}, viaStaging, true},
		"an extract of some rows":        {Relation{Table: &table.Info{}, Where: []string{"n > 1"}}, viaStaging, false},
		"an extract of a streamed table": {Relation{Table: &table.Info{Streaming: true}}, viaStaging, false},
	} {
		planner := Planner{Query: Query{Steps: step.InMemory(config.Pipeline{}), From: config.Query{Via: c.via}}}
		if got := planner.needsNoQuery(c.relation); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
