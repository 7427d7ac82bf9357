package format_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
)

func TestXML(t *testing.T) {
	const orders = `<orders><order id="1"><who>Zoë &amp; Co</who><total>2.50</total></order>` + "\n" +
		`<order id="2"><who><![CDATA[<Bo>]]></who><total/></order></orders>`
	const want = `id INT64, who STRING, total NUMERIC | 1,"Zoë & Co","2.5" | 2,"<Bo>",null`
	with := strings.NewReplacer
	declared := func(encoding string) string { return `<?xml version="1.0" encoding="` + encoding + `"?>` + "\r\n" }
	utf16 := must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(declared("UTF-16") + orders))
	for name, text := range map[string]string{
		"plain":  orders,
		"marked": "\ufeff" + declared("utf-8") + "<!DOCTYPE orders SYSTEM 'o.dtd'><!-- today -->" + orders + "\n",
		"latin":  declared("ISO-8859-1") + with("ë", "\xeb").Replace(orders),
		"utf-16": utf16,
		"not 16": declared("utf-16") + orders,
		"indented": with("><o", ">\r\n <o", "><w", ">\r\n  <w",
			"2.50", "\n 2.50\n", "<total/>", "<total>\n</total>").Replace(orders),
		"prefixed": with("<![", "<![", "<Bo", "<Bo", "</", "</o:", "<", "<o:",
			" id", ` xmlns:o="urn:o" id`).Replace(orders),
		"nil":      with("<total/>", `<total xsi:nil="true"/>`, "ë", "&#xEB;", "Co<", "C<!-- -->o<").Replace(orders),
		"a.xml.gz": gzipped(orders),
	} {
		check(t,
			example{name: name, text: text, want: want},
			example{name: name, text: text, options: input.Options{Records: "order"}, want: want},
			example{name: name, text: text, options: input.Options{Records: "orders/order"}, want: want},
		)
	}
}

func TestXMLShapes(t *testing.T) {
	rows := func(table, want string, each ...string) example {
		text := "<all><r>" + strings.Join(each, "</r>\n<r>") + "</r></all>"
		return example{name: "a.xml", text: text, options: input.Options{Records: "r"}, table: table, want: want}
	}
	check(
		t,
		rows("", `t ARRAY<INT64> | [1] | [2,3] | [] | []`, "<t>1</t>", "<t>2</t><t>3</t>", "", "<t/>"),
		rows("", `t ARRAY<STRING> | ["1",""]`, "<t>1</t><t/>"),
		rows("", `p STRUCT<in STRING, value NUMERIC> | {"in":null,"value":"1"} | {"in":"EUR","value":"2.5"} | null`,
			"<p>1</p>", `<p in="EUR">2.5</p>`, "<p> </p>"),
		rows(
			"",
			`l ARRAY<STRUCT<n INT64, value STRING>> | [{"n":1,"value":null}] | `+
				`[{"n":null,"value":"x"},{"n":null,"value":null}]`,
			"<l><n>1</n></l>",
			"<l>x</l><l/>",
		),
		rows("", `p STRUCT<b STRING, value STRING> | {"b":"b","value":"a <b>b</b> c"}`, "<p>a <b>b</b> c</p>"),
		rows("", `link STRING, atom_link STRING, zip STRING | "a","b","0150"`,
			"<link>a</link><atom:link>b</atom:link><zip>0150</zip>"),
		rows("", `k STRUCT<id INT64, id_2 INT64> | {"id":1,"id_2":2}`, `<k id="1"><id>2</id></k>`),
		rows(
			"t ARRAY<DATE>, p STRUCT<value INT64>",
			`t ARRAY<DATE>, p STRUCT<value INT64> | ["2024-01-31"],{"value":1}`,
			"<t>2024-01-31</t><p>1</p>",
		),
		rows("t STRING", `t STRING | "a" | bad 2 t | bad 3 t`, "<t>a</t>", "<t>b</t><t>c</t>", "<t><u>d</u></t>"),
		rows("t JSON", `t JSON | "a" | [{":u":"1"},"c"]`, "<t>a</t>", `<t u="1"/><t>c</t>`),
	)
}

func TestXMLShapesHoldAcrossFilesAndPastTheSample(t *testing.T) {
	const count = 20_000
	early := strings.Repeat("<r><t>a</t><p>1</p></r>\r\n", count)
	late := `<r><t>b</t><t>c</t><p in="EUR">x</p></r>` + "\n<r><t>d</t>\n<p>2</p></r>"
	for _, texts := range [][]string{{early + late}, {early, late}} {
		job := reading{Options: input.Options{Records: "r"}}
		for i, text := range texts {
			job.Files = append(job.Files, input.Bytes(fmt.Sprint(i), []byte("<all>"+text+"</all>")))
		}
		got := must(job.run(t.Context()))
		if got.Rows != count+2 || got.Lines[0] != `{"t":["a"],"p":{"in":null,"value":"1"}}` {
			t.Errorf("%d rows, from %s", got.Rows, got.Lines[0])
		}
	}
	job := jobOf("<all>"+early+late+"</all>", input.Options{})
	job.Want, job.Policy = targetFor(t, "p INT64", nil), config.PolicyReject
	if bad := must(
		job.run(t.Context()),
	).Bad; len(bad) != 1 || bad[0].Line != count+1 ||
		!strings.HasPrefix(late, bad[0].Raw) {
		t.Errorf("the bad rows are %v", bad)
	}
}

func TestXMLThatIsRefused(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	must(0, os.WriteFile(secret, []byte("hidden"), 0o600))
	document := func(records, text, want string) example {
		return example{name: "a.xml", text: text, options: input.Options{Records: records}, want: want}
	}
	check(t,
		document("r", `<!DOCTYPE a [<!ENTITY x SYSTEM "file://`+secret+`">]><a><r>&x;</r></a>`, "!&x;|five entities"),
		document("r", `<!DOCTYPE a [<!ENTITY x "y">]><a><r>&x;</r></a>`, "!&x;"),
		document("r", "<a>\n<r>A & B</r></a>", "!line 2|&amp;"),
		document("r", "<a><r><b>1</b></r>\n<r><b>2", "!line 2|cut off"),
		document("r", "<a><r><b>1</b></r>", "!cut off"),
		document("r", "<a>\n\n<r><b>1</c></r></a>", "!line 3|</c>"),
		document("r", "<a>\n<r><b>\xeb</b></r></a>", "!line 2|from.encoding"),
		document("r", "<a><r/></a>done", "!outside its root"),
		document("r", "<error>try later</error>", "!no element r|error"),
		document("r", "<a><page>1</page><rs/></a>", "!no element r|parent"),
		document("rs.r", "<a><page>1</page><rs/></a>", ""),
		document("r", "<a>\n</a>", ""),
		document("r", strings.Repeat("<a>", 300), "!250 levels"),
		document("r", "<r>"+strings.Repeat("<a/>", 200_001), "!200000 elements"),
		document("", "<a><page>1</page><r/></a>", "!<page> and <r>|from.records"),
		document("", "<a><rs><r><b>1</b></r><r><b>2</b></r></rs></a>", "!<rs>|<r>|from.records"),
		document("", "<error><why>down</why></error>", "!<why>|from.records"),
		document("", "<!DOCTYPE html><html><p>1</p><p>2</p></html>", "!HTML"),
	)
}

// FuzzXML holds the reader to the standard library's idea of a whole document, and counts its rows.
func FuzzXML(f *testing.F) {
	f.Add(`<r a="1"><b>2</b><b c="x"/>t</r><s><r><b><d>1</d></b><e>&#9;</e></r></s><r/>`)
	f.Fuzz(func(t *testing.T, inside string) {
		text := "<all><r/>" + inside + "</all>"
		got, err := jobOf(text, input.Options{Format: "xml", Records: "all/r"}).run(t.Context())
		if err != nil && (!failure.Final(err) || strings.Contains(err.Error(), "internal")) {
			t.Fatal(err)
		}
		var all struct {
			Rows []struct{} `xml:"r"`
		}
		broken := xml.Unmarshal([]byte(text), &all)
		isOdd := strings.Contains(inside, "all") || strings.Contains(inside, "<?") || !utf8.ValidString(inside)
		isDoubt := err != nil && strings.Contains(err.Error(), "; set from.d")
		if !isOdd && !isDoubt && len(text) < 700 &&
			((err == nil) != (broken == nil) || err == nil && int(got.Rows) != len(all.Rows)) {
			t.Fatalf("%d rows, %v; the library has %d, %v", got.Rows, err, len(all.Rows), broken)
		}
	})
}

func TestXMLAttributesThatAreNoColumns(t *testing.T) {
	const spaced = `<r><o><a xml:space="preserve"> x </a></o></r>`
	check(t, example{name: "spaces", text: spaced, options: input.Options{Records: "o"}, want: `a STRING | " x "`})
	checkFeeds(t, feed{listed("a.xml", `<r><o a="1" a="2"/></r>`), "from.records=o", "!line 1|attribute a twice"})
}
