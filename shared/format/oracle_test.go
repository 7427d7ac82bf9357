package format_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
)

func decodeJSON(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return value
}

func readDecoded(t *testing.T, job reading) (decoded []any) {
	t.Helper()
	for _, line := range must(job.run(t.Context())).Lines {
		decoded = append(decoded, decodeJSON(line))
	}
	return decoded
}

// randomValue gives JSON whose shape follows from shape, but for a few values in a hundred.
func randomValue(r *rand.Rand, shape uint64, odds, depth int) any {
	if r.IntN(odds) == 0 {
		shape = r.Uint64()
	}
	switch kind := shape % 8; {
	case depth > 0 && r.IntN(odds/20+3) == 0:
		return nil
	case depth == 0, kind < 2 && depth < 4:
		object := map[string]any{}
		for i, key := range []string{"a", "bb", "a_key_of_more_than_sixteen_bytes", "é"} {
			if r.IntN(4) > 0 {
				object[key] = randomValue(r, shape/8*uint64(2*i+3)>>3, odds, depth+1)
			}
		}
		return object
	case kind < 4 && depth < 4:
		list := make([]any, r.IntN(4))
		for i := range list {
			list[i] = randomValue(r, shape/8, odds, depth+1)
		}
		return list
	case kind == 4:
		return r.IntN(2) == 0
	case kind == 5:
		return pick(r, "", "x", "<\"\\\n😀>", strings.Repeat("long ", r.IntN(40)))
	case kind == 6:
		return r.Int64()>>r.IntN(64) - 5
	}
	return json.Number(fmt.Sprintf("%d.%02d", r.IntN(2000)-1000, r.IntN(100)))
}

// holds reports whether a value came through as BigQuery would hold it.
func holds(got, want any) bool {
	switch want := want.(type) {
	case nil:
		list, isList := got.([]any)
		return got == nil || isList && len(list) == 0
	case json.Number:
		a, isNumber := new(big.Rat).SetString(fmt.Sprint(got))
		b, _ := new(big.Rat).SetString(string(want))
		return isNumber && a.Cmp(b) == 0
	case []any:
		list, same := got.([]any)
		same = same && len(list) == len(want)
		for i := 0; same && i < len(want); i++ {
			same = holds(list[i], want[i])
		}
		return same
	case map[string]any:
		object, same := got.(map[string]any)
		for _, keys := range []map[string]any{want, object} {
			for key := range keys {
				same = same && holds(object[key], want[key])
			}
		}
		return same
	}
	return got == want
}

func TestJSON_KeepsEveryValueThatTheStandardLibraryWrites(t *testing.T) {
	for seed := range 90 {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		shape, odds := r.Uint64(), pick(r, 30, 3000, 1<<30)
		table, text := make([]any, 1+r.IntN(1<<r.IntN(13))), []byte{}
		for i := range table {
			table[i] = randomValue(r, shape, odds, 0)
			text = append(append(text, must(json.Marshal(table[i]))...), '\n')
		}
		if seed%3 == 0 {
			text = must(json.MarshalIndent(table, "", "\t"))
		}
		got := readDecoded(t, reading{Files: []input.File{input.Bytes("a.json", text)}})
		if len(got) != len(table) {
			t.Fatalf("seed %d: got %d rows of %d", seed, len(got), len(table))
		}
		for i, row := range table {
			if want := must(json.Marshal(row)); !holds(got[i], decodeJSON(string(want))) {
				t.Fatalf("seed %d, row %d:\n got %s\nwant %s", seed, i, must(json.Marshal(got[i])), want)
			}
		}
	}
}

func TestDelimited_KeepsEveryTextThatTheStandardLibraryWrites(t *testing.T) {
	for seed := range 100 {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma = pick(r, ',', ';', '\t', '|')
		table := [][]string{{"id", "a", "b"}}
		for id := range r.IntN(1 << r.IntN(14)) {
			row := []string{fmt.Sprint(id), "", ""}
			for range r.IntN(8) {
				row[1+r.IntN(2)] += pick(r, `"`, `\`, ",", ";", "\t", "|", " ", "\n", "\r\n", "é", "1",
					strings.Repeat("x", r.IntN(100)))
			}
			table = append(table, row)
		}
		must(0, w.WriteAll(table))
		want := infer.TargetOf(must(schema.ParseType("STRUCT<a STRING, b STRING>")))
		got := readDecoded(t, reading{Files: []input.File{input.Bytes("a.csv", text.Bytes())}, Want: want})
		if len(got) != len(table)-1 {
			t.Fatalf("seed %d: got %d rows of %d", seed, len(got), len(table)-1)
		}
		for i, row := range got {
			a, _ := row.(map[string]any)["a"].(string)
			if b, _ := row.(map[string]any)["b"].(string); a != table[i+1][1] || b != table[i+1][2] {
				t.Fatalf("seed %d: got %q, want %q", seed, row, table[i+1])
			}
		}
	}
}

func TestJSON_AKeyThatWholeBatchesLackIsNullThere(t *testing.T) {
	const count, every = 60_000, 25_000
	var text strings.Builder
	for id := range count {
		if fmt.Fprintf(&text, `{"id":%d,"note":"the same words in every row"`, id); id%every == 0 {
			text.WriteString(`,"n":7,"s":"x","o":{"a":true},"list":[1,2]`)
		}
		text.WriteString("}\n")
	}
	job := reading{Files: []input.File{input.Bytes("a.jsonl", []byte(text.String()))}}
	got, _, err := readSplit(t, job, 3<<40)
	for id, line := range got[:count] {
		want := `"n":null,"s":null,"o":null,"list":[]}`
		if id%every == 0 {
			want = `"n":7,"s":"x","o":{"a":true},"list":[1,2]}`
		}
		if err != nil || !strings.Contains(line, want) {
			t.Fatalf("row %d is %s; %v", id, line, err)
		}
	}
	job.Want, job.Policy = targetFor(t, "n INT64 NOT NULL", nil), config.PolicyDiscard
	if got := must(job.run(t.Context())); got.Rows != 3 || got.Rejected != count-3 {
		t.Errorf("a required key: %d rows are kept and %d rejected", got.Rows, got.Rejected)
	}
}
