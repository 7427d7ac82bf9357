package format_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
)

// example is some input and what it should come to.
type example struct {
	name, text string
	options    input.Options
	// table has the target's columns, as in a STRUCT, and adjust changes each one's target.
	table  string
	adjust func(*infer.Target)
	// want is as describe gives it, or ! and parts of an error, parted by |.
	want string
}

// describe spells a job's columns, and then each row's values, with a bad row as its line and column.
func describe(j reading) (string, error) {
	j.Policy = config.PolicyReject
	result, err := j.run(context.Background())
	var lines, bad []string
	for _, b := range result.Bad {
		bad = append(bad, strings.TrimSpace(fmt.Sprintf("bad %d %s", b.Line, b.Column)))
	}
	for _, line := range result.Lines {
		for _, name := range result.Schema.Names() {
			line = strings.Replace(line, `"`+name+`":`, "", 1)
		}
		lines = append(lines, line[1:len(line)-1])
	}
	columns := strings.TrimPrefix(schema.Field{Type: schema.Struct, Fields: result.Schema}.TypeName(), "STRUCT<")
	return strings.Join(append(append([]string{columns[:len(columns)-1]}, lines...), bad...), " | "), err
}

func targetFor(t testing.TB, table string, adjust func(*infer.Target)) (want infer.Target) {
	t.Helper()
	if table == "" {
		return want
	}
	row, err := schema.ParseType("STRUCT<" + table + ">")
	if err != nil {
		t.Fatal(err)
	}
	want = infer.TargetOf(row)
	var visit func(*infer.Target)
	visit = func(target *infer.Target) {
		adjust(target)
		for i := range target.Members {
			visit(&target.Members[i])
		}
	}
	if adjust != nil {
		visit(&want)
	}
	return want
}

func check(t *testing.T, examples ...example) {
	t.Helper()
	for _, e := range examples {
		got, err := describe(reading{
			Files: []input.File{
				input.Bytes(e.name, []byte(e.text)),
			},
			Options: e.options,
			Want:    targetFor(t, e.table, e.adjust),
		})
		parts, refused := strings.CutPrefix(e.want, "!")
		for part := range strings.SplitSeq(parts, "|") {
			if refused && (err == nil || !strings.Contains(err.Error(), part)) ||
				!refused && (err != nil || got != e.want) {
				t.Errorf("%s %.200q\n got %.500s, %v\nwant %.500s", e.name, e.text, got, err, e.want)
				break
			}
		}
	}
}

const (
	clean     = "id,name,price,day\n1,Zoë,1234.5,2024-01-31\n2,Bo,0.25,2024-02-01\n"
	cleanRows = `id INT64, name STRING, price NUMERIC, day DATE | 1,"Zoë","1234.5","2024-01-31" | ` +
		`2,"Bo","0.25","2024-02-01"`
)

func TestDelimited_LikeClean(t *testing.T) {
	with := func(from, to string) string { return strings.ReplaceAll(clean, from, to) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t"))
	for name, text := range map[string]string{
		"clean": clean, "semicolons": with(",", ";"), "tabs": with(",", "\t"), "pipes": with(",", "|"),
		"spaced": with(",", ", "),
		"crlf":   with("\n", "\r\n"), "cr": with("\n", "\r"), "unended": strings.TrimSpace(clean),
		"gaps": with("\n", "\n  \n,,,\r\n"),
		"bom":  "\ufeff" + clean, "utf16": utf16, "sep": "sep=:\r\n" + with(",", ":"), "dos": clean + "\x1a",
		"far down":     strings.Repeat("\r\n", 300_000) + with(",", ";"),
		"padded title": "Price list,,,\n,,,\n" + clean, "bare title": "Price list\n\n" + clean,
		"close title": "Prices, 2024\n" + with(",", ";"),
		"comments":    "# Exported: 2024-01-01\n# By: Bo, Ann\n" + clean, "groups": "Details,,Values,\n" + clean,
		"bank":     "Account;123\nFrom;2024\nTo;2025\nOwner;Bo\nBank;X\n\n" + with(",", ";"),
		"trailing": with("\n", ",\n"), "trailing in header": strings.Replace(clean, "\n", ",\n", 1),
		"offset":           "," + with("\n", "\n,"),
		"trailing in rows": strings.Replace(with("\n", ",\n"), ",\n", "\n", 1),
		"quoted": `"` + strings.TrimSuffix(strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(clean),
			`"`),
		"german": "id;name;price;day\n1;Zoë;1.234,5;31.01.2024\n2;Bo;0,25;01.02.2024\n",
		"french": "id;name;price;day\n1;Zoë;1\u202f234,5;31/01/2024\n2;Bo;0,25;01/02/2024\n",
		"us":     "id,name,price,day\n1,Zoë,\"1,234.50\",1/31/2024\n2,Bo,.25,2/1/2024\n",
		"words":  "id,name,price,day\n 1 ,Zoë, 1234.5,31-Jan-2024\n2,Bo,0.25 , \"Feb 1, 2024\"\n",
	} {
		check(t, example{name: name, text: text, want: cleanRows})
	}
	latin, _ := charmap.Windows1252.NewEncoder().String(clean)
	_, body, _ := strings.Cut(clean, "\n")
	none := ""
	check(
		t,
		example{text: latin, options: input.Options{Encoding: "cp1252"}, want: cleanRows},
		example{name: "a.csv", text: latin, want: "!a.csv, line 2|from.encoding"},
		example{text: latin, options: input.Options{Encoding: "klingon"}, want: "!from.encoding"},
		example{text: utf16[2:], want: "!from.encoding"},
		example{text: with(",", "||"), options: input.Options{Delimiter: "||"}, want: cleanRows},
		example{text: with(",", "¦"), options: input.Options{Delimiter: "¦", Quote: &none}, want: cleanRows},
		example{
			text:    "a,b,c,d\n" + clean + "Total,,1234.75,\nend\n\n",
			options: input.Options{SkipRows: 1, SkipFooter: 2},
			want:    cleanRows,
		},
		example{
			text:    body,
			options: input.Options{NoHeader: true, Names: []string{"id", "name", "price", "day"}},
			want:    cleanRows,
		},
		example{
			text:    "1;x;\n",
			options: input.Options{NoHeader: true},
			want:    `column_1 INT64, column_2 STRING | 1,"x"`,
		},
	)
}

func TestDelimited_Rows(t *testing.T) {
	check(
		t,
		example{text: "", want: ""},
		example{text: "a,b\n", want: "a STRING, b STRING"},
		example{
			text: "id,v\n1,\n2,\"\"\n3,NA\n4,a\x00b\n5,\"x\r\ny\"\n6,5\" disk\n7, padded \n8,\"a \"\"b\"\"\"\n" +
				"9,\"Hi\" she said\n",
			want: `id INT64, v STRING | 1,null | 2,"" | 3,"NA" | 4,"a\u0000b" | 5,"x\r\ny" | 6,"5\" disk" | ` +
				`7," padded " | 8,"a \"b\"" | 9,"\"Hi\" she said"`,
		},
		example{text: `id,v` + "\n" + `1,"say \"hi\", \\o/"` + "\n", want: `id INT64, v STRING | 1,"say \"hi\", \\o/"`},
		example{
			text:    "n,v\nNA,\"NA\"\n-9,NA\n1,x\n",
			options: input.Options{Nulls: []string{"NA", "-9"}},
			want:    `n INT64, v STRING | null,"NA" | null,null | 1,"x"`,
		},
		example{text: "n\n1\n\n \n2", want: "n INT64 | 1 | null | null | 2"},
		example{
			text:    "a,b\n,\n\n1,2\n",
			options: input.Options{KeepEmptyRows: true},
			want:    "a INT64, b INT64 | null,null | null,null | 1,2",
		},
		example{
			text: "id,v\n1,\"a\nb\"\n2\n3,c,\n4,\"a \"b\" c\"\n5,e\n6,f\n",
			want: `id INT64, v STRING | 1,"a\nb" | 5,"e" | 6,"f" | bad 4 | bad 5 | bad 6 v`,
		},
		example{text: "name,city\nSmith, John,Oslo\n", want: "name STRING, city STRING | bad 2"},
		example{text: "name\nSmith, John\nDoe, Jane\n", want: "name STRING | bad 2 | bad 3"},
		example{text: "id\n1\n\"open\n2\n", want: "!line 3|never closed"},
		example{text: "id;v\n1;\"open\n2;b\n", want: "!line 2|never closed"},
		example{text: "id\tv\n1\t\"cut", want: "!line 2|never closed"},
		example{text: "Sales, January\n\n\"id\",\"v\"\n1,a\n", want: `id INT64, v STRING | 1,"a"`},
		example{text: "# Sales\n# By Bo, Ann\nid,v\n1,a\n", want: `id INT64, v STRING | 1,"a"`},
		example{text: "# Sales\n#id,v\nNA,a\n1,b\n", want: `id STRING, v STRING | "NA","a" | "1","b"`},
		example{text: "code,v\n\nA,a\n1,b\n2,c\n", want: `code STRING, v STRING | "A","a" | "1","b" | "2","c"`},
		example{
			text: "id,v\n1,a\nid,v\n2,b\n\ufeff\"id\",\"v\"\r\n3,id\n",
			want: `id INT64, v STRING | 1,"a" | 2,"b" | 3,"id" | bad 3 | bad 5`,
		},
		example{text: "k,v\nk,v\nx,y\n", want: `k STRING, v STRING | "k","v" | "x","y"`},
		example{text: "1,Ann\n2,Bo\n", want: "!line 1|from.header"},
		example{text: "Ann,2024-01-31,0.5\nBo,2024-02-01,3\n", want: "!line 1|from.header"},
		example{text: "1,Ann\n2,Bo\n", options: input.Options{HasHeader: true}, want: `_1 INT64, Ann STRING | 2,"Bo"`},
		example{text: "2023,2024\n5,6\n", want: "_2023 INT64, _2024 INT64 | 5,6"},
		example{text: "0,1\n5,6\n", want: "_0 INT64, _1 INT64 | 5,6"},
		example{text: "shop,2024-01-31,1\nA,5,6\n", want: `shop STRING, _2024_01_31 INT64, _1 INT64 | "A",5,6`},
		example{text: ",a\nx,y\n", want: `column_1 STRING, a STRING | "x","y"`},
		example{text: "#id,,name\n1,x,Bo\n", want: `id INT64, column_2 STRING, name STRING | 1,"x","Bo"`},
		example{
			text: "GDP\n\nCountry,2020,2021\nNO,1,2\n",
			want: `Country STRING, _2020 INT64, _2021 INT64 | "NO",1,2`,
		},
		example{
			text: "Order ID, Price (€) ,order,ORDER,order_2,#\n1,2,3,4,5,6\n",
			want: "Order_ID INT64, Price INT64, order INT64, ORDER_3 INT64, order_2 INT64, column INT64 | 1,2,3,4,5,6",
		},
		example{text: "id,n\n1,2\n3,4\nTotal,6\n", want: "id INT64, n INT64 | 1,2 | 3,4 | bad 4"},
		example{
			text:  "id,n\n1,2\n3,4\nTotal,6\n",
			table: "id STRING",
			want:  `id STRING, n INT64 | "1",2 | "3",4 | "Total",6`,
		},
		example{
			text: "firm,city,n\nTotal,Paris,2\nBP,London,4\nTOTAL:,,6\n\n",
			want: `firm STRING, city STRING, n INT64 | "Total","Paris",2 | "BP","London",4 | bad 4`,
		},
		example{text: "id,mass\n,kg\n1,2\n3,4\n", want: "id INT64, mass INT64 | 1,2 | 3,4 | bad 2"},
		example{text: "id,mass\na,n/a\nb,2\nc,4\n", want: `id STRING, mass STRING | "a","n/a" | "b","2" | "c","4"`},
		example{text: "ORCID,PAR1\n1,2\n", want: "ORCID INT64, PAR1 INT64 | 1,2"},
	)
}

func TestDelimited_Types(t *testing.T) {
	for values, want := range map[string]string{
		"1 -9223372036854775808":    "INT64 | 1 | -9223372036854775808",
		"1 9223372036854775808":     `NUMERIC | "1" | "9223372036854775808"`,
		"-0.5 123456789012345.1234": `NUMERIC | "-0.5" | "123456789012345.1234"`,
		"1.5 1e+3 NaN":              `FLOAT64 | 1.5 | 1000 | "NaN"`,
		"0.30000000000000004 -2.5":  "FLOAT64 | 0.30000000000000004 | -2.5",
		"1e+3 9007199254740993":     `NUMERIC | "1000" | "9007199254740993"`,
		"0.1234567890123456789":     `BIGNUMERIC | "0.1234567890123456789"`,
		"01220 94107":               `STRING | "01220" | "94107"`,
		"+4915112345678":            `STRING | "+4915112345678"`,
		"+49 +1":                    `STRING | "+49" | "+1"`,
		"+4 -1 (2)":                 "INT64 | 4 | -1 | -2",
		"1E5 2F7":                   `STRING | "1E5" | "2F7"`,
		"TRUE false":                "BOOL | true | false",
		"Y N":                       `STRING | "Y" | "N"`,
		"true 1":                    `STRING | "true" | "1"`,
		"9:05 23:59:59.5":           `TIME | "09:05:00" | "23:59:59.5"`,
		"2024-01-31 2023-02-29":     `STRING | "2024-01-31" | "2023-02-29"`,
		"1/31/24":                   `STRING | "1/31/24"`,
		"1/31/2024 31/1/2024":       `STRING | "1/31/2024" | "31/1/2024"`,
		"01.02.2024":                `DATE | "2024-02-01"`,
		"03/04/2024 04/13/2024":     `DATE | "2024-03-04" | "2024-04-13"`,
		"03/04/2024":                "!column v|date_order",
		`"1,234" 5`:                 "INT64 | 1234 | 5",
		`"1,234" "1,05"`:            `NUMERIC | "1.234" | "1.05"`,
		`1.5 "1,5"`:                 `STRING | "1.5" | "1,5"`,
		"2024-01-31 2024-01-31T10:00:00.123456789": `DATETIME | "2024-01-31T00:00:00" | ` +
			`"2024-01-31T10:00:00.123456"`,
		"2024-01-31T10:00:00 2024-02-29T23:30:00.25-02:30": `TIMESTAMP | "2024-01-31T10:00:00Z" | ` +
			`"2024-03-01T02:00:00.25Z"`,
	} {
		if want[0] != '!' {
			want = "v " + want
		}
		check(t, example{text: "v\n" + strings.ReplaceAll(values, " ", "\n"), want: want})
	}
	check(
		t,
		example{text: "a;b\n1,234;x\n", want: `a NUMERIC, b STRING | "1.234","x"`},
		example{text: "a;b\n1,234;2.5\n", want: `a INT64, b NUMERIC | 1234,"2.5"`},
		example{text: "a;b\n1.234;2,5\n", want: `a INT64, b NUMERIC | 1234,"2.5"`},
		example{text: "a;b\n1.234;x\n", want: "!column a|from.decimal"},
		example{text: "a\tb\n1,234\tx\n", want: "!column a|from.decimal"},
		example{text: "a,b\n03/04/2024,13/04/2024\n", want: `a DATE, b DATE | "2024-04-03","2024-04-13"`},
		example{
			text:    "a\n3/4/24\n",
			options: input.Options{Locale: infer.Locale{DateOrder: "mdy"}},
			want:    `a DATE | "2024-03-04"`,
		},
	)
}

func TestDelimited_Targets(t *testing.T) {
	widen := func(t *infer.Target) { t.Widen = true }
	check(
		t,
		example{
			table: "id INT64 NOT NULL, v STRING(3), n NUMERIC(5, 2)",
			text:  "N,ID,v\n1.500,007,Zoë\n1,x,b\n1,,c\n1,4,long\n1.005,5,e\n1000,6,f\n",
			want: `n NUMERIC(5, 2), id INT64, v STRING(3) | "1.5",7,"Zoë" | bad 3 id | bad 4 id | bad 5 v | ` +
				`bad 6 n | bad 7 n`,
		},
		example{
			table:  "zip INT64",
			adjust: func(t *infer.Target) { t.Inferred = true },
			text:   "zip\n01234\n5\n",
			want:   "zip INT64 | 5 | bad 2 zip",
		},
		example{
			table:  "n INT64, d DATE",
			adjust: func(t *infer.Target) { t.Cast = true },
			text:   "n,d\n2.5,2024-01-31 10:00\n",
			want:   `n INT64, d DATE | 3,"2024-01-31"`,
		},
		example{
			table:  "b DATE",
			adjust: func(t *infer.Target) { t.Closed = true },
			text:   "a,b\n03/04/2024,20240131\n",
			want:   `b DATE | "2024-01-31"`,
		},
		example{
			table: "`Unit Price` INT64, Unit_Price INT64",
			text:  "Unit_Price,unit price\n1,2\n",
			want:  "Unit_Price INT64, Unit Price INT64 | 1,2",
		},
		example{
			table:  "a INT64, b INT64, c STRING(1), d DATE, e BOOL, f INT64",
			adjust: widen,
			text:   "a,b,c,d,e,f\n3.0,4.5,xy,2024-01-31 10:00,yes,n/a\n",
			want: `a INT64, b NUMERIC, c STRING, d DATETIME, e BOOL, f STRING | ` +
				`3,"4.5","xy","2024-01-31T10:00:00",true,"n/a"`,
		},
		example{
			table:   "t TIMESTAMP",
			options: input.Options{Locale: infer.Locale{Timezone: "Europe/Oslo"}},
			text:    "t\n2024-07-01 12:00:00\n2024-01-01 12:00:00 UTC\n",
			want:    `t TIMESTAMP | "2024-07-01T10:00:00Z" | "2024-01-01T12:00:00Z"`,
		},
		example{
			table: "r STRUCT<a INT64, l ARRAY<DATE>>, j JSON, y BYTES",
			text:  "r,j,y\n" + `"{""l"":[""2024-01-31""]}","[1, null]",AP8=` + "\n,,\"\"\nx,1,\n",
			want: `r STRUCT<a INT64, l ARRAY<DATE>>, j JSON, y BYTES | ` +
				`{"a":null,"l":["2024-01-31"]},[1,null],"AP8=" | null,null,"" | bad 4 r`,
		},
		example{
			table:   "id INT64, s STRING, m ARRAY<STRUCT<key STRING, value INT64>>",
			options: input.Options{Format: "hive_text", Names: []string{"id", "s", "m"}},
			text:    "1\x01\"a\",b\x01k\x031\x02l\x03\\N\n\\N\x01\x01\n",
			want: `id INT64, s STRING, m ARRAY<STRUCT<key STRING, value INT64>> | ` +
				`1,"\"a\",b",[{"key":"k","value":1},{"key":"l","value":null}] | null,"",[]`,
		},
	)
}

func TestScan_ALateValueDecidesEveryRow(t *testing.T) {
	const count = 20000
	for _, c := range []struct{ early, late, table, want string }{
		{"7,7.50,", "1.5,A7,2024-01-31", "", `a NUMERIC, b STRING, c DATE | "7","7.50",null | `},
		{`03/04/2024,"1,234",1.25`, `04/13/2024,"1,05",123456789.12345`, "",
			`a DATE, b NUMERIC, c NUMERIC | "2024-03-04","1.234","1.25" | `},
		{`03/04/2024,"1,234",x`, `04/13/2024,"1,5",x`, "a DATE, b NUMERIC",
			`a DATE, b NUMERIC, c STRING | "2024-03-04","1.234","x" | `},
	} {
		text := "a,b,c\n" + strings.Repeat(c.early+"\n", 3*count) + c.late + "\n"
		got, err := describe(
			reading{Files: []input.File{input.Bytes("a.csv", []byte(text))}, Want: targetFor(t, c.table, nil)},
		)
		if err != nil || !strings.HasPrefix(got, c.want) || strings.Count(got, "|") != 3*count+1 {
			t.Errorf("%s then %s: got %.100s, %v; want %s", c.early, c.late, got, err, c.want)
		}
	}
}

func TestScan_FilesMatchByName(t *testing.T) {
	got, err := describe(reading{Files: []input.File{
		input.Bytes("a.csv", []byte("first,last,pay\nAnn,Lee,\"1,234.5\"\n")),
		input.Bytes("b.csv", []byte("Last;First;age;Pay\nKim;Bo;30;1,5\n")),
		input.Bytes("c", []byte(`{"AGE":4,"pay":1.234}`)),
	}})
	want := `first STRING, last STRING, pay NUMERIC, age INT64 | "Ann","Lee","1234.5",null | "Bo","Kim","1.5",30 | ` +
		`null,null,"1.234",4`
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestJSON(t *testing.T) {
	const two = `id INT64, v STRING | 1,"a" | 2,null`
	var keys bytes.Buffer
	for i := range 2000 {
		fmt.Fprintf(&keys, `{"m":{"k%d":1}}`+"\n", i)
	}
	check(
		t,
		example{text: "\ufeff{\"id\":1,\"v\":\"a\"}\r\n\n { \"id\" : 2 }", want: two},
		example{text: "[\n {\"id\": 1,\n  \"v\": \"a\"},\n {\"id\": 2, \"v\": null}\n]\n", want: two},
		example{text: "{\n \"id\": 1,\n \"v\": \"a\"\n}\n{\n \"id\": 2\n}\n", want: two},
		example{text: "{\"id\":1,\"v\":\"a\"}\r{\"ID\":2}\r", want: two},
		example{text: "[]", want: ""},
		example{text: `{"id":1,"v":"a"}` + strings.Repeat(" ", 1<<20) + `{"id":2}`, want: two},
		example{
			text: `{"id":1,"u":{"a":"x"},"mix":1,"code":"7812"}` + "\n" +
				`{"mix":{"k": 2},"u":{"b":2.5,"a":"\ud83d\ude00\n"},"id":9007199254740993}`,
			want: `id INT64, u STRUCT<a STRING, b NUMERIC>, mix JSON, code STRING | 1,{"a":"x","b":null},1,"7812" | ` +
				`9007199254740993,{"a":"😀\n","b":"2.5"},{"k":2},null`,
		},
		example{
			text: `{"a":[[1]],"b":[1,null],"c":{},"d":[],"e":[{"x":[1,2]},{"y":true}],` +
				`"f":[1,"x"],"g":"2024-01-31","h":NaN}`,
			want: `a JSON, b JSON, c JSON, d ARRAY<STRING>, e ARRAY<STRUCT<x ARRAY<INT64>, y BOOL>>, ` +
				`f JSON, g DATE, h FLOAT64 | ` +
				`[[1]],[1,null],{},[],[{"x":[1,2],"y":null},{"x":[],"y":true}],[1,"x"],"2024-01-31","NaN"`,
		},
		example{text: `{"n":1,"s":1}` + "\n" + `{"n":"NaN","s":"1"}`, want: `n FLOAT64, s JSON | 1,1 | "NaN","1"`},
		example{text: `{"o":{"k":1}}` + "\n" + `{"o":{"k":1,"k":2}}`, want: `o JSON | {"k":1} | {"k":1,"k":2}`},
		example{text: `{"a":1,"A":2,"a b":3}`, want: "a INT64, A_2 INT64, a_b INT64 | 1,2,3"},
		example{
			name: "a.jsonl",
			text: "{\"l\":[1],\"junk\n{\"l\":[2]}\n{\"l\":[3,{\"x\":}]}\n[1]\n{\"l\":[],\"l\":[]}\n{\"l\":[0x]}\n" +
				"{\"l\":[4]}\n",
			want: "l ARRAY<INT64> | [2] | [4] | bad 1 | bad 3 | bad 4 | bad 5 | bad 6 l",
		},
		example{
			name: "a stray brace.jsonl",
			text: `{"a":1}, ` + "\r\n" + `{"a":2},"b":2}` + "\n" + `{"a":3},{"a":4},"b":4}` + "\n" + `{"a":5} {"a":6}` +
				"\n" + `{"a":7}{"a":}` + "\n" + `{"a":8}}`,
			want: `a INT64 | 1 | 5 | 6 | bad 2 | bad 3 | bad 5 | bad 6`,
		},
		example{
			table: "r STRUCT<a INT64>",
			text:  `{"r":{"a":1,"a":2},"n":1}` + "\n" + `{"m":2,"r":{"a":3},"n":2}`,
			want:  `r STRUCT<a INT64>, n INT64, m INT64 | {"a":3},2,2 | bad 1`,
		},
		example{
			table: "r STRUCT<s STRUCT<a INT64>>",
			text:  "r,n\n" + `"{""s"":{""a"":1,""a"":2}}",1` + "\n,2\n",
			want:  `r STRUCT<s STRUCT<a INT64>>, n INT64 | null,2 | bad 2 r`,
		},
		example{table: "j JSON", text: `[{"j":{"k":tru}},{"j":{"k":true}}]`, want: `j JSON | {"k":true} | bad 1`},
		example{
			table:  "a INT64",
			adjust: func(t *infer.Target) { t.Closed = true },
			text:   `{"a":1,"x":[tru]}` + "\n" + `{"a":2,"x":[]}`,
			want:   `a INT64 | 2 | bad 1`,
		},
		example{name: "cut.jsonl", text: `{"a":1}` + "\n" + `{"a":2}{"a":3}{"a":`, want: "!cut off"},
		example{text: `[{"s":"\ud83d"},7,{"s":"ok"}]`, want: `s STRING | "ok" | bad 1 s | bad 1`},
		example{text: "{\"id\":1}\n{\"id\":2", want: "!line 2|cut off"},
		example{text: "[{\"id\":1},\n{\"id\":2}", want: "!line 2|cut off"},
		example{text: "[{\"id\":1},\n{id:2}]", want: "!line 2|double quotes"},
		example{text: "[{\"id\":1}\n{\"id\":2}]", want: "!line 2|comma"},
		example{
			table: "n NUMERIC, s STRING, r STRUCT<a INT64 NOT NULL, l ARRAY<INT64>>",
			text: `{"n":"1.234","s":{"k":1},"r":{"a":1}}` + "\n" + `{"s":5}` + "\n" + `{"r":{}}` + "\n" + `{"r":3}` +
				"\n" + `{"r":{"a":1,"l":[1,null]}}` + "\n" + `{"n":[]}`,
			want: `n NUMERIC, s STRING, r STRUCT<a INT64, l ARRAY<INT64>> | "1.234","{\"k\":1}",{"a":1,"l":[]} | ` +
				`null,"5",null | bad 3 r.a | bad 4 r | bad 5 r.l | bad 6 n`,
		},
		example{
			table: "r STRUCT<a INT64>",
			text:  `{"r":{"b":"y","A":1}}`,
			want:  `r STRUCT<a INT64, b STRING> | {"a":1,"b":"y"}`,
		},
		example{
			table:  "r STRUCT<a INT64>",
			adjust: func(t *infer.Target) { t.Closed = true },
			text:   `{"x":[1],"r":{"b":"y"}}`,
			want:   `r STRUCT<a INT64> | {"a":null}`,
		},
	)
	if got, err := describe(
		reading{Files: []input.File{input.Bytes("map", keys.Bytes())}},
	); err != nil ||
		!strings.HasPrefix(got, `m JSON | {"k0":1} | `) {
		t.Errorf("objects used as maps: got %.80s, %v", got, err)
	}
}

func TestLimits(t *testing.T) {
	var header, keys []string
	for i := range schema.MaxColumns + 1 {
		header, keys = append(header, fmt.Sprint("c", i)), append(keys, fmt.Sprintf(`"c%d":1`, i))
	}
	check(
		t,
		example{text: strings.Repeat(`{"a":`, 100000) + "1" + strings.Repeat("}", 100000), want: "!nested|limit"},
		example{text: strings.Join(header, ",") + "\n", want: "!10000 columns"},
		example{text: "{" + strings.Join(keys, ",") + "}", want: "!10000|columns"},
		example{text: "a,b\n" + strings.Repeat(",", 3<<20) + "x\n", want: "!line 2|10000 columns"},
		example{
			name: "row.gz",
			text: gzipped("id\n\"") + strings.Repeat(gzipped(strings.Repeat("x", 1<<20)), 4000),
			want: "!row.gz, line 2|limit of 50 MB",
		},
	)
}
