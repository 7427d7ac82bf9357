package format_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/xuri/excelize/v2"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

// zipped takes each member's name, and then its contents.
func zipped(members ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(members); i += 2 {
		must(io.WriteString(must(w.Create(members[i])), members[i+1]))
	}
	must(0, w.Close())
	return packed.String()
}

// noise is a table that does not compress well.
func noise(count int) string {
	text, r := []byte("n\n"), rand.New(rand.NewPCG(1, 2))
	for range count {
		text = append(strconv.AppendInt(text, r.Int64(), 10), '\n')
	}
	return string(text)
}

func TestPacked(t *testing.T) {
	squeezed := string(must(zstd.NewWriter(nil)).EncodeAll([]byte(clean), nil))
	long, archive := gzipped(noise(40000)), zipped("a.csv", noise(40000))
	flip := func(text string, at int) string { return text[:at] + string([]byte{^text[at]}) + text[at+1:] }
	check(
		t,
		example{name: "no extension", text: gzipped(clean[:30]) + gzipped(clean[30:]), want: cleanRows},
		example{name: "a.csv.zst", text: squeezed, want: cleanRows},
		example{name: "inflated.csv.gz", text: clean, want: cleanRows},
		example{
			name: "a.zip",
			text: zipped("p/", "", "p/a.csv", clean, "__MACOSX/p/._a.csv", "\x00\x05", "README.txt", "Hello"),
			want: cleanRows,
		},
		example{
			name: "b.zip",
			text: zipped("2.json.gz", gzipped(`{"N":2}`), "1.csv", "n\n1\n1,1\n"),
			want: "n INT64 | 1 | 2 | bad 3",
		},
		example{name: "c.zip", text: zipped("in/a.csv", "n\n\xff\n"), want: "!c.zip/in/a.csv, line 2"},
		example{name: "empty.zip", text: zipped(), want: ""},
		example{name: "empty.gz", text: gzipped(""), want: ""},
		example{name: "cut.gz", text: long[:len(long)-2000], want: "!cut.gz|cut off"},
		example{name: "sum.gz", text: flip(long, len(long)-6), want: "!sum.gz|corrupt"},
		example{name: "cut.zst", text: squeezed[:len(squeezed)-5], want: "!cut.zst|cut off"},
		example{name: "cut.zip", text: archive[:len(archive)-30], want: "!cut.zip|cut off"},
		example{
			name: "sum.zip",
			text: flip(archive, strings.LastIndex(archive, "PK\x01\x02")+16),
			want: "!sum.zip/a.csv|corrupt",
		},
		example{name: "old.xls", text: "\xd0\xcf\x11\xe0\xa1\xb1", want: "!save it as xlsx"},
	)
}

func TestAFailedFetchIsNotTheFilesFault(t *testing.T) {
	for name, text := range map[string]string{"plain": noise(80000), "gzip": gzipped(noise(80000)),
		"zip": zipped("a.csv", noise(200000))} {
		for _, fault := range []error{io.EOF, io.ErrUnexpectedEOF, errors.New("reset")} {
			file := input.Bytes(name, []byte(text))
			file.Range = func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
				if middle := file.Size * 2 / 3; offset < middle && offset+length > middle {
					return io.NopCloser(
						io.MultiReader(strings.NewReader(text[offset:middle]), iotest.ErrReader(fault)),
					), nil
				}
				return io.NopCloser(strings.NewReader(text[offset : offset+length])), nil
			}
			_, err := reading{Files: []input.File{file}}.run(t.Context())
			if err == nil || failure.Final(err) || errors.Is(err, io.EOF) {
				t.Errorf("%s, failing with %v: got %v", name, fault, err)
			}
		}
	}
}

func workbook(fill func(*excelize.File)) string {
	book := excelize.NewFile()
	fill(book)
	return must(book.WriteToBuffer()).String()
}

func setRows(book *excelize.File, sheet, corner string, table ...[]any) {
	column, row, err := excelize.CellNameToCoordinates(corner)
	must(0, err)
	for i := range table {
		must(0, book.SetSheetRow(sheet, must(excelize.CoordinatesToCellName(column, row+i)), &table[i]))
	}
}

// bareWorkbook has a header, and then these cells.
func bareWorkbook(cells string) string {
	return zipped(
		"xl/workbook.xml",
		`<workbook xmlns:r="r"><sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels",
		`<Relationships><Relationship Id="a" Type="x/worksheet" Target="/xl/s.xml"/></Relationships>`,
		"xl/s.xml",
		`<x:worksheet><x:sheetData><x:row><x:c t="inlineStr"><x:is><x:t>v</x:t></x:is></x:c></x:row>`+
			`<x:row>`+cells+`</x:row></x:sheetData></x:worksheet>`,
	)
}

func TestWorkbook(t *testing.T) {
	style := func(book *excelize.File, from, to, code string) {
		must(0, book.SetCellStyle("Sheet1", from, to, must(book.NewStyle(&excelize.Style{CustomNumFmt: &code}))))
	}
	prices := func(book *excelize.File) {
		setRows(book, "Sheet1", "B1", []any{"Price list"}, nil, []any{"id", "name", "price", "day"},
			[]any{1, "Zoë", 1234.5, 45322}, nil, []any{"2", "Bo", "0,25", 45323})
		style(book, "E4", "E6", `d "days of" mmm`)
		must(book.NewSheet("Empty"))
	}
	two := workbook(func(book *excelize.File) {
		prices(book)
		must(book.NewSheet("Notes"))
		setRows(book, "Notes", "A1", []any{"Read me"})
	})
	values := workbook(func(book *excelize.File) {
		from1904 := true
		must(0, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
		setRows(
			book,
			"Sheet1",
			"A1",
			[]any{"at", "clock", "zip", "ok", "text", "n"},
			[]any{
				time.Date(2024, 1, 31, 13, 4, 5, 0, time.UTC),
				0.75,
				1220,
				true,
				"a,\"b\"\n<c> & \\",
				1.234,
			},
			[]any{nil, nil, nil, false},
		)
		style(book, "B2", "B2", "h:mm")
		style(book, "C2", "C2", "00000")
	})
	check(
		t,
		example{name: "a.xlsx", text: workbook(prices), want: cleanRows},
		example{name: "a.zip", text: zipped("a.xlsx", workbook(prices)), want: cleanRows},
		example{name: "two.xlsx", text: two, want: `!two.xlsx|from.sheet|"Sheet1" "Notes"`},
		example{text: two, options: input.Options{Sheet: "sheet1"}, want: cleanRows},
		example{text: two, options: input.Options{Sheet: "Other"}, want: `!no sheet "Other"`},
		example{text: values, want: `at DATETIME, clock TIME, zip STRING, ok BOOL, text STRING, n NUMERIC | ` +
			`"2024-01-31T13:04:05","18:00:00","01220",true,"a,\"b\"\n<c> & \\","1.234" | ` +
			`null,null,null,false,null,null`},
		example{text: bareWorkbook(`<c><f>3*19.99</f><v>59.970000000000006</v></c>`), want: `v NUMERIC | "59.97"`},
		example{text: bareWorkbook(`<c><v>19.989999999999998</v></c>`), want: `v NUMERIC | "19.99"`},
		example{
			text: bareWorkbook(
				`<c t="inlineStr"><is><r><t>a_x000D_</t></r><r><t><![CDATA[<&>]]></t></r><rPh><t>x</t></rPh></is></c>`,
			),
			want: `v STRING | "a\r<&>"`,
		},
		example{
			text:  bareWorkbook(`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`),
			table: "v INT64",
			want:  "v INT64 | bad 2 v",
		},
		example{text: bareWorkbook(`<c><f>1+1</f><v></v></c>`), want: "!line 2|no saved result"},
		example{text: bareWorkbook(`<c t="s"><v>5</v></c>`), want: "!corrupt"},
	)
}
