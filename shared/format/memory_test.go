//go:build linux && !race

package format_test

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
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
	"github.com/klauspost/compress/zstd"

	"github.com/bqsluice/sluice/shared/data/rows"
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

func repeated(value string, count int) arrow.Array {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(slices.Repeat([]string{value}, count), nil)
	return builder.NewArray()
}

func distinctTexts(count int) arrow.Array {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	for i := range count {
		builder.Append(fmt.Sprintf("%01000d", i))
	}
	return builder.NewArray()
}

// oneList is a row that has one value so many times.
func oneList(dataType arrow.DataType, value string, count int) arrow.Array {
	one, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader("["+value+"]"))
	return rows.NewList([]int32{0, int32(count)}, rows.Take(must(one, err), make([]int32, count)), nil)
}

// onePageEach is Parquet with a page for each column, as DuckDB writes it.
func onePageEach(columns int, values arrow.Array, codec compress.Compression, more ...parquet.WriterProperty) string {
	var fields []arrow.Field
	for i := range columns {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: values.DataType(), Nullable: true})
	}
	usual := []parquet.WriterProperty{
		parquet.WithCompression(codec),
		parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryPageSizeLimit(1 << 30),
		parquet.WithDataPageSize(1 << 30),
		parquet.WithStats(false),
	}
	var file bytes.Buffer
	properties := parquet.NewWriterProperties(append(usual, more...)...)
	layout := arrow.NewSchema(fields, nil)
	writer := must(pqarrow.NewFileWriter(layout, &file, properties, pqarrow.DefaultWriterProps()))
	arrays := slices.Repeat([]arrow.Array{values}, columns)
	must(0, writer.Write(array.NewRecordBatch(layout, arrays, int64(values.Len()))))
	must(0, writer.Close())
	return file.String()
}

// oneAvroRow is a file whose record has these fields, and whose only block is this row.
func oneAvroRow(fields, codec, row string) string {
	const sync = "0123456789abcdef"
	sized := func(text string) string { return avroLong(len(text)) + text }
	record := `{"type":"record","name":"r","fields":[` + fields + `]}`
	metadata := avroLong(2) + sized("avro.schema") + sized(record) + sized("avro.codec") + sized(codec) + avroLong(0)
	return "Obj\x01" + metadata + sync + avroLong(1) + sized(row) + sync
}

func avroLong(n int) string { return string(binary.AppendVarint(nil, int64(n))) }

// enumArrays is Avro with ten arrays, each of which has one symbol so many times.
func enumArrays(symbol string, count int) string {
	items := `{"type":"enum","name":"e%d","symbols":["` + symbol + `"]}`
	fields := numberedList(`{"name":"c%d","type":{"type":"array","items":`+items+`}}`, 10)
	values := avroLong(count) + strings.Repeat(avroLong(0), count) + avroLong(0)
	return oneAvroRow(fields, "null", strings.Repeat(values, 10))
}

func numberedList(form string, count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = strings.ReplaceAll(form, "%d", strconv.Itoa(i))
	}
	return strings.Join(list, ",")
}

// withWindow is zstd whose header asks for a window of so many bits.
func withWindow(text string, bits byte) string {
	var packed bytes.Buffer
	writer := must(zstd.NewWriter(&packed))
	must(writer.Write([]byte(text)))
	must(0, writer.Flush()) // or a short text would have its size in the place of a window
	must(0, writer.Close())
	packed.Bytes()[5] = (bits - 10) << 3
	return packed.String()
}

// commentedTar has a long comment in the header of each file.
func commentedTar(files int) string {
	var packed bytes.Buffer
	packer := must(zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	archive := tar.NewWriter(packer)
	comment := map[string]string{"comment": strings.Repeat("x", 900_000)}
	for i := range files {
		must(0, archive.WriteHeader(&tar.Header{Name: fmt.Sprintf("%0200d.md", i), PAXRecords: comment}))
	}
	must(0, errors.Join(archive.Close(), packer.Close()))
	return packed.String()
}

func wideMembers(files int) string {
	var members []string
	content := numberedList("c%d", 9000) + "\n" + numberedList("%d", 9000) + "\n"
	for i := range files {
		members = append(members, fmt.Sprint(i, ".csv"), content)
	}
	return zipped(members...)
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
		{"attributes.xml", func() string { return "<a><r" + repeat(` a=""`, 8e5) + "/></a>" }, "twice"},
		{"names.xml", func() string { return "<a><r" + namedAttributes(3e5) + "/></a>" }, "200000"},
		{"packed.parquet.gz", func() string { return gzipped("PAR1" + repeat("\x00", 70e6)) }, "64 MiB"},
		{"long.csv.zst", func() string { return withWindow(repeat("1,x\n", 9), 27) }, "window"},
		{"comments.tar.zst", func() string { return commentedTar(300) }, "no data file"},
		{"wide.zip", func() string { return wideMembers(80) }, "columns between them"},
	}
}

func hungryTypedFiles() []hungry {
	repeat := strings.Repeat
	text := repeat("ab", 500)
	snappy, zstandard := compress.Codecs.Snappy, compress.Codecs.Zstd
	const field = `{"name":"c%d","type":"string"}`
	return []hungry{
		{"page.parquet", func() string { return onePageEach(1, repeated(text, 150_000), snappy) }, "rows: 150000"},
		{"pages.parquet", func() string { return onePageEach(150, repeated(text, 1000), snappy) }, "rows: 1000"},
		{"lz4.parquet", func() string {
			return onePageEach(15, repeated(text, 10_000), compress.Codecs.Lz4Raw)
		}, "128 MiB"},
		{"v2.parquet", func() string {
			return onePageEach(1, repeated(text, 110_000), zstandard, parquet.WithDataPageVersion(parquet.DataPageV2))
		}, "rows: 110000"},
		{"dictionary.parquet", func() string {
			return onePageEach(1, distinctTexts(55_000), zstandard, parquet.WithDictionaryDefault(true))
		}, "rows: 55000"},
		{"decimals.parquet", func() string {
			decimals := oneList(&arrow.Decimal128Type{Precision: 38, Scale: 20}, `"1.5"`, 2e6)
			return onePageEach(2, decimals, snappy, parquet.WithDictionaryDefault(true))
		}, "128 MiB"},
		{"lists.parquet", func() string {
			texts := oneList(arrow.BinaryTypes.String, `"fifteen letters"`, 3e6)
			return onePageEach(2, texts, snappy, parquet.WithDictionaryDefault(true))
		}, "128 MiB"},
		{"decimals.avro", func() string {
			const decimals = `{"type":"array","items":{"type":"bytes","logicalType":"decimal","precision":76}}`
			values := avroLong(1e6) + repeat("\x02\x01", 1e6) + avroLong(0)
			return oneAvroRow(numberedList(`{"name":"c%d","type":`+decimals+`}`, 4), "null", repeat(values, 4))
		}, "128 MiB"},
		{"window.avro", func() string { return oneAvroRow(field, "zstandard", withWindow("\x02x", 27)) }, "rows: 1"},
		{"wide.avro", func() string { return oneAvroRow(numberedList(field, 60_000), "null", "") }, "128 MiB"},
		{"schema.avro", func() string {
			return oneAvroRow(`{"name":"a","type":"null","more":[`+repeat("0,", 8e6)+`0]}`, "null", "")
		}, "4 MiB"},
		{"symbols.avro", func() string { return enumArrays(text, 50_000) }, "a few rows"},
	}
}

// TestEveryReaderKeepsToItsAllowance reads each file in a process of its own, whose memory the kernel caps.
func TestEveryReaderKeepsToItsAllowance(t *testing.T) {
	if path := os.Getenv(cappedFile); path != "" {
		readCapped(t, path)
		return
	}
	for _, file := range slices.Concat(hungryFiles(), hungryTypedFiles()) {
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

func namedAttributes(count int) string {
	var text []byte
	for i := range count {
		text = fmt.Appendf(text, ` a%x=""`, i)
	}
	return string(text)
}
