package extract

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// writeLines writes a line for each row, after any header.
func writeLines(ctx context.Context, out io.Writer, p part, header string, line func(row []any) string) error {
	buffered := bufio.NewWriter(out)
	_, _ = buffered.WriteString(header) // an error stays for Flush to return
	for row, err := range p.Values(ctx, p.start, p.end) {
		if err == nil {
			_, err = buffered.WriteString(line(row) + "\n")
		}
		if err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func writeCSV(ctx context.Context, out io.Writer, p part) error {
	delimiter := strings.NewReplacer(`\t`, "\t", "tab", "\t").Replace(cmp.Or(p.config.FieldDelimiter, ","))
	header := ""
	if p.config.PrintHeader == nil || *p.config.PrintHeader {
		header = strings.Join(p.Columns.Names(), delimiter) + "\n"
	}
	cells := make([]string, len(p.Columns))
	return writeLines(ctx, out, p, header, func(row []any) string {
		for i, v := range row {
			if cells[i] = ""; v == nil {
				continue
			}
			cells[i] = spell(v, p.Columns[i].Type)
			if cells[i] == "" || strings.ContainsAny(cells[i], delimiter+"\"\r\n") {
				cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
			}
		}
		return strings.Join(cells, delimiter)
	})
}

func spell(v any, t schema.Type) string {
	if t == schema.DateTime {
		return strings.Replace(value.WireText(v, t), "T", " ", 1)
	}
	return value.WireText(v, t)
}

var markupEscapes = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)

func writeJSON(ctx context.Context, out io.Writer, p part) error {
	return writeLines(ctx, out, p, "", func(row []any) string {
		return markupEscapes.Replace(value.JSONText(tree(row, schema.Field{Type: schema.Struct, Fields: p.Columns})))
	})
}

// tree leaves NULL members out, and spells every scalar but booleans and finite floats as a string.
func tree(v any, f schema.Field) any {
	switch v := v.(type) {
	case bool:
		return v
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return json.Number(spell(v, f.Type))
		}
	case string:
		if f.Type == schema.JSON {
			return value.ToJSON(v, f, false)
		}
	case value.Interval:
		return v.ISO()
	case value.Range:
		bounds := v.Bounds()
		return tree(bounds[:], value.RangeAsStruct(v.Element))
	case []any:
		elements, object := []any{}, value.Object{}
		for i, part := range v {
			if f.Repeated {
				elements = append(elements, tree(part, f.Element()))
			} else if part != nil {
				object = append(object, value.Member{Key: f.Fields[i].Name, Value: tree(part, f.Fields[i])})
			}
		}
		if f.Repeated {
			return elements
		}
		return object
	}
	return spell(v, f.Type)
}
