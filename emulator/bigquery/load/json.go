package load

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// jsonReader reads JSON Lines.
type jsonReader struct{ *loader }

func (r jsonReader) read(columns schema.Schema) []translate.Rows {
	rules := value.JSONRows{IgnoreUnknown: r.config.IgnoreUnknownValues}
	whole := schema.Field{Type: schema.Struct, Fields: columns}
	return r.stage(columns, r.config.MaxBadRecords, func(s source) iter.Seq2[[]any, error] {
		return func(yield func([]any, error) bool) {
			for line := range r.scan(s, bufio.ScanLines) {
				node, err := value.ParseJSON(line)
				if _, isObject := node.(value.Object); isObject {
					node, err = rules.Read(node, whole)
				} else if err == nil {
					err = errors.New("each line must be a JSON object")
				}
				if row, _ := node.([]any); strings.TrimSpace(line) != "" && !yield(row, err) {
					return
				}
			}
		}
	})
}

func (r jsonReader) detect() schema.Schema {
	var whole schema.Field
	rows := 0
	for line := range r.scan(r.last(), bufio.ScanLines) {
		if node, err := value.ParseJSON(line); err == nil {
			learn(&whole, node)
		}
		if rows++; rows == sampleRows {
			break
		}
	}
	if len(whole.Fields) == 0 {
		refuse("Schema has no fields: the file has no row to detect them from")
	}
	return settle(whole.Fields)
}

func learn(f *schema.Field, node any) {
	switch node := node.(type) {
	case []any:
		f.Repeated = true
		for _, element := range node {
			learn(f, element)
		}
	case value.Object:
		f.Type = schema.Struct
		for _, member := range node {
			if f.Fields.Index(member.Key) < 0 {
				f.Fields = append(f.Fields, schema.Field{Name: member.Key})
			}
			learn(&f.Fields[f.Fields.Index(member.Key)], member.Value)
		}
	case bool, string, json.Number:
		f.Type = joinTypes(f.Type, detectType(fmt.Sprint(node)))
	}
}
