package format_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bqsluice/sluice/shared/format/input"
)

// tarred takes each member's name, and then its contents.
func tarred(members ...string) string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for i := 0; i < len(members); i += 2 {

		if target, isLink := strings.CutPrefix(members[i+1], "-> "); isLink {
			must(0, w.WriteHeader(&tar.Header{Name: members[i], Typeflag: tar.TypeLink, Linkname: target}))
			continue
		}
		must(0, w.WriteHeader(&tar.Header{Name: members[i], Size: int64(len(members[i+1]))}))
		must(io.WriteString(w, members[i+1]))
	}
	must(0, w.Close())
	return packed.String()
}

func TestMembers(t *testing.T) {
	files := listed("./in/", "", "./in/a10.csv", "id\n10\n", "./in/._a2.csv", "\x00", "./in/a2.CSV", "id\n2\n2,2\n",
		"./old/"+strings.Repeat("long", 40)+".json.gz", gzipped(`{"id":7}`), "README", "Hello")
	packings := map[string]func(...string) string{
		"a.zip": zipped,
		"a.tar": tarred,
		"a.tgz": func(files ...string) string { return gzipped(tarred(files...)) },
	}
	for name, pack := range packings {
		bad := "|bad " + name + "/in/a2.CSV:3"
		if name == "a.zip" {
			bad = "|bad a.zip/./in/a2.CSV:3"
		}
		checkFeeds(t,
			feed{listed(name, pack(files...)), "", "id|2|10|7" + bad},
			feed{listed(name, pack(files...)), "from.members=*.csv", "id|2|10" + bad},
			feed{listed(name, pack(files...)), "from.members=old/*", "id|7"},
			feed{listed(name, pack(files...)), "from.members=new/**", "!from.members|in/a10.csv"},
			feed{listed(name, pack("a.csv", "id\n1\n", "a.ctl", "id\n1\n")), "", "!a.ctl|from.members|from.control"},
			feed{listed(name, pack("a.csv", "id\n1\n", "b.txt", "rows\n1\n")), "", "!shares no column|from.members"},
			feed{listed(name, pack("a.parquet", converted(t, "id\n1\n", "a.parquet"), "b.csv", "")), "", "id|1"},
			feed{listed(name, pack("a.csv", "id\n1\n", "a.csv", "id\n1\n2\n")), "", "!a.csv twice"},
			feed{listed(name, pack("a.tar", tarred("a.csv", "id\n1\n"))), "", "!inside an archive"},
		)
	}
}

func TestABrokenTarIsRefused(t *testing.T) {
	whole := tarred("a.csv", "id\n1\n", "b.csv", noise(2000))
	packed := gzipped(whole)
	checkFeeds(t,
		feed{listed("a.tar", whole[:1024]), "", "!cut off"},
		feed{listed("a.tar", whole[:1100]), "", "!cut off"},
		feed{listed("a.tar", whole[:9000]), "", "!cut off"},
		feed{listed("a.tgz", packed[:len(packed)-6]), "", "!cut off"},
		feed{listed("a.tgz", packed[:len(packed)-8]+"\x00\x00\x00\x00"+packed[len(packed)-4:]), "", "!corrupt"},
		feed{listed("a.tar", tarred("a.csv", "id\n1\n", "b.csv", "-> a.csv")), "", "!a.tar/b.csv|link"},
	)
}

func TestACompressedTarIsNotUnpackedForEachMember(t *testing.T) {
	var members []string
	for i := range 40 {
		members = append(members, fmt.Sprint(i, ".csv"), "n\n"+strings.Repeat(strings.Repeat("x", 999)+"\n", 600))
	}
	file, requests := dropping("a.tgz", []byte(gzipped(tarred(members...))+gzipped(noise(40_000))), 0, nil)
	got := must(reading{Files: []input.File{file}, Quiet: true}.run(t.Context()))
	if got.Rows != 40*600 || *requests > 5 {
		t.Errorf("%d rows, in %d requests", got.Rows, *requests)
	}
}

func TestSeveralSheets(t *testing.T) {
	book := workbook(func(book *excelize.File) {
		for i, name := range []string{"Jan 24", "Feb 24", "Mar 24", "Notes"} {
			must(book.NewSheet(name))
			setRows(book, name, "A1", []any{"id"}, []any{i + 1})
		}
		setRows(book, "Feb 24", "A3", []any{"x"})
		must(0, book.SetSheetVisible("Mar 24", false))
	})
	const more = "  columns.add.month.meta=sheet  columns.cast.id=INT64"
	checkFeeds(t,
		feed{listed("a.xlsx", book), "from.sheet=* 24" + more, "id,month|1,Jan 24|2,Feb 24|bad a.xlsx/Feb 24:3"},
		feed{listed("a.xlsx", book), "from.sheet=mar*" + more, "id,month|3,Mar 24"},
		feed{listed("a.xlsx", book), "from.sheet=Apr*", "!no sheet"},
		feed{listed("a.zip", zipped("a.xlsx", book, "b.csv", "id\n5\n")), "from.sheet=*" + more,
			"id,month|1,Jan 24|2,Feb 24|4,Notes|5,|bad a.zip/a.xlsx/Feb 24:3"},
	)
}
