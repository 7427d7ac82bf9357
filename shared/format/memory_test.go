//go:build linux && !race

package format_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/bqsluice/sluice/shared/format/input"
)

const cappedFile = "SLUICE_TEST_CAPPED_FILE"

// hungry is a file that could take much memory, and its rows or a part of its refusal.
type hungry struct {
	name    string
	content func() string
	want    string
}

func bookWith(name, content, cells string) string {
	links := `<Relationship Id="a" Type="x/worksheet" Target="s.xml"/>` +
		`<Relationship Id="b" Type="x/` + name + `" Target="p.xml"/>`
	return zipped(
		"xl/workbook.xml", `<workbook xmlns:r="r"><sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", "<Relationships>"+links+"</Relationships>",
		"xl/p.xml", content,
		"xl/s.xml", `<worksheet><sheetData><row><c t="inlineStr"><is><t>v</t></is></c></row><row>`+cells+
			"</row></sheetData></worksheet>",
	)
}

func sharedTexts(count int) string {
	return "<sst>" + strings.Repeat("<si><t>"+strings.Repeat("x", 30_000)+"</t></si>", count) + "</sst>"
}

// onePageEach is Parquet with a page for each column, as DuckDB writes it.
func onePageEach(columns, count int, value string, codec compress.Compression) string {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(slices.Repeat([]string{value}, count), nil)
	arrays := slices.Repeat([]arrow.Array{builder.NewArray()}, columns)
	var fields []arrow.Field
	for i := range columns {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: arrow.BinaryTypes.String, Nullable: true})
	}
	var file bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(codec), parquet.WithDictionaryDefault(false),
		parquet.WithDataPageSize(1<<30), parquet.WithStats(false))
	layout := arrow.NewSchema(fields, nil)
	writer := must(pqarrow.NewFileWriter(layout, &file, properties, pqarrow.DefaultWriterProps()))
	must(0, writer.Write(array.NewRecordBatch(layout, arrays, int64(count))))
	must(0, writer.Close())
	return file.String()
}

func hungryFiles() []hungry {
	repeat := strings.Repeat
	const shared = `<c t="s"><v>2</v></c>`
	return []hungry{
		{"texts.xlsx", func() string { return bookWith("sharedStrings", sharedTexts(3000), shared) }, "rows: 1"},
		{"more texts.xlsx", func() string { return bookWith("sharedStrings", sharedTexts(4200), shared) }, "96 MiB"},
		{
			"one text.xlsx",
			func() string { return bookWith("sharedStrings", sharedTexts(3), repeat(shared, 9000)) },
			"4 MiB",
		},
		{"styles.xlsx", func() string {
			return bookWith("styles", "<s><cellXfs>"+repeat("<xf/>", 6e6)+"</cellXfs></s>", "")
		}, "more styles"},
		{"deep.xlsx", func() string { return bookWith("styles", repeat("<s>", 9e6), "") }, "more styles"},
		{"value.csv", func() string { return "a,b\n1," + repeat("x", 49e6) + "\n" }, "rows: 1"},
		{"value.jsonl", func() string { return `{"a":"` + repeat("x", 49e6) + `"}` }, "rows: 1"},
		{"values.jsonl", func() string { return `{"a":[` + repeat("0.5,", 1.9e6) + `1]}` }, "rows: 1"},
		{"more values.jsonl", func() string { return `{"a":[` + repeat("1,", 20e6) + `1]}` }, "values"},
		{"value.xml", func() string { return "<a><r><b>" + repeat("x", 40e6) + "</b></r></a>" }, "4 MiB"},
		{"attributes.xml", func() string { return "<a><r" + repeat(` a=""`, 8e5) + "/></a>" }, "200000"},
		{"packed.parquet.gz", func() string { return gzipped("PAR1" + repeat("\x00", 70e6)) }, "64 MiB"},
		{
			"page.parquet",
			func() string { return onePageEach(1, 150_000, repeat("ab", 500), compress.Codecs.Snappy) },
			"rows: 150000",
		},
		{
			"pages.parquet",
			func() string { return onePageEach(150, 1000, repeat("ab", 500), compress.Codecs.Snappy) },
			"rows: 1000",
		},
		{
			"lz4.parquet",
			func() string { return onePageEach(15, 10_000, repeat("ab", 500), compress.Codecs.Lz4Raw) },
			"128 MiB",
		},
	}
}

// TestEveryReaderKeepsToItsAllowance reads each file in a process of its own, whose memory the kernel caps.
func TestEveryReaderKeepsToItsAllowance(t *testing.T) {
	if path := os.Getenv(cappedFile); path != "" {
		readCapped(t, path)
		return
	}
	for _, file := range hungryFiles() {
		path := filepath.Join(t.TempDir(), file.name)
		must(0, os.WriteFile(path, []byte(file.content()), 0o600))
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), cappedFile+"="+path, "GOMEMLIMIT=128MiB", "GOMAXPROCS=2")
		printed, err := child.CombinedOutput()
		if err != nil || !strings.Contains(string(printed), file.want) {
			t.Errorf("%s: %v: %.400s", file.name, err, printed)
		}
		t.Logf("%s: %.200s", file.name, printed)
	}
}

func readCapped(t *testing.T, path string) {
	// The cap is on what was ever mapped, so it leaves room for the holes between large buffers.
	capped := uint64(statusBytes("VmData") + 2*input.LeastAllowance)
	must(0, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: capped, Max: capped}))
	before := statusBytes("VmRSS")
	got, err := reading{Files: []input.File{must(input.Local(path))}, Quiet: true}.run(t.Context())
	taken := statusBytes("VmHWM") - before
	fmt.Printf("%d MiB, rows: %d, %v\n", taken>>20, got.Rows, err)
	// A buffer that has just been outgrown is still resident, until the collector returns it.
	if taken > input.LeastAllowance*3/2 {
		t.Fail()
	}
}

func statusBytes(name string) int {
	found := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(must(os.ReadFile("/proc/self/status")))
	return must(strconv.Atoi(string(found[1]))) << 10
}
