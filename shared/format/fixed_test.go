package format_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/bqsluice/sluice/shared/format/input"
)

const payments = "from.fields={id: 1-2, name: 3-8, amount: {at: 9-14, scale: 2}}"

func ebcdic(text string) string { return must(charmap.CodePage037.NewEncoder().String(text)) }

func TestFixed(t *testing.T) {
	const (
		text = " 1Zoë   001250\n 2  Bo  00000N\n"
		want = "id,name,amount|1,Zoë,12.5|2,Bo,-0.05"
	)
	with := func(from, to string) string { return strings.ReplaceAll(text, from, to) }
	file := func(text, more, want string) feed { return feed{listed("a.dat", text), payments + more, want} }
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	checkFeeds(
		t,
		file(text, "", want),
		file("\ufeff"+with("\n", "\r\n \r\n")+"\x1a", "", want),
		file(with("\n", "\r"), "", want),
		file(strings.TrimSuffix(with("\n", "filler\n"), "\n"), "", want),
		file(utf16, "", want),
		file(gzipped(text), "", want),
		file("id name amount\n"+text+"end\n", "  from.skip_rows=1  from.skip_footer=1", want),
		file(with("ë", "\xeb"), "  from.encoding=latin1", want),
		file(with("ë", "\xeb"), "", "!line 1|from.encoding"),
		file(ebcdic(text), "  from.encoding=cp037", want),
		file(ebcdic(with("\n", "\u0085")), "  from.encoding=IBM-1047", want),
		file(ebcdic(with("\n", "\r\n")), "  from.encoding=ebcdic", want),
		file(ebcdic(with("\n", "")), "  from.encoding=ibm037", "!record_length"),
		file(ebcdic(with("\n", "\r")+"T2"), `  from.encoding=ibm037  from.record_length=15  from.trailer=T(\d)`, want),
		file(ebcdic(with("\n", ""))[:20], "  from.encoding=ibm037  from.record_length=14", "!line 2|cut off"),
		file(with("ë", "e"), "  from.record_length=14", "!leave out from.record_length"),
		file(ebcdic(" 1")+"\xd0\x4a\x9f"+ebcdic("   000001\n"), "  from.encoding=ibm1141", "id,name,amount|1,üÄ€,0.01"),
		file(" 1a     -  125\n 2b     0125- \n 3c      12.50\n 4d     00012{\n 5e           \n 6f     00000}\n", "",
			"id,name,amount|1,a,-1.25|2,b,-1.25|3,c,12.5|4,d,1.2|5,e,|6,f,0"),
		file(
			text+" 3Cy    0012\n 4Di\n 5Ed    12 450\n 6Fy     1.250\n",
			"",
			want+"|bad a.dat:3|bad a.dat:4|bad a.dat:5|bad a.dat:6",
		),
		file(text+" 4Di\n", "  from.pad_rows=true  from.decimal=,", want+"|4,Di,"),
		file(text+" 4N/A   999999\n", "  from.nulls=[N/A, 999999]", want+"|4,,"),
		feed{listed("a", "01Ann\n02Bo\n0312\n"), "from.fields={id: 1-2, name: 3-8}", "id,name|01,Ann|02,Bo|bad a:3"},
		feed{listed("a.csv", ebcdic("id;name\u00851;Zoë\u0085")), "from.encoding=ibm037", "id,name|1,Zoë"},
	)
}

func randomFixed(r *rand.Rand, end func() string) (text string) {
	for range r.IntN(40) {
		text += fmt.Sprintf("%2d%-6s%s%s", r.IntN(100), pick(r, "Zoë", "", "  Bo", "ÅÄÖüé!"),
			pick(r, "001250", "00125}", "      ", "  12 x"), end())
	}
	return text
}

var paymentFields = []input.Field{
	{Name: "id", From: 1, To: 2}, {Name: "name", From: 3, To: 8}, {Name: "amount", From: 9, To: 14, Scale: new(2)},
}

func TestFixedIsReadAlikeInAnyShards(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 7))
		options := input.Options{Format: "fixed", Fields: paymentFields, SkipRows: 1, Trailer: `T *(\d+)`}
		end := func() string { return pick(r, "\n", "\r\n", "\r", "\n\n") }
		if seed%3 == 0 {
			options.RecordLength, end = 15, func() string { return pick(r, "\r", " ", "\u0085") }
		}
		body := randomFixed(r, end)
		count := len(regexp.MustCompile(`001250|00125}|12 x|\d.{6} {6}`).FindAllString(body, -1))
		text := fmt.Sprintf("%-14s", "header") + end() + body + fmt.Sprintf("T%13d", count) + end()
		if seed%3 < 2 {
			options.Encoding, text = "ibm037", ebcdic(text)
		}
		job := reading{Files: []input.File{input.Bytes("a", []byte(text))}, Options: options}
		if got := checkShards(t, job, 5+r.IntN(60)); got.Read != int64(count) || got.PassedOver != 2 {
			t.Errorf("seed %d: %d of %d rows, and %d lines passed over", seed, got.Read, count, got.PassedOver)
		}
	}
}

func FuzzFixed(f *testing.F) {
	f.Add(" 1Zoë   001250\r\n 2Bo\n", uint8(3), uint8(0))
	f.Add(ebcdic(" 1Zoë   00125}T1"), uint8(5), uint8(7))
	f.Fuzz(func(t *testing.T, text string, size, choice uint8) {
		options := input.Options{Format: "fixed", Fields: paymentFields, PadRows: choice&8 > 0}
		options.Encoding = []string{"", "ibm037"}[choice&1]
		options.RecordLength = []int{0, 14}[choice>>1&1]
		options.Trailer = []string{"", "."}[choice>>2&1]
		job := reading{Files: []input.File{input.Bytes("a", []byte(text))}, Options: options}
		checkShards(t, job, 1+int(size)+len(text)/8)
	})
}
