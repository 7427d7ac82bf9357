package trial

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/data/schema"
)

func load(t *testing.T, text string) (Test, error) {
	path := filepath.Join(t.TempDir(), "a.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestValuesAreComparedAsTheirColumnsType(t *testing.T) {
	for _, c := range []struct {
		kind, want, got string
		same            bool
	}{
		{"NUMERIC", "7.50", `7.5`, true},
		{"NUMERIC", "8", `7.5`, false},
		{"INT64", "9007199254740993", `9007199254740992`, false},
		{"STRING", "007", `"007"`, true},
		{"STRING", "7.50", `"7.5"`, false},
		{"STRING", "null", `"null"`, false},
		{"INT64", `""`, `null`, false},
		{"BOOL", "true", `true`, true},
		{"DATE", "2024-03-01", `"2024-03-01"`, true},
		{"TIMESTAMP", "2024-03-01 07:00:00+01:00", `"2024-03-01T06:00:00Z"`, true},
		{"ARRAY<STRUCT<a NUMERIC, b STRING>>", "[{b: x, a: 1.0}]", `[{"a": 1, "b": "x"}]`, true},
		{"ARRAY<INT64>", "[2, 1]", `[1, 2]`, false},
		{"JSON", "{b: [true], a: x}", `{"a": "x", "b": [true]}`, true},
		{"JSON", `{a: "1"}`, `{"a": 1}`, false},
	} {
		test, err := load(t, "want:\n  SELECT v:\n    - v: "+c.want)
		if err != nil {
			t.Fatal(err)
		}
		column, err := schema.ParseType(c.kind)
		if err != nil {
			t.Fatal(err)
		}
		column.Name = "v"
		difference, err := test.Want[0].Compare(schema.Schema{column}, []byte(`{"v": `+c.got+"}\n"))
		if err != nil || (len(difference) == 0) != c.same {
			t.Errorf("%+v: %q, %v", c, difference, err)
		}
	}
}

func TestRepeatsCountAndOrderOnlyWhereTheQuerySorts(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT v: [{v: 2}, {v: 1}]":                        "",
		"SELECT v FROM (t ORDER BY v): [{v: 2}, {v: 1}]":    "",
		"SELECT v FROM t order by ABS(v): [{v: 2}, {v: 1}]": "the order differs",
		"SELECT v: [{v: 1}, {v: 1}, {v: 2}]":                "want {v: 1}",
		"SELECT v: [{v: 1}, {w: 2}]":                        "want {w: 2}",
		"SELECT v: []":                                      "got  {v: 1}",
	} {
		test, err := load(t, "want:\n  "+text)
		if err != nil {
			t.Fatal(err)
		}
		difference, _ := test.Want[0].Compare(schema.Schema{{Name: "v", Type: schema.Int64}}, []byte(`{"v":1} {"v":2}`))
		if first := append(difference, "")[0]; first != want {
			t.Errorf("%s: %q", text, difference)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "tests nothing",
		"run: [{pipeline: p}]\nwants: {}":     "line 2: unknown key wants",
		"want: {SELECT 1: 1}":                 "list of rows",
		"want: {SELECT 1: &a [*a]}":           "contains itself",
		"run: [{pipeline: p}]\n---\nwant: {}": "one YAML document",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
