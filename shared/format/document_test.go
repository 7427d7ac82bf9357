package format_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/input"
)

func TestRecords(t *testing.T) {
	page := func(text, want string) feed { return feed{listed("a.json", text), "from.records=result.data", want} }
	checkFeeds(
		t,
		page(`{"data":[{"id":9}],"result":{"n":[1,{"data":2}],"data":[{"id":1},{"id":2}],"z":null}}`, "id|1|2"),
		page(
			"\ufeff{\r\n\"result\" : {\"d\\u0061ta\": [\r\n{\"id\":1},\r\n7,\r\n{\"id\":2} ] } }\r\n",
			"id|1|2|bad a.json:4",
		),
		page(`{"result":{"data":{"id":1}}}`, "id|1"),
		page(`{"result.data":[{"id":1}]}`, "id|1"),
		page(`{"result":{"data":[{"id":1}]}}`+"\n"+`{"result":{"data":[]}}{"result":{"data":[{"id":2}]}}`, "id|1|2"),
		page(`[{"result":[{"data":[{"id":1}]},{"data":[{"id":2}]}]}]`, "id|1|2"),
		page(`{"result":{"data":[{"id":1}]}}`+"\n"+`{"error":"later"}`, `!line 2|result.data|["error"]`),
		page(`{"result":{"data":null}}`, "!result.data|null"),
		page(`{"result":"down"}`, "!result.data|down"),
		page(`{"result":{"data":[{"id":1}]`, "!cut off"),
		page(`{"result":{"data":[{"id":1},{"id"`, "!cut off"),
		page(`{"result":{"data":[{"id":1}{"id":2}]}}`, "!a comma"),
		page(`{"result":{"data":[{"id":1},]}}`, "!a value"),
		page(`{"result":{"data":[]},"x":tru}`, "!a value"),
		page(`{"x":`+strings.Repeat("[", 2000), "!1000 levels"),
		page("Service unavailable", "!a.json, line 1"),
		feed{
			listed("a.parquet", converted(t, "id\n1\n", "a.parquet")),
			"from.records=data",
			"!from.records|only to text",
		},
	)
	check(t, example{name: "empty", options: input.Options{Records: "data"}, want: "!from.records|the file is empty"})
}

func TestRecordsStreamPastALargeNeighbour(t *testing.T) {
	const count = 40_000
	rows := strings.Repeat(`{"id":1,"name":"Zoë \"Z\""},`+"\n", count-1) + `{"id":"x"}`
	neighbour := strings.Repeat(`{"kéy":["väl\\",-12.5e3,true]}, `, 30_000) + "0"
	text := `{"included":[` + neighbour + `],"data":[` + rows + `],"more":[` + neighbour + "]}"
	got := must(reading{
		Files:   []input.File{input.Bytes("a", []byte(text))},
		Options: input.Options{Records: "data"},
		Want:    targetFor(t, "id INT64", nil),
		Policy:  config.PolicyReject,
	}.run(t.Context()))
	if got.Rows != count-1 || len(got.Bad) != 1 || got.Bad[0].Line != count || got.Bad[0].Raw != `{"id":"x"}` {
		t.Errorf("got %d rows, and the bad %v", got.Rows, got.Bad)
	}
}

// FuzzRecords holds what counts as JSON around the rows to the standard library.
func FuzzRecords(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,{"b":null}],"c":"\u00e9\n","d":{}}`)
	f.Fuzz(func(t *testing.T, value string) {
		if strings.ContainsAny(value, `NI\`) || strings.Contains(value, "rows") || !utf8.ValidString(value) {
			return // Sluice takes NaN and Infinity, and does not look at escapes that it passes over.
		}
		text := `{"before":` + value + `,"rows":[{"id":1}],"after":` + value + "}"
		job := reading{Files: []input.File{input.Bytes("a", []byte(text))}, Options: input.Options{Records: "rows"}}
		got, err := job.run(t.Context())
		if json.Valid([]byte(text)) != (err == nil && got.Rows == 1) && len(value) < 1000 {
			t.Fatalf("%s: %v", text, err)
		}
	})
}
