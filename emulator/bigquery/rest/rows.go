package rest

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/columnar"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

const maxPageBytes = 10 << 20

// paging asks for a page of rows.
type paging struct {
	start, limit      int64
	integerTimestamps bool
}

func (r *request) paging() paging {
	return paging{
		r.number("pageToken", r.number("startIndex", 0)),
		r.number("maxResults", math.MaxInt32),
		r.flag("formatOptions.useInt64Timestamp"),
	}
}

// read spells a page as a JSON array, and returns the token of the next.
func (p paging) read(s *engine.Session, rows columnar.Rows) (encoded []byte, next string) {
	whole, at := schema.Field{Type: schema.Struct, Fields: rows.Columns}, p.start
	encoded = []byte{'['}
	for row, err := range rows.Values(s.Context, at, at+min(p.limit, rows.Count())) {
		if at++; len(encoded) > 1 {
			encoded = append(encoded, ',')
		}
		if encoded = p.appendValue(encoded, must(row, err), whole); len(encoded) >= maxPageBytes {
			break
		}
	}
	if at < rows.Count() {
		next = strconv.FormatInt(at, 10)
	}
	return append(encoded, ']'), next
}

func (p paging) appendValue(out []byte, v any, f schema.Field) []byte {
	switch v := v.(type) {
	case nil:
		return append(out, "null"...)
	case []any:
		opening, closing := `{"f":[`, "]}"
		if f.Repeated {
			opening, closing = "[", "]"
		}
		out = append(out, opening...)
		for i, part := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(p.appendValue(append(out, `{"v":`...), part, value.Part(f, i)), '}')
		}
		return append(out, closing...)
	case value.Range:
		return value.AppendJSONString(out, v.Spell(p.spell))
	}
	return value.AppendJSONString(out, p.spell(v, f.Type))
}

func (p paging) spell(v any, t schema.Type) string {
	if t != schema.Timestamp {
		return value.WireText(v, t)
	}
	micros := v.(time.Time).UnixMicro()
	if p.integerTimestamps {
		return strconv.FormatInt(micros, 10)
	}
	return value.Decimal{Units: big.NewInt(micros), Scale: 6}.String()
}

// withRows adds spelled rows to a reply.
func withRows(reply any, rows []byte) []byte {
	encoded := must(json.Marshal(reply))
	if len(rows) <= len("[]") {
		return encoded
	}
	return slices.Concat(encoded[:len(encoded)-1], []byte(`,"rows":`), rows, []byte("}"))
}

func (a *api) listRows(r *request) (reply any) {
	a.do(r, func(s *engine.Session) {
		var columns schema.Schema
		if selected := r.param("selectedFields"); selected != "" {
			name, _ := r.name().Undecorated()
			columns = must(catalog.Select(must(s.State.Table(name)).Columns(), strings.Split(selected, ",")))
		}
		rows := s.Snapshot(r.name(), columns, "")
		encoded, next := r.paging().read(s, rows)
		reply = withRows(
			&bq.TableDataList{
				Kind:            "bigquery#tableDataList",
				TotalRows:       rows.Count(),
				PageToken:       next,
				ForceSendFields: []string{"TotalRows"},
			},
			encoded,
		)
	})
	return reply
}
