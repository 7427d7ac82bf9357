package scan

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func padded(text string) []byte { return append([]byte(text), make([]byte, Padding)...)[:len(text)] }

// walk indexes a text a byte at a time, as the dialect is defined.
func walk(text string, d Dialect, inside bool) (bounds, rowEnds []uint32, open bool) {
	bounds = []uint32{^uint32(0)}
	for at, start, closed := 0, true, false; at < len(text); at++ {
		c := text[at]
		quote := d.Quote != 0 && c == d.Quote && (!d.Backslash || (at-len(strings.TrimRight(text[:at], `\`)))%2 == 0)
		switch {
		case inside:
			inside, closed, start = !quote, quote, false
			continue
		case quote && (start || closed):
			inside = true
		case c == '\r', c == '\n':
			if c == '\r' || at == 0 || text[at-1] != '\r' {
				rowEnds = append(rowEnds, uint32(len(bounds)))
			}
			bounds, start = append(bounds, uint32(at)), true
		case strings.HasPrefix(text[at:], d.Delimiter):
			bounds, start = append(bounds, uint32(at)), true
			at += len(d.Delimiter) - 1
		default:
			start = start && c == ' '
		}
		closed = false
	}
	return bounds, rowEnds, inside
}

func checkScanners(t *testing.T, text string, choice uint8) {
	t.Helper()
	dialects := []Dialect{
		{Delimiter: ",", Quote: '"'}, {Delimiter: "\t"}, {Delimiter: ",", Quote: '"', Backslash: true},
		{Delimiter: "¦", Quote: '\''}, {Delimiter: " ", Quote: '"'},
	}
	dialect, inside := dialects[int(choice/2)%len(dialects)], choice%2 == 1
	bounds, rowEnds, open := walk(text, dialect, inside)
	vector, portable := Fields{}, Fields{portable: true}
	for _, f := range []*Fields{&vector, &portable} {
		if f.Scan(padded(text), dialect, inside); !slices.Equal(f.Bounds, bounds) ||
			!slices.Equal(f.RowEnds, rowEnds) || f.Open != open {
			t.Fatalf("%q in %+v, inside %v, portable %v:\n got %v %v\nwant %v %v", text, dialect, inside, f.portable,
				f.Bounds, f.RowEnds, bounds, rowEnds)
		}
	}
	half := len(text) / 2
	if vector.Plain != portable.Plain || CountLines([]byte(text), vector.LoneReturns) != CountLines([]byte(text),
		true) ||
		vector.Lines([]byte(text), half) != CountLines([]byte(text[:half]), vector.LoneReturns) ||
		vector.carry.feeds != portable.carry.feeds {
		t.Fatalf("%q: the flags are wrong", text)
	}
	for _, stops := range []Stops{{}, {portable: true}} {
		stops.Scan(padded(text))
		next := func(at int, below byte, others string) int {
			for at < len(text) && text[at] >= below && bytes.IndexByte([]byte(others), text[at]) < 0 {
				at++
			}
			return at
		}
		for at := range min(len(text), 300) {
			if stops.Strings.Next(at) != next(at, ' ', `"\`) || stops.Tokens.Next(at) != next(at, ' '+1, ",]}") {
				t.Fatalf("%q, portable %v: wrong stop from %d", text, stops.portable, at)
			}
		}
	}
}

func TestScanners_AgreeWithEachOtherAndTheDefinition(t *testing.T) {
	pieces := []string{",", ",", `"`, `""`, "'", "\n", "\r\n", "\r", " ", "\t", `\`, "¦", "¢", "a", "}", "]", "\x00",
		"\xff", strings.Repeat("x", 61)}
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text strings.Builder
		r.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
		for kinds, size := 1+r.IntN(len(pieces)), r.IntN(1<<r.IntN(15)); text.Len() < size; {
			text.WriteString(pieces[r.IntN(kinds)])
		}
		checkScanners(t, text.String(), uint8(r.Uint32()))
	}
}

func FuzzScanners(f *testing.F) {
	f.Add(strings.Repeat("1, \"a,\"\"b\"\r\n2,5\" disk\n", 4), uint8(0))
	f.Fuzz(checkScanners)
}

func TestSet_FindsItsFirstMember(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		members, text := make([]byte, r.IntN(6)), make([]byte, r.IntN(200))
		for _, random := range [][]byte{members, text} {
			for i := range random {
				random[i] = byte(r.Uint32())
			}
		}
		at := r.IntN(len(text) + 1)
		want := at
		for want < len(text) && bytes.IndexByte(members, text[want]) < 0 {
			want++
		}
		if got := NewSet(string(members)).Next(text, at); got != want {
			t.Fatalf("%x in %x from %d: got %d, want %d", members, text, at, got, want)
		}
	}
}
