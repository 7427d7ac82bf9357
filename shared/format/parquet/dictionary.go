package parquet

import (
	"github.com/bqsluice/sluice/shared/data/rows"
	"math"
)

// dictionarySample is the most values that decide a chunk's encoding.
const dictionarySample = 4096

// dictionaryLimits bound the dictionary of each column, so that it pays for itself within a row group
// and all of them together stay small.
type dictionaryLimits struct {
	span, entries, bytes int
}

func limitsFor(groupSize, columns int) dictionaryLimits {
	span := min(groupSize/columns/12, 1<<16)
	return dictionaryLimits{span: span, entries: min(span, 1<<20/columns), bytes: min(2<<20, 32<<20/columns)}
}

// sample is how many values tell whether a column's distinct ones are within the limits. At the limit, over a hundred
// pairs of them are alike.
func (l dictionaryLimits) sample() int {
	return min(16*int(math.Sqrt(float64(l.span))+1), dictionarySample)
}

type dictionaryKind int

const (
	undecided dictionaryKind = iota
	hashed
	// ranged holds every number from a base up, so that a value's code is a subtraction.
	ranged
	// closed takes no more values: the rest of the chunk is plain.
	closed
)

// dictionary encodes one column chunk for as long as that pays.
type dictionary struct {
	kind  dictionaryKind
	known valueSet
	base  int64
	span  int
}

func (d *dictionary) len() int { return d.span + len(d.known.keys) }

func (d *dictionary) reset() {
	d.kind, d.span = undecided, 0
	d.known.reset()
}

// words are those of the dictionary page, unless it is of texts. They take dst's memory.
func (d *dictionary) words(dst []int64) []int64 {
	if d.known.texts.Len() > 0 {
		return dst[:0]
	}
	words := rows.Resize(dst, d.len())
	for i := range d.span {
		words[i] = d.base + int64(i)
	}
	for i, k := range d.known.keys {
		words[i] = int64(k.low)
	}
	return words
}

// encode fills in the codes of a page's words or texts, or reports that the page is to be plain.
// last says that no page follows in this chunk.
func (d *dictionary) encode(codes []int32, words []int64, texts *rows.Texts, p *pageWriter, last bool) bool {
	if limits := p.limits; d.kind == undecided {
		if last {
			limits.span, limits.entries = min(limits.span, len(codes)/2), min(limits.entries, len(codes)/2)
		}
		d.decide(p.sample.estimate(codes[:min(len(codes), limits.sample())], words, texts), words, limits)
	}
	used := d.len()
	if d.kind == ranged && d.subtract(codes, words, p.limits) ||
		d.kind == hashed && d.known.add(codes, words, texts, p.limits) {
		return true
	}
	d.kind = closed
	d.known.truncate(used)
	return false
}

func (d *dictionary) decide(distinct int, words []int64, limits dictionaryLimits) {
	if d.kind = closed; distinct <= limits.entries {
		d.kind = hashed
	}
	if len(words) == 0 {
		return
	}
	least, greatest := extremes(words, words[0], words[0])
	span := uint64(greatest - least)
	counting := words[0] == least && words[len(words)-1] == greatest && span >= uint64(len(words)/2)
	if span < uint64(min(limits.span, 2*distinct, 4*len(words))) && !counting {
		// Later pages may reach a little lower than the first, unless it seems to have met every value.
		margin := int64(span * 16 / uint64(len(words)))
		if least >= 0 {
			margin = min(margin, least)
		}
		d.kind, d.base = ranged, least-margin
	}
}

func (d *dictionary) subtract(codes []int32, words []int64, limits dictionaryLimits) bool {
	var greatest uint64
	base := d.base
	codes = codes[:len(words)]
	for i, word := range words {
		code := uint64(word - base)
		codes[i], greatest = int32(code), max(greatest, code)
	}
	if greatest < uint64(2*limits.span) {
		d.span = max(d.span, int(greatest)+1)
		return true
	}
	// A small range goes on as a hashed dictionary when a value lies outside it.
	if d.span > limits.entries/2 {
		return false
	}
	known := d.words(nil)
	d.kind, d.span = hashed, 0
	return d.known.add(make([]int32, len(known)), known, nil, limits) && d.known.add(codes, words, nil, limits)
}
