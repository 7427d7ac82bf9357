package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// Heading is the columns that a file has.
type Heading struct {
	// File is the first that has just these.
	File    string   `json:"file"`
	Columns []Source `json:"columns"`
}

// From marks evidence as that of the start of a file, so that the file can be told from a stranger.
func (e Evidence) From(file string) Evidence {
	heading := Heading{File: file}
	for i := range e.Columns {
		if column := &e.Columns[i]; !column.isNothing() {
			heading.Columns = append(heading.Columns, column.Source)
		}
	}
	if len(heading.Columns) > 0 {
		e.Headings = []Heading{heading}
	}
	return e
}

func (h Heading) names() []string {
	names := make([]string, len(h.Columns))
	for i, column := range h.Columns {
		names[i] = column.Name
	}
	return names
}

// distinct keeps the first heading of each set of columns.
func distinct(headings []Heading) []Heading {
	met := map[string]bool{}
	return slices.DeleteFunc(headings, func(h Heading) bool {
		set := strings.Join(slices.Sorted(slices.Values(h.names())), "\x00")
		repeated := met[set]
		met[set] = true
		return repeated
	})
}

// Stranger is a file that shares no column with its table, or with the other files.
type Stranger struct{ rows.Unreadable }

func (s *Stranger) Unwrap() error { return &s.Unreadable }

func stranger(h Heading, others, advice string) error {
	const shown = 5
	names := h.names()
	reason := fmt.Sprintf("the file shares no column with %s: it has %.60q. If it has no header, set from.header to "+
		"the columns' names; if it is not data, leave it out, as from.members does in an archive%s",
		others, names[:min(len(names), shown)], advice)
	return &Stranger{rows.Unreadable{File: h.File, Reason: reason}}
}

// checkHeadings refuses a Stranger. The slots are those of the evidence's columns.
func checkHeadings(seen Evidence, slots []*slot, want Target) error {
	switch {
	case want.AnyFiles:
		return nil
	case want.Table != "":
		return checkAgainstTable(seen, slots, want.Table)
	case len(seen.Headings) < 2:
		return nil
	}
	lastHolder := map[string]int{}
	shared := make([]bool, len(seen.Headings))
	for i, heading := range seen.Headings {
		for _, column := range heading.Columns {
			key := Key(column.Name)
			if other, held := lastHolder[key]; held && other != i {
				shared[i], shared[other] = true, true
			}
			lastHolder[key] = i
		}
	}
	alone := slices.Index(shared, false)
	if alone < 0 {
		return nil
	}
	other := seen.Headings[(alone+1)%len(seen.Headings)]
	return stranger(seen.Headings[alone], "the run's other files, such as "+other.File, "")
}

func checkAgainstTable(seen Evidence, slots []*slot, table string) error {
	used := map[Source]bool{}
	for i, s := range slots {
		if s != nil && s.target.Used {
			used[seen.Columns[i].Source] = true
		}
	}
	for _, heading := range seen.Headings {
		if !slices.ContainsFunc(heading.Columns, func(column Source) bool { return used[column] }) {
			return stranger(heading, table, "; if it is the table's new shape, set on_mismatch to recreate")
		}
	}
	return nil
}
