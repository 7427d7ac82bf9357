// Package typedtest reads whole files for the tests of the typed formats.
package typedtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// File serves bytes from memory.
func File(data []byte) input.File { return input.Bytes("test", data) }

// Table is what a file holds.
type Table struct {
	Columns schema.Schema
	Lines   []string
	Bad     []rows.Bad
	Slices  int
}

// Types spells the columns' names and types.
func (t Table) Types() string { return schema.Field{Type: schema.Struct, Fields: t.Columns}.TypeName() }

// Values spells the values of a table of one column, with spaces between them.
func (t Table) Values() string {
	values := make([]string, len(t.Lines))
	for i, line := range t.Lines {
		_, values[i], _ = strings.Cut(strings.TrimSuffix(line, "}"), ":")
	}
	return strings.Join(values, " ")
}

// Rejected reports whether the last row alone was bad, for a reason with this part; or, with no part, none was.
func (t Table) Rejected(part string) bool {
	if part == "" || len(t.Bad) != 1 {
		return part == "" && len(t.Bad) == 0
	}
	return strings.Contains(t.Bad[0].Reason, part) && t.Bad[0].File == "test" && t.Bad[0].Line == int64(len(t.Lines)+1)
}

// Only is the target that leaves out every column but one.
func Only(name string) infer.Target {
	return infer.Target{Closed: true, Members: []infer.Target{{Field: schema.Field{Name: name}}}}
}

// Read reads every slice as a run does: by a guess, and again if that goes stale.
func Read(format typed.Format, file input.File, sliceSize int64, want infer.Target) (Table, error) {
	layout, seen, err := format.Probe(context.Background(), file, sliceSize)
	if err != nil {
		return Table{}, err
	}
	table, seen, stale, err := readSlices(format, input.Request{
		File:    file,
		Layout:  layout,
		Reading: infer.Guess(seen, want, infer.Locale{}),
	})
	if err != nil || !stale {
		return table, err
	}
	reading, err := infer.Decide(seen, want, infer.Locale{})
	if err != nil {
		return Table{}, err
	}
	if table, _, stale, err = readSlices(format, input.Request{File: file, Layout: layout, Reading: reading}); stale {
		err = errors.New("stale again")
	}
	return table, err
}

func readSlices(format typed.Format, request input.Request) (table Table, seen infer.Evidence, stale bool, err error) {
	table = Table{Columns: request.Reading.Schema(), Slices: len(request.Layout.Slices)}
	request.OnBad = func(bad *rows.Bad) error {
		table.Bad = append(table.Bad, *bad)
		return nil
	}
	end := request.Layout.Slices[0].Begin
	for _, request.Slice = range request.Layout.Slices {
		reader, err := format.Read(context.Background(), request)
		if err != nil {
			return table, seen, false, err
		}
		lines, err := rowstest.ReadLines(table.Columns, reader)
		if err != nil {
			return table, seen, false, err
		}
		summary := reader.Summary()
		if summary.Begin != end {
			return table, seen, false, fmt.Errorf("a slice begins at %d, after one that ends at %d", summary.Begin, end)
		}
		table.Lines = append(table.Lines, lines...)
		seen = infer.Join(seen, summary.Evidence)
		stale = stale || summary.Stale
		end = summary.End
	}
	return table, seen, stale, nil
}

// MustRead reads bytes whole, with no target.
func MustRead(t testing.TB, format typed.Format, data []byte) Table {
	t.Helper()
	table, err := Read(format, File(data), 0, infer.Target{})
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// Bear fails unless any bytes are either read or *rows.Unreadable. It stops early, because a few valid
// bytes may hold billions of rows.
func Bear(t testing.TB, format typed.Format, data []byte) (refused bool) {
	t.Helper()
	layout, seen, err := format.Probe(context.Background(), File(data), 0)
	var reader input.Reader
	if err == nil {
		reading := infer.Guess(seen, infer.Target{}, infer.Locale{})
		reading.Final = true
		request := input.Request{
			File:    File(data),
			Layout:  layout,
			Slice:   layout.Slices[0],
			Reading: reading,
			OnBad:   func(*rows.Bad) error { return nil },
		}
		reader, err = format.Read(context.Background(), request)
		for batches := 0; err == nil && batches < 6; batches++ {
			var batch rows.Batch
			if batch, err = reader.Next(); err == nil {
				rowstest.Lines(reading.Schema(), batch.Record)
			}
		}
	}
	_, refused = errors.AsType[*rows.Unreadable](err)
	if err != nil && !refused && !rows.AtEnd(err) {
		t.Fatalf("got %T: %v", err, err)
	}
	return refused
}

// Damage checks that a file is refused when it is cut off, and does no harm with any bytes changed.
func Damage(t *testing.T, format typed.Format, data []byte) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 0))
	for range 150 {
		changed := bytes.Clone(data)
		changed[r.IntN(len(data))] = byte(r.Uint32())
		Bear(t, format, changed)
	}
	for _, size := range []int{1, 3, 10, len(data) / 3, len(data) - 20, len(data) - 1} {
		if !Bear(t, format, data[:size]) {
			t.Errorf("the first %d of %d bytes were read as a whole file", size, len(data))
		}
	}
}

// Benchmark times reading a file, by its size.
func Benchmark(b *testing.B, format typed.Format, data []byte) {
	layout, seen, err := format.Probe(b.Context(), File(data), 0)
	if err != nil {
		b.Fatal(err)
	}
	request := input.Request{
		File:    File(data),
		Layout:  layout,
		Slice:   layout.Slices[0],
		Reading: infer.Guess(seen, infer.Target{}, infer.Locale{}),
		OnBad:   rows.Stop,
	}
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		reader, err := format.Read(b.Context(), request)
		for err == nil {
			_, err = reader.Next()
		}
		if !rows.AtEnd(err) {
			b.Fatal(err)
		}
	}
}
