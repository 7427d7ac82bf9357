package orc

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/format/typed"
	"github.com/bqsluice/sluice/shared/format/typed/typedtest"
)

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".orc")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFilesOfAnotherWriter(t *testing.T) {
	var want []string
	for n := range 300 {
		spiky := n * 7 % 13
		word := fmt.Sprintf(`"w%d"`, n%3)
		inner := `{"list":[` + strings.TrimSuffix(strings.Repeat(fmt.Sprint(n, ","), n%3), ",") + `]}`
		if n%50 == 49 {
			spiky = 1e12
		}
		if n%5 == 0 {
			word = "null"
		}
		if n%4 == 0 {
			inner = "null"
		}
		const row = `{"n":%d,"spiky":%d,"odd":%t,"half":%g,"word":%s,"price":"%g","day":"2024-01-%02d",` +
			`"seen":"1960-01-01T00:00:%02d.25Z","inner":%s}`
		half, price := float64(n)/2, float64(-n)/4
		want = append(want, fmt.Sprintf(row, n, spiky, n%2 == 1, half, word, price, 1+n%28, n%60, inner))
	}
	for _, name := range []string{"v1", "v2"} {
		got, err := typedtest.Read(Format(), typedtest.File(sample(t, name)), 1, infer.Target{})
		if err != nil || got.Slices != 2 {
			t.Fatalf("%s: got %d slices, %v", name, got.Slices, err)
		}
		rowstest.Same(t, got.Lines, want)

		got, err = typedtest.Read(Format(), typedtest.File(sample(t, name)), 0, typedtest.Only("half"))
		if err != nil || !strings.HasPrefix(got.Values(), "0 0.5 1 ") {
			t.Errorf("%s, one column: got %.30s, %v", name, got.Values(), err)
		}
	}
}

// The cases are the examples of the ORC specification.
func TestRuns(t *testing.T) {
	for _, c := range []struct {
		kind   runKind
		stored string
		want   []int64
	}{
		{octets, "\x61\x00\xfe\x44\x45", append(make([]int64, 100), 0x44, 0x45)},
		{integersV1, "\x00\xff\x64\xfb\x02\x03\x06\x07\x0b", []int64{100, 99, 98, 2, 3, 6, 7, 11}},
		{integersV2, "\x0a\x27\x10", []int64{10000, 10000, 10000, 10000, 10000}},
		{integersV2, "\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef", []int64{23713, 43806, 57005, 48879}},
		{
			integersV2,
			"\x8e\x09\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\xfc\xe8",
			[]int64{2030, 2000, 2020, 1000000, 2040, 2050, 2060, 2070, 2080, 2090},
		},
		{integersV2, "\xc6\x09\x02\x02\x22\x42\x42\x46", []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
	} {
		r := runs{stream: stream{data: []byte(c.stored)}, kind: c.kind}
		if got := r.read(nil, len(c.want)); !slices.Equal(got, c.want) {
			t.Errorf("%x: got %v, want %v", c.stored, got, c.want)
		}
	}
}

func TestBooleansComeFirstHighestInAnyPieces(t *testing.T) {
	r := runs{stream: stream{data: []byte("\xff\x80\x00\xc1")}, kind: octets}
	var got rows.Bits
	for _, count := range []int{3, 14, 15} {
		r.readBits(&got, count)
	}
	if want := "\x01\x83\x83\x83"; string(got.Bytes) != want {
		t.Errorf("got %x, want %x", got.Bytes, want)
	}
}

// proto encodes a message from field numbers and their values, which are ints or strings.
func proto(fields ...any) string {
	var data []byte
	for pair := range slices.Chunk(fields, 2) {
		number := protowire.Number(pair[0].(int))
		if text, ok := pair[1].(string); ok {
			data = protowire.AppendString(protowire.AppendTag(data, number, protowire.BytesType), text)
		} else {
			data = protowire.AppendVarint(
				protowire.AppendTag(data, number, protowire.VarintType),
				uint64(pair[1].(int)),
			)
		}
	}
	return string(data)
}

type stored struct {
	column, kind int
	data         string
}

// file has one stripe, uncompressed and in the first encodings.
func file(count int, zone string, types []string, streams ...stored) []byte {
	data, stripeFooter, footer := "", proto(3, zone), ""
	for _, s := range streams {
		data, stripeFooter = data+s.data, stripeFooter+proto(1, proto(1, s.kind, 2, s.column, 3, len(s.data)))
	}
	for _, t := range types {
		stripeFooter, footer = stripeFooter+proto(2, ""), footer+proto(4, t)
	}
	footer += proto(3, proto(1, 3, 3, len(data), 4, len(stripeFooter), 5, count))
	script := proto(1, len(footer), 8000, "ORC")
	return append([]byte("ORC"+data+stripeFooter+footer+script), byte(len(script)))
}

const presentStream, dataStream, lengthStream, secondaryStream = 0, 1, 2, 5

func unionFile() []byte {
	return file(
		3,
		"",
		[]string{proto(1, int(unionKind), 2, 1, 2, 2), proto(1, int(intKind)), proto(1, int(stringKind))},
		stored{0, presentStream, "\xff\xa0"},
		stored{0, dataStream, "\xfe\x01\x00"},
		stored{1, dataStream, "\xff\x0e"},
		stored{2, dataStream, "hi"},
		stored{2, lengthStream, "\xff\x02"},
	)
}

func TestAUnionIsAStructOfItsMembers(t *testing.T) {
	got := typedtest.MustRead(t, Format(), unionFile()).Values()
	if got != `{"field_0":null,"field_1":"hi"} null {"field_0":7,"field_1":null}` {
		t.Errorf("got %s", got)
	}
}

func TestDecimalsOfNoDeclaredScaleKeepEveryDigit(t *testing.T) {
	got := typedtest.MustRead(
		t,
		Format(),
		file(
			2,
			"",
			[]string{proto(1, int(decimalKind))},
			stored{0, dataStream, "\xf5\x01\x02"},
			stored{0, secondaryStream, "\xfe\x02\x28"},
		),
	)
	if got.Values() != `"-12.3" "0.00000000000000000001"` {
		t.Errorf("got %s", got.Values())
	}
}

func TestTimestampsShowTheWritersClock(t *testing.T) {
	for _, c := range []struct {
		kind       kind
		zone, want string
	}{
		{timestampKind, "America/Los_Angeles", "2015-07-20T01:00:00.001Z"}, // an hour of the 200 days was skipped
		{timestampKind, "GMT+08:00", "2015-07-20T00:00:00.001Z"},
		{timestampKind, "", "2015-07-20T00:00:00.001Z"},
		{instantKind, "America/Los_Angeles", "2015-07-20T00:00:00.001Z"},
	} {
		seconds := string(protowire.AppendVarint([]byte{0xff}, 2*200*daySeconds))
		data := file(
			1,
			c.zone,
			[]string{proto(1, int(c.kind))},
			stored{0, dataStream, seconds},
			stored{0, secondaryStream, "\xff\x0d"},
		)
		if got := typedtest.MustRead(t, Format(), data).Values(); got != `"`+c.want+`"` {
			t.Errorf("%s: got %s, want %s", c.zone, got, c.want)
		}
	}
}

func TestJulianDatesKeepTheirSpelling(t *testing.T) {
	for day, want := range map[int64]string{
		-141427: "1582-10-15",
		-141428: "1582-10-04",
		-719164: "0001-01-01",
		-171595: "1500-03-01",
		-354280: "1000-01-01",
	} {
		if got := time.Unix(typed.FromJulian(day)*daySeconds, 0).UTC().Format(time.DateOnly); got != want {
			t.Errorf("day %d: got %s, want %s", day, got, want)
		}
	}
}

func TestDamagedFiles(t *testing.T) { typedtest.Damage(t, Format(), sample(t, "v1")) }

func FuzzRead(f *testing.F) {
	f.Add(sample(f, "v1"))
	f.Add(sample(f, "v2"))
	f.Add(unionFile())
	f.Add(file(
		1,
		"",
		[]string{proto(1, int(listKind), 2, 1), proto(1, int(decimalKind))},
		stored{0, lengthStream, "\xff\x01"},
		stored{1, dataStream, "\x02"},
		stored{1, secondaryStream, "\xff\x02"},
	))
	f.Fuzz(func(t *testing.T, data []byte) { typedtest.Bear(t, Format(), data) })
}

func BenchmarkRead(b *testing.B) { typedtest.Benchmark(b, Format(), sample(b, "v2")) }
