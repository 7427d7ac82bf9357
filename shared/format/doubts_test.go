package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/format/input"
)

func jobOf(text string, options input.Options) reading {
	return reading{Files: []input.File{input.Bytes("a.csv", []byte(text))}, Options: options}
}

func TestHeader_RowsAreNeverTakenForTitles(t *testing.T) {
	for text, want := range map[string]string{
		"item,qty,\nbolt,10,\nnut,20,\n,,\n,,checked":           `"bolt",10,null | "nut",20,null | null,null,"checked"`,
		"item,qty,\na,1,\nb,tbc,ask\nc,5,\n":                    `"a","1",null | "b","tbc","ask" | "c","5",null`,
		"name,,score\nAnn,x,absent\nBo,y,4\nCy,z,6\n":           `"Ann","x","absent" | "Bo","y","4" | "Cy","z","6"`,
		"name,\nAnn,34\nBo,51\n":                                `"Ann",34 | "Bo",51`,
		"name,\nAnn,\nBo,left\nCy,ill\nDi,away\n":               `"Ann",null | "Bo","left" | "Cy","ill" | "Di","away"`,
		"a,b,,\nx,1,,\ny,2,3,4\nz,5,6,7\n":                      `"x",1,null,null | "y",2,3,4 | "z",5,6,7`,
		"name, team\n\nAnn,red\nBo,blue\n":                      `"Ann","red" | "Bo","blue"`,
		"# x,y\n1,2\n3,4\n":                                     `1,2 | 3,4`,
		"#id,qty\nA,tbc\nB,2\nC,3\n":                            `"A","tbc" | "B","2" | "C","3"`,
		"Sales, by region, 2024\nid,v\n1,a\n":                   `1,"a"`,
		"Sales, by region, 2024\n\nname,team\nAnn,red\n":        `"Ann","red"`,
		"Report,Sales,,\nYear,2024,,\n,,,\na,b,c,d\nx,1,2,3\n":  `"x",1,2,3`,
		"Hi,,,\nsome,,more,words\nid,a,b,c\n1,2,3,4\n5,6,7,8\n": `1,2,3,4 | 5,6,7,8`,
		"age,10,20,30,40\nx,1,5,3,4\n":                          `"x",1,5,3,4`,
		"firm,sales\nShell,10\nEni,7\nTotal,25\n":               `"Shell",10 | "Eni",7 | "Total",25`,
		"name,home\nAnn,\"1 Main St\nOslo, Norway\"\n":          `"Ann","1 Main St\nOslo, Norway"`,
	} {
		got, err := describe(jobOf(text, input.Options{}))
		if _, values, _ := strings.Cut(got, " | "); err != nil || values != want {
			t.Errorf("%q\n got %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func TestEachDoubtNamesASettingThatSettlesIt(t *testing.T) {
	type settings = input.Options
	long := "region,n\n" + strings.Repeat("North,1\n", 50_000)
	named := func(skip int, names ...string) settings {
		return settings{NoHeader: true, SkipRows: skip, Names: names}
	}
	for _, c := range []struct {
		text, advice string
		options      settings
		rows         int64
	}{
		{"Ann,Oslo,34\nBo,Rome,NA\nCy,Lima,28\n", "from.header", settings{NoHeader: true}, 3},
		{"Ann,1984\nBo,1991\n", "from.header", settings{NoHeader: true}, 2},
		{"ann@example.com,Oslo\nbo@example.org,Rome\n", "from.header", settings{NoHeader: true}, 2},
		{"Ann,$5.00\nBo,$7.50\n", "from.header", settings{NoHeader: true}, 2},
		{"I,Smith,Oslo\nU,Smith,Rome\nI,Lee,Lima\n", "from.header", settings{NoHeader: true}, 3},
		{"Who,Body,,\nAnn,Alpha,,\n,,,\nWho,a,b,c\nAnn,1,x,3\nBo,2,y,8\n", "skip_rows to 3", settings{SkipRows: 3}, 2},
		{"r,n\nN,€10\nS,€20\nSubtotal,€30\nE,€5\nTotal,€35\n", "from.skip_footer", settings{NoFooter: true}, 5},
		{"7,gold\n", "from.header", named(0, "id", "tier"), 1},
		{"#Fields: day n\n2024-03-01\t5\n2024-03-02\t6\n", "from.skip_rows: 1", named(1, "day", "n"), 2},
		{"id,n\n--,---\n1,2\n", "from.header_rows to 2", settings{HeaderRows: 2}, 1},
		{"id,n\nNo.,Count\n,(kg)\n1,2\n3,4\n", "from.header_rows to 3", settings{HeaderRows: 3}, 2},
		{"List,\n,\nid,n\nNo.,Count\n1,2\n3,4\n", "from.header_rows to 2", settings{HeaderRows: 2}, 2},
		{"name,a,b\nAnn,absent,ill\nBo,1,2\nCy,3,5\n", "or to 1 if it is data", settings{HeaderRows: 1}, 3},
		{"Group,Sizes,\nitem,w,h\nbolt,1,2\nnut,3,5\n", "from.skip_rows", settings{SkipRows: 1}, 2},
		{"Who,,Where,\nname,team,city,land\nAnn,red,Oslo,NO\n", "from.skip_rows to 1", settings{SkipRows: 1}, 1},
		{"Sales, January\nid,v\n1,a\n", "from.skip_rows to 1", settings{SkipRows: 1}, 1},
		{"a,b,,\nx,1,,\ny,tbc,p,q\nz,5,r,s\nw,6,t,u\n", "from.header to true", settings{HasHeader: true}, 4},
		{"Sales,North,2024\nname,team\nAnn,red\nBo,blue\n", "from.skip_rows", settings{SkipRows: 1}, 2},
		{"a\tb\ng1\t1\t2\ng2\t3\t4\n", "from.header", named(1, "gene", "a", "b"), 2},
		{"a\tb\ng1\t1\t\ng2\t3\t\n", "from.skip_rows to 1", named(1, "gene", "a", "b"), 2},
		{"item,qty\nbolt,1,\nnut,3,\n", "from.header to true", settings{HasHeader: true}, 2},
		{"a,b,c\n1,x\n2\n3,y,z\n", "from.pad_rows", settings{PadRows: true}, 3},
		{"region;n\nNorth;1,5\nSouth;2\nTotal sales;3,5\n", "from.skip_footer", settings{SkipFooter: 1}, 2},
		{"region,n\nA,1\nB,2\nC,4\n,7\n", "from.skip_footer", settings{SkipFooter: 1}, 3},
		{"firm,n\nBP,1\nEni,2\nTotal,3\n", "to 0 if it is data", settings{NoFooter: true}, 3},
		{long + "Total,50000\n\n", "from.skip_footer", settings{SkipFooter: 1}, 50_000},
		{"id,t\n1,\"Song\n2,Plain\n3,12\"\n", `from.quote to ""`, settings{Quote: new("")}, 3},
		{"id,t\n1,\"one\n2,two\"\n", `or to '"'`, settings{Quote: new(`"`)}, 1},
		{long + "\"South,2\nEast,3\nWest\",4\n", `from.quote to ""`, settings{Quote: new("")}, 50_003},
		{"id\tv\n1\t\\N\n", "from.escape to backslash", settings{Escape: "backslash"}, 1},
		{long + "\\N,2\n", "or to none", settings{Escape: "none"}, 50_001},
		{"id\tv\n\\N\tx\n", "from.nulls", settings{Nulls: []string{`\N`}}, 1},
	} {
		name := c.text[max(0, len(c.text)-60):]
		_, err := jobOf(c.text, settings{}).run(t.Context())
		if !strings.Contains(fmt.Sprint(err), c.advice) {
			t.Errorf("%q: got %v, want %q", name, err, c.advice)
		}
		if got, err := jobOf(c.text, c.options).run(t.Context()); err != nil || got.Rows != c.rows {
			t.Errorf("%q, as advised: got %d rows, %v; want %d", name, got.Rows, err, c.rows)
		}
	}
}

func TestSettingsForRows(t *testing.T) {
	dump := input.Options{Escape: "backslash"}
	check(t,
		example{
			text: "id\tv\n1\ta\\tb\\\nc\\\\N\n2\t\\N\n3\t\n4\t\"q\"\\\t\nx\n", options: dump,
			want: `id INT64, v STRING | 1,"a\tb\nc\\N" | 2,null | 3,"" | 4,"\"q\"\t" | bad 7`,
		},
		example{
			text: "id,v\n1,\"a\\\"b\\n\"\n2,c\\,d\n\\N,\\0\n", options: dump,
			want: `id INT64, v STRING | 1,"a\"b\n" | 2,"c,d" | null,"\u0000"`,
		},
		example{
			text: "a,b,c\n1\n2,,\n", options: input.Options{PadRows: true, Escape: "backslash"},
			want: `a INT64, b STRING, c STRING | 1,null,null | 2,"",""`,
		},
		example{
			text: "Who,,Size,\nid,name,w,h\n1,Ann,2,3\n", options: input.Options{HeaderRows: 2},
			want: `Who INT64, column_2 STRING, Size INT64, column_4 INT64 | 1,"Ann",2,3`,
		},
		example{
			text: "\"n\",\"v\"\n\"NA\",\"NA\"\n\"1\",\"x\"\n", options: input.Options{Nulls: []string{"NA"}},
			want: `n INT64, v STRING | null,"NA" | 1,"x"`,
		},
	)
}

func TestInferenceLosesNothing(t *testing.T) {
	for values, want := range map[string]string{
		"37833100|92343E102": "STRING", "1e+05|2.5E3|NaN": "FLOAT64", "INF|inf": "STRING", "Nan": "STRING",
		"INF|1": "FLOAT64", `"1,2"|3|"2,10"`: "STRING", `"2,10"|"1.234,5"`: "NUMERIC", `"2,10"|"3,05"`: "NUMERIC",
		"2024-01-15 09:00-10:00": "STRING", "2024-01-15T09:00-10:00": "STRING", "2024-01-15T09:00-05:00": "TIMESTAMP",
		"2024-01-15 09:00:00-10:00": "TIMESTAMP", "2024-01-15T03:00-05:00|2024-01-15T03:00:01-05:00": "TIMESTAMP",
	} {
		got, err := jobOf("v\n"+strings.ReplaceAll(values, "|", "\n"), input.Options{}).run(t.Context())
		if err != nil || got.Schema[0].TypeName() != want {
			t.Errorf("%s: got %v, %v; want %s", values, got.Schema, err, want)
		}
	}
	inferred := func(t *infer.Target) { t.Inferred, t.Stored = true, true }
	check(t,
		example{text: `{"a":1e3,"b":NaN}`, want: `a FLOAT64, b FLOAT64 | 1000,"NaN"`},
		example{text: "a,b\n\"2,10\",\"1.234,5\"\n", want: `a NUMERIC, b NUMERIC | "2.1","1234.5"`},
		example{text: "n\n12E3\n5\n", table: "n INT64", adjust: inferred, want: "n INT64 | 5 | bad 2 n"},
		example{text: "n\n\"2,10\"\n", table: "n NUMERIC", want: `n NUMERIC | "2.1"`},
		example{
			text: `{"C":1,"r":{"+1":2}}` + "\n" + `{"C++":3,"r":{"-1":4}}` + "\n" + `{"c++":5}`,
			want: `C INT64, r STRUCT<_1 INT64, _1_2 INT64>, C_2 INT64 | ` +
				`1,{"_1":2,"_1_2":null},null | null,{"_1":null,"_1_2":4},3 | null,null,5`,
		},
		example{
			text: zipped("a.csv", "id,Pay (€)\n1,2\n", "b.csv", "id,Pay (£)\n3,4\n", "c.csv", "id,pay\n5,6\n"),
			want: `id INT64, Pay INT64, Pay_2 INT64 | 1,2,null | 3,null,4 | 5,6,null`,
		},
		example{text: zipped("a.csv", "id\n1\n", "b.csv", "Not found\n"), want: "!shares no column|/b.csv"},
	)
}

func TestJSONPastBigQuerysNestingIsABadRow(t *testing.T) {
	nested := func(depth int) string {
		return `{"j":` + strings.Repeat("[", depth) + `"[[\""` + strings.Repeat("]", depth) + "}\n"
	}
	got, err := describe(jobOf(nested(500)+nested(501)+nested(999), input.Options{}))
	if err != nil || !strings.HasSuffix(got, "]] | bad 2 j | bad 3 j") {
		t.Errorf("got %s, %v", got[max(0, len(got)-40):], err)
	}
}

func TestNotesSayWhatWasDecided(t *testing.T) {
	text := "Prices\n\nid;price;day;zip\n1;2,50;31/01/2024;0150\nprinted today\n\n"
	got := must(jobOf(text, input.Options{SkipFooter: 1}).run(t.Context()))
	want := []string{
		"header on line 3", `delimiter ";"`, `decimal mark "," in price`, "date order dmy (day first) in day",
		"zip kept as text: a leading zero or plus would be lost",
	}
	if !slices.Equal(got.Notes, want) || got.PassedOver != 2 {
		t.Errorf("got %q, and %d lines passed over", got.Notes, got.PassedOver)
	}
}
