package columns_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/sink/caller"
)

const (
	maskKey   = "a-long-test-key"
	hashEmail = "columns.mask.email.hash=" + maskKey
)

func hashOf(text string) string {
	mac := hmac.New(sha256.New, []byte(maskKey))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func TestMasksTakeTheTextAsItIsSpelled(t *testing.T) {
	const lastFour = "columns.mask.card.keep_last=4"
	for _, c := range []struct {
		file, text string
		settings   []string
		want       string
	}{
		{"a.csv", "id,email\n1,007\n2,\n3,\"\"\n4,1.50\n", []string{hashEmail + "\n"},
			"id,email\n1," + hashOf("007") + "\n2,\n3," + hashOf("") + "\n4," + hashOf("1.50") + "\n"},
		{"a.csv", "id,Card\n1,4000123412349876\n2,1234\n3,æøåæø\n", []string{lastFour},
			"id,Card\n1,************9876\n2,****\n3,*øåæø\n"},
		{"a.csv", "id,E-mail (work)\n1,a\n", []string{hashEmail, "columns.rename={E-mail (work): email}"},
			"id,email\n1," + hashOf("a") + "\n"},
		{"a.jsonl", `{"who":{"email":12}}`, []string{hashEmail, "columns.select=who.email"},
			"email\n" + hashOf("12") + "\n"},
		{"a.jsonl", `{"email":["a","b"]}`, []string{hashEmail, "columns.unnest=email"},
			"email\n" + hashOf("a") + "\n" + hashOf("b") + "\n"},
	} {
		b := pipetest.New(t)
		b.Put("in/"+c.file, c.text)
		got, _, err := b.CSV(b.Settings(c.settings...))
		b.Must(err)
		b.Same(c.text, got, c.want)
	}
}

// everything runs the files of a bench, and gives all that a run would store or show of them.
func everything(b *pipetest.Bench, p config.Pipeline) (all string, failure error) {
	line := b.Pipe(p, caller.Sink{Store: b.Store, Format: "jsonl"})
	keep := func(value any, err error) bool {
		encoded, _ := json.Marshal(value)
		all += fmt.Sprintln(string(encoded), err)
		failure = err
		return err == nil
	}
	work, err := line.Plan(b.Context(), step.InMemory(p))
	if !keep(work, err) {
		return all, failure
	}
	first, err := line.FirstRound(b.Context(), work)
	if keep(first, err) {
		keep(line.RunShard(b.Context(), work.Assignment(0), first, time.Now))
		keep(line.Settle(b.Context(), work, first))
	}
	for _, name := range b.Names("") {
		if !strings.HasPrefix(name, "in/") {
			all += b.Get("gs://b/" + name)
		}
	}
	return all, failure
}

func TestAValueThatCouldEscapeItsMaskFailsTheRun(t *testing.T) {
	for text, want := range map[string]string{
		"id,mail\n1,ann@SECRET\n":                     "the header has no column email",
		"ann,ann@SECRET\nbo,bo@SECRET\n":              "the header has no column email",
		"email,email\nann@SECRET,bo@SECRET\n":         "email_2 may be a second email",
		`{"email":"ann@SECRET","EMAIL":"bo@SECRET"}`:  "may be a second",
		`{"id":1,"mail":"ann@SECRET"}`:                "the input has no column email",
		`{"id":1,"who":{"email":"ann@SECRET"}}`:       "columns.select",
		"id,email\n1,ann@SECRET\n2,\"bo@SECRET\"x,\n": "line 3",
	} {
		b := pipetest.New(t)
		b.Put("in/a", text)
		all, err := everything(b, b.Settings(hashEmail))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(all, "SECRET") {
			t.Errorf("%s: got %v, want %q\n%s", text, err, want, all)
		}
	}
}

// TestNoBrokenFileShowsAMaskedValue cuts each file at every place, and there puts in or takes out a character.
func TestNoBrokenFileShowsAMaskedValue(t *testing.T) {
	for name, c := range map[string]struct{ text, signs, setting string }{
		"a.csv":   {"id,email\n1,SECRET1\n2,\"SECRET2\"\n3,SECRET3\n", "\",\n\xff", "from.format=csv"},
		"t.csv":   {"id,email\n1,SECRET1\n2,SECRET2\nT2\n", ",", `from.trailer=T(\d+)`},
		"a.jsonl": {`{"id":1,"email":"SECRET1"}` + "\n" + `{"email":"SECRET2","id":2}`, "\"\\:,{[", "from.format=json"},
		"a.json":  {`{"rows":[{"id":1,"email":"SECRET1"},{"email":"SECRET2"}]}`, "\"]}", "from.records=rows"},
		"d.jsonl": {`{"op":"u","source":{"lsn":1},"before":{"email":"SECRET1"},"after":{"id":1,"email":"SECRET2"}}`,
			`":`, "from.envelope=debezium"},
		"a.xml": {`<a><r id="1"><email>SECRET1</email></r><r email="SECRET2"/></a>`, `<&">`, "from.records=r"},
	} {
		var broken []string
		for at := range len(c.text) {
			broken = append(broken, c.text[:at], c.text[at:], c.text[:at]+c.text[at+1:])
			for _, sign := range []byte(c.signs) {
				broken = append(broken, c.text[:at]+string([]byte{sign})+c.text[at:])
			}
		}
		for _, text := range broken {
			b := pipetest.New(t)
			b.Put("in/"+name, text)
			p := b.Settings(hashEmail, c.setting, "errors=reject", "columns.select=id,email", "columns.cast.id=INT64")
			if all, _ := everything(b, p); strings.Contains(all, "SECRET") || strings.Contains(all, maskKey) {
				at := max(strings.Index(all, "SECRET"), 0)
				t.Errorf("%q shows: %s", text, all[max(at-90, 0):min(at+60, len(all))])
			}
		}
	}
}

// BenchmarkMask gives the time for a row. A mask's cost is what it adds to none.
func BenchmarkMask(b *testing.B) {
	const count = 1_000_000
	var text strings.Builder
	text.WriteString("id,email\n")
	for n := range count {
		fmt.Fprintf(&text, "%d,customer.%[1]d@example.org\n", n)
	}
	settings := map[string]string{"none": "errors=stop", "hash": hashEmail, "last": "columns.mask.email.keep_last=4"}
	for name, setting := range settings {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				bench := pipetest.New(b)
				bench.Put("in/a.csv", text.String())
				nobody := caller.Sink{Absent: true, Store: bench.Store, Format: "csv"}
				_, err := bench.Pipe(bench.Settings(setting), nobody).Run(b.Context())
				bench.Must(err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/row")
		})
	}
}
