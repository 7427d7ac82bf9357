package format_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/input"
)

// orders spells rows of an ID, a name, a price in two parts and a time.
func orders(header, row, timeLayout string) string {
	text, r := []byte(header), rand.New(rand.NewPCG(1, 1))
	for id := range 100_000 {
		text = fmt.Appendf(
			text,
			row,
			id,
			r.IntN(50000),
			r.IntN(1000),
			r.IntN(100),
			time.Unix(1.7e9+r.Int64N(3e7), 0).UTC().Format(timeLayout),
		)
	}
	return string(text)
}

func BenchmarkReadText(b *testing.B) {
	const header = "id,name,price,at\n"
	csv := orders(header, "%d,user%d@example.com,%d.%02d,%s\n", time.RFC3339)
	const flat = `{"id":%d,"name":"user%d","price":%d.%02d,"at":"%s"}`
	const element = `<r id="%d"><name>user%d</name><price>%d.%02d</price><at>%s</at></r>` + "\n"
	padded := orders("", "%6duser@example.com%-8d%06d%02d%s\n", time.RFC3339)
	fields := []input.Field{
		{Name: "id", From: 1, To: 6},
		{Name: "name", From: 7, To: 30},
		{Name: "price", From: 31, To: 38, Scale: new(2)},
		{Name: "at", From: 39, To: 58},
	}
	book := workbook(func(book *excelize.File) {
		setRows(book, "Sheet1", "A1", []any{"id", "name", "price", "at"})
		for id := range 20000 {
			setRows(
				book,
				"Sheet1",
				fmt.Sprint("A", id+2),
				[]any{id, fmt.Sprint("user", id), float64(id) / 100, time.Unix(1.7e9+int64(id), 0)},
			)
		}
	})
	for _, e := range []example{
		{name: "csv", text: csv},
		{name: "csv, one row", text: csv[:strings.Index(csv, "\n1,")]},
		{name: "csv, quoted", text: orders(header, `"%d","user ""%d""","%d.%02d","%s"`+"\r\n", time.RFC3339)},
		{name: "csv, bare quotes", text: orders(header, "%d,%d\" disk,%d.%02d,%s\n", time.RFC3339)},
		{name: "csv, German", text: orders("id;name;price;at\n", "%d;user%d;1.%03d,%02d;%s\n", "02.01.2006 15:04")},
		{name: "csv, floats", text: orders(header, "%d,user%d,%d.%02d123456789012,%s\n", time.RFC3339)},
		{name: "csv, a tenth rejected", text: strings.ReplaceAll(csv, "7,user", "x,user"), table: "id INT64"},
		{name: "gzip", text: gzipped(csv)},
		{name: "zip", text: zipped("a.csv", csv)},
		{name: "hive_text", text: strings.ReplaceAll(csv[len(header):], ",", "\x01"),
			options: input.Options{Format: "hive_text", Names: []string{"id", "name", "price", "at"}}},
		{name: "jsonl", text: orders("", `{"id":%d,"user":{"name":"user%d"},"prices":[%d.%02d],"at":"%s"}`+"\n",
			time.RFC3339)},
		{name: "json array", text: orders("[", `{ "id": %d, "name": "user%d", "price": %d.%02d, "at": "%s" },`+"\n",
			time.RFC3339) + "{}]"},
		{name: "json document", text: `{"data":[` + orders("", flat+",", time.RFC3339) + "{}]}",
			options: input.Options{Records: "data"}},
		{name: "jsonl, flat", text: orders("", flat+"\n", time.RFC3339)},
		{name: "xml", text: orders("<all>", element, time.RFC3339) + "</all>"},
		{name: "fixed", text: padded, options: input.Options{Format: "fixed", Fields: fields}},
		{name: "fixed, EBCDIC", text: ebcdic(padded),
			options: input.Options{Format: "fixed", Fields: fields, Encoding: "ibm037"}},
		{name: "xlsx", text: book},
	} {
		b.Run(e.name, func(b *testing.B) {
			job := reading{
				Files: []input.File{
					input.Bytes("a", []byte(e.text)),
				},
				Options: e.options,
				Want:    targetFor(b, e.table, nil),
				Policy:  config.PolicyDiscard,
				Quiet:   true,
			}
			b.SetBytes(int64(len(e.text)))
			b.ReportAllocs()
			for b.Loop() {
				must(job.run(b.Context()))
			}
		})
	}
}
