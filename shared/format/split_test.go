package format_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/input"
)

// stored is a value after its way through a run's ledger.
func stored[T any](value T) (back T) {
	must(0, json.Unmarshal(must(json.Marshal(value)), &back))
	return back
}

// shard is what reading one slice came to.
type shard struct {
	summary input.Summary
	lines   []int64
	rows    []string
	err     error
}

func readShard(t testing.TB, request input.Request) (s shard) {
	request.OnBad = func(bad *rows.Bad) error {
		s.lines, s.rows = append(s.lines, bad.Line), append(s.rows, fmt.Sprintf("bad %q", bad.Raw))
		return nil
	}
	reader, err := format.Open(t.Context(), request)
	if err != nil {
		return shard{err: err, summary: input.Summary{Begin: -1}}
	}
	for s.err == nil {
		var batch rows.Batch
		if batch, s.err = reader.Next(); s.err == nil {
			for row, line := range rowstest.Lines(request.Reading.Schema(), batch.Record) {
				s.lines, s.rows = append(
					s.lines,
					batch.Line(row),
				), append(
					s.rows,
					fmt.Sprintf("%s %q", line, batch.Raw(row)),
				)
			}
		}
	}
	if s.summary = stored(reader.Summary()); errors.Is(s.err, io.EOF) {
		s.err = reader.Close()
	}
	return s
}

// readSplit reads a file as a run does. It gives its rows, good and bad, and how many slices guessed their start
// wrongly.
func readSplit(t testing.TB, job reading, sliceSize int64) (lines []string, misses int, err error) {
	t.Helper()
	layout, sample, err := format.Probe(t.Context(), job.Files[0], job.Options, sliceSize)
	if err != nil {
		return nil, 0, err
	}
	// A poor sample makes for more wrong guesses of types.
	if half := len(sample.Columns) / 2; sliceSize%3 == 1 && layout.Format == "json" {
		sample.Columns = sample.Columns[:half]
	} else if sliceSize%3 == 1 { // A header names every column, whatever the rows below it show.
		for i, column := range sample.Columns[half:] {
			sample.Columns[half+i] = infer.Column{
				Source: column.Source,
				Traits: column.Traits & (infer.Unnamed | infer.Clash),
			}
		}
	}
	guess := stored(infer.Guess(stored(sample), job.Want, job.Options.Locale))
	request := input.Request{File: job.Files[0], Options: job.Options, Layout: stored(layout), Reading: guess}
	shards, seen := make([]shard, len(layout.Slices)), infer.Evidence{}
	for i := range shards {
		request.Slice = layout.Slices[i]
		if shards[i] = readShard(t, request); i > 0 && shards[i].summary.Begin != shards[i-1].summary.End {
			misses++
			request.Slice.Begin, request.Slice.Exact = shards[i-1].summary.End, true
			shards[i], layout.Slices[i] = readShard(t, request), request.Slice
		}
		if shards[i].err != nil {
			return nil, misses, shards[i].err
		}
		seen = infer.Join(seen, shards[i].summary.Evidence)
	}
	final, err := infer.Decide(seen, job.Want, job.Options.Locale)
	if err != nil {
		return nil, misses, err
	}
	request.Reading = stored(final)
	before := int64(0)
	for i, s := range shards {
		if request.Slice = layout.Slices[i]; s.summary.Stale || !guess.Serves(final, s.summary.Evidence) {
			if s = readShard(t, request); s.summary.Stale || s.err != nil {
				t.Fatalf("slice %d by the final reading: stale %v, %v", i, s.summary.Stale, s.err)
			}
		}
		for row := range s.rows {
			lines = append(lines, fmt.Sprintf("%07d %s", before+s.lines[row], s.rows[row]))
		}
		before += s.summary.Lines
	}
	slices.Sort(lines)
	for _, field := range final.Schema() {
		lines = append(lines, field.Name+" "+field.TypeName())
	}
	return lines, misses, nil
}

func checkSplit(t *testing.T, job reading, sliceSize int64) (misses int) {
	t.Helper()
	want, _, wantErr := readSplit(t, job, 3<<40)
	got, misses, err := readSplit(t, job, sliceSize)
	for _, err := range []error{err, wantErr} {
		if _, unreadable := errors.AsType[*rows.Unreadable](
			err,
		); (err == nil) != (wantErr == nil) ||
			err != nil && !unreadable {
			t.Fatalf("in slices of %d: %v; whole: %v", sliceSize, err, wantErr)
		}
	}
	rowstest.Same(t, got, want)
	return misses
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// cellMaker gives the values of a column: mostly of one kind, and seldom of any.
func cellMaker(r *rand.Rand, kinds [][]string) func() string {
	usual, odds := pick(r, kinds...), pick(r, 5, 100, 1<<30)
	return func() string {
		if r.IntN(odds) == 0 {
			return pick(r, pick(r, kinds...)...)
		}
		return pick(r, usual...)
	}
}

func randomCSV(r *rand.Rand) string {
	kinds := [][]string{
		{
			"1",
			"-20",
			"300",
			"",
		},
		{"1.5", "22.25", "1234567.125"},
		{`"1,234"`, `"2,5"`, "1.234"},
		{"03/04/2024", "13/04/2024", " "},
		{"true", "false"},
		{"2024-01-31", "2024-01-31T10:00:00Z"},
		{"007", "1e3"},
		{"é", `5" disk`, `6"`, `""`, " x"},
		{"\"1,a\n2,b\n\"", "\"\n\"\"\r\n\"\"\"", `"a,b"`, "\"\n1,\"\"x\"\"\n\""},
		{`"a"b"`, "a,b", ` "q"`},
	}
	makers, text := make([]func() string, 1+r.IntN(4)), pick(r, "", "\ufeff")
	for i := range makers {
		makers[i], text = cellMaker(r, kinds), text+"abcd"[i:i+1]+","
	}
	end := cellMaker(r, [][]string{{"\n"}, {"\r\n"}, {"\r"}, {"\n", "\n\n", "\n,\r\n"}})
	text = strings.TrimSuffix(text, ",")
	for range r.IntN(150) {
		text += end()
		for _, cell := range makers {
			text += cell() + ","
		}
		text = strings.TrimSuffix(text, ",")
	}
	return text + pick(r, "", end())
}

func randomJSON(r *rand.Rand) string {
	kinds := [][]string{
		{
			"1",
			"-20",
			"null",
		},
		{"1.5", "1e3", "12345678.125"},
		{"true"},
		{`"x\n\u00e9"`, `""`, `"2024-01-31"`},
		{`"13/04/2024"`, `"03/04/2024"`},
		{
			"[]",
			"[1, 2]",
			"[2.5]",
		},
		{"[null]", "[[1]]"},
		{"{}", `{"x":1}`, `{"X":2,"y":{"z":["a"]}}`},
		{`[{"x":1},{"y":[1]}]`, `[{"y":[]}]`},
		{"[1,", `{"new":}`, "tru", `{"x":1,"x":2}`},
	}
	makers, text := make([]func() string, 1+r.IntN(4)), "{}\n"
	for i := range makers {
		makers[i] = cellMaker(r, kinds)
	}
	end := cellMaker(r, [][]string{{"\n"}, {"\n", "\r\n", "\n\n", ",\n"}, {"\n", "\n", " ", `,"z":1}` + "\n"}})
	for range r.IntN(150) {
		var members []string
		for _, i := range r.Perm(len(makers))[r.IntN(2):] {
			members = append(members, fmt.Sprintf(`"%c":%s`, "abcA"[i], makers[i]()))
		}
		text += "{" + strings.Join(members, pick(r, ",", ", ")) + "}" + end()
	}
	return text
}

func randomWant(t testing.TB, choice uint8) infer.Target {
	tables := []string{
		"",
		"",
		"a INT64 NOT NULL, b NUMERIC",
		"b DATE, c STRING(3)",
		"a STRUCT<x INT64>, b ARRAY<NUMERIC>, c JSON",
	}
	return targetFor(t, tables[int(choice/8)%len(tables)], func(target *infer.Target) {
		target.Widen, target.Closed, target.Inferred = choice&1 != 0, choice&2 != 0, choice&4 != 0
	})
}

var splitSeeds = flag.Int("splits", 300, "how many random files to split")

func TestAnySplitGivesTheRowsOfTheWholeFile(t *testing.T) {
	// These have what few others do: nested keys that repeat, or that compete for one column.
	seeds := []int{1672, 2434, 2582, 17502}
	for seed := range *splitSeeds {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			text := pick(r, randomCSV, randomJSON)(r)
			job := reading{
				Files: []input.File{input.Bytes("a", []byte(text))}, Want: randomWant(t, uint8(r.Uint32())),
				Options: input.Options{SkipFooter: pick(r, 0, 0, 0, 2), KeepEmptyRows: r.IntN(4) == 0},
			}
			job.Options.PadRows = seed%5 == 0
			if seed%7 == 3 && text[0] != '{' {
				text = strings.NewReplacer("é", "a\\\n\\,b\\\\", "300", `\N`).Replace(text)
				job.Files[0], job.Options.Escape = input.Bytes("a", []byte(text)), "backslash"
			}
			for i := range job.Want.Members {
				job.Want.Members[i].Key, job.Want.Members[i].Exact = seed%2 == 0, job.Want.Members[i].Inferred
			}
			checkSplit(t, job, 1+int64(len(text)/50+r.IntN(1<<r.IntN(10))))
		})
	}
}

func TestAKeyKeepsItsShapeWhenALaterOneClaimsItsColumn(t *testing.T) {
	text := strings.Repeat(`{"A":[2.5]}`+"\n", 30_000) + `{"a":1,"A":[]}`
	job := reading{
		Files:  []input.File{input.Bytes("a.json", []byte(text))},
		Want:   targetFor(t, "a INT64", nil),
		Policy: config.PolicyDiscard,
	}
	if got := must(job.run(t.Context())); got.Rejected > 0 || got.Schema[0].TypeName() != "ARRAY<NUMERIC>" {
		t.Errorf("got %+v", got)
	}
}

func TestSlicesFarIntoAFileFindTheirFirstRow(t *testing.T) {
	var fake strings.Builder
	for n := range 40 {
		fmt.Fprintf(&fake, "%d,fake\n", n)
	}
	for name, values := range map[string][]string{
		"text that looks like rows": {`"` + fake.String() + `"`},
		"that ends within a line":   {`"` + fake.String() + `40,fake"`},
		"that starts a line":        {"\"\n" + fake.String() + `"`},
		"bare quotes":               {`5" disk`, `6"`},
		"no quotes":                 {"plain", "too,many"},
		"rare quotes":               append(slices.Repeat([]string{"plain", "too,many"}, 5000), `"a,b"`),
		"long fields":               {`"` + strings.Repeat(fake.String(), 150) + `"`},
		"long prose": append(slices.Repeat([]string{"short"}, 200),
			`"`+strings.Repeat("Some words.\n", 12000)+`"`),
		"escaped quotes": {"\"a \\\"b\\\",\n1,c\""},
	} {
		text := []byte("id,v\r\n")
		for n := 0; len(text) < 330_000; n++ {
			text = fmt.Appendf(text, "%d,%s\r\n", n, values[n%len(values)])
		}
		if misses := checkSplit(t, reading{Files: []input.File{input.Bytes(name, text)}}, 21000); misses > 0 {
			t.Errorf("%s: %d slices guessed wrongly", name, misses)
		}
	}
}

func fuzzSplits(f *testing.F, name string, options input.Options, generate func(*rand.Rand) string) {
	for seed := range 8 {
		text := generate(rand.New(rand.NewPCG(uint64(seed), 1)))
		f.Add(text[:strings.LastIndexByte(text[:min(len(text), 200)], '\n')+1], uint8(7*seed), uint8(5*seed))
	}
	f.Fuzz(func(t *testing.T, text string, sliceSize, choice uint8) {
		job := reading{
			Files:   []input.File{input.Bytes(name, []byte(text))},
			Options: options,
			Want:    randomWant(t, choice),
		}
		checkSplit(t, job, 1+int64(sliceSize)+int64(len(text)/8))
	})
}

func FuzzDelimited(f *testing.F) { fuzzSplits(f, "a.csv", input.Options{}, randomCSV) }
func FuzzJSON(f *testing.F)      { fuzzSplits(f, "a.json", input.Options{}, randomJSON) }

func FuzzHive(f *testing.F) {
	fuzzSplits(
		f,
		"a",
		input.Options{Format: "hive_text", Names: []string{"a", "b"}},
		func(*rand.Rand) string { return "1\x012.5\x023\n\\N\x01\n" },
	)
}

func FuzzSheet(f *testing.F) {
	f.Add(
		`<c r="A2" s="1"><f>1</f><v>45000.5</v></c></row><row r="4"><c t="inlineStr"><is><t>a&amp;_x000A_</t></is>` +
			`</c><c t='b'><v>1</v></c>`,
	)
	f.Fuzz(func(t *testing.T, cells string) {
		_, _, err := readSplit(t, reading{Files: []input.File{input.Bytes("a.xlsx", []byte(bareWorkbook(cells)))}}, 3)
		if _, unreadable := errors.AsType[*rows.Unreadable](err); err != nil && !unreadable {
			t.Fatal(err)
		}
	})
}

// FuzzJSONRow holds what counts as JSON to the standard library.
func FuzzJSONRow(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,{"b":null}],"c":"\u00e9\n","d":{}}`)
	f.Fuzz(func(t *testing.T, value string) {
		if strings.ContainsAny(value, "NI") || strings.Contains(strings.ToLower(value), `\ud`) {
			return // Sluice takes NaN and Infinity, and refuses half a character.
		}
		text := `[{"v":` + value + "}]"
		job := reading{Files: []input.File{input.Bytes("a.json", []byte(text))}, Want: targetFor(t, "v JSON", nil)}
		_, err := job.run(t.Context())
		if valid := json.Valid([]byte(value)) &&
			strings.ToValidUTF8(value, "") == value; valid && err != nil &&
			len(value) < 1000 ||
			!json.Valid([]byte(text)) && err == nil && !strings.Contains(value, "]") {
			t.Fatalf("%s: %v", text, err)
		}
	})
}
