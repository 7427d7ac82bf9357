package emulatortests

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// randomTable gives columns of every type, some rows as JSON, and a Parquet file of them.
func (w *world) randomTable(seed uint64, depth int) (schema.Schema, []string, string) {
	r := rand.New(rand.NewPCG(seed, 6))
	columns := rowstest.Schema(r, depth)
	record := rowstest.Record(r, columns, 40)
	var file bytes.Buffer
	writer, err := format.NewWriter(&file, columns, output.Options{Format: "parquet"})
	w.must(err)
	w.must(writer.Write(record))
	w.must(writer.Close())
	return columns, rowstest.Lines(columns, record), file.String()
}

func (w *world) create(name string, columns schema.Schema) {
	w.Helper()
	full, err := w.bigQuery().Name(name)
	w.must(err)
	w.must(w.bigQuery().Create(w.ctx, table.Info{Name: full, Schema: columns}))
}

// sameRows checks a table against rows as JSON, in any order.
func (w *world) sameRows(name string, want []string) {
	w.Helper()
	info := w.table(name)
	reader, err := w.bigQuery().ReadAll(w.ctx, *info)
	w.must(err)
	got, err := rowstest.ReadLines(info.Schema, reader)
	w.must(err)
	w.Log("checking", name)
	rowstest.Same(w.TB, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func TestEveryTypeArrivesAlikeThroughLoadStreamAndMerge(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `
				insert: {kind: write, to: {table: inserted}}
				stream: {kind: write, to: {table: streamed, mode: stream}}
				merge: {kind: write, columns: {add: {line: {meta: line}}},
				  to: {table: merged, mode: merge, keys: line}}`)
			columns, want, file := w.randomTable(seed, 2)
			w.create("streamed", columns)
			for _, pipeline := range []string{"insert", "stream", "merge", "merge"} {
				w.ok(w.load(pipeline, "a.parquet", file))
			}
			w.sql("ALTER TABLE merged DROP COLUMN line")
			for _, name := range []string{"inserted", "streamed", "merged"} {
				w.sameRows(name, want)
			}
		})
	}
}

func TestRandomTablesSurviveEveryFormatAndRoute(t *testing.T) {
	routes := []string{"via: direct", "via: staging", "via: staging, staging_format: avro, staging_compression: snappy",
		"via: staging, staging_format: json, staging_compression: gzip", "via: staging, staging_format: csv"}
	formats := []string{"csv", "jsonl, compression: zstd", "parquet", "avro", "xlsx"}
	for seed := range 2 * len(routes) {
		route, kind := routes[seed%len(routes)], formats[(seed+seed/len(routes))%len(formats)]
		t.Run(route+" to "+kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `
				fill: {kind: write, to: {table: source}}
				out: {kind: read, from: {table: source, `+route+`}, to: {files: gs://b/out/, format: `+kind+`}}
				back: {kind: write, from: {folder: gs://b/out/, keep_empty_rows: true}, to: {table: back}}`)
			depth := 2
			if strings.HasSuffix(route, "csv") {
				depth = 0 // BigQuery extracts nothing nested as CSV
			}
			columns, want, file := w.randomTable(uint64(seed), depth)
			w.ok(w.load("fill", "a.parquet", file))
			w.create("back", columns)
			w.run("out")
			w.run("back")
			w.sameRows("back", want)
		})
	}
}
