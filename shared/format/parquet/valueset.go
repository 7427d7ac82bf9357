package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// valueSet numbers distinct words or texts in the order that they come.
type valueSet struct {
	keys  []key
	texts rows.Texts
	table []int32 // open addressing: a value's number from 1, or 0 in a free slot
}

// key is the value itself if it is a word or a text of up to fifteen bytes; otherwise its hash.
type key struct{ low, high uint64 }

func (s *valueSet) reset() {
	clear(s.table)
	s.keys = s.keys[:0]
	s.texts.Reset()
}

// truncate forgets all but the first values. No more may be added before a reset.
func (s *valueSet) truncate(count int) {
	if s.keys = s.keys[:min(count, len(s.keys))]; s.texts.Len() > 0 {
		s.texts = rows.Texts{Offsets: s.texts.Offsets[:count+1], Data: s.texts.Data[:s.texts.Offsets[count]]}
	}
}

// estimate guesses how many distinct values a column has, from how many occur once and twice at the
// start of a page. This is Chao's estimator, which a few common values do not mislead.
func (s *valueSet) estimate(codes []int32, words []int64, texts *rows.Texts) int {
	if s.reset(); !s.add(codes, words, texts, dictionaryLimits{entries: len(codes), bytes: 2 << 20}) {
		return math.MaxInt32
	}
	var room [dictionarySample]uint16
	counts := room[:len(s.keys)]
	for _, code := range codes {
		counts[code]++
	}
	var seen [4]int
	for _, count := range counts {
		seen[min(count, 3)]++
	}
	return len(s.keys) + seen[1]*(seen[1]-1)/(2*seen[2]+2)
}

// add gives the numbers of the first len(codes) words or texts, unless they would take it past a limit.
func (s *valueSet) add(codes []int32, words []int64, texts *rows.Texts, limits dictionaryLimits) bool {
	if s.table == nil {
		s.table = make([]int32, 16)
	}
	if len(words) == 0 {
		return s.addTexts(codes, texts, limits)
	}
	for i, word := range words[:len(codes)] {
		k := key{low: uint64(word)}
		slot := s.find(k)
		number := *slot
		if number == 0 {
			if len(s.keys) >= limits.entries {
				return false
			}
			number = s.insert(slot, k, limits)
		}
		codes[i] = number - 1
	}
	return true
}

func (s *valueSet) addTexts(codes []int32, texts *rows.Texts, limits dictionaryLimits) bool {
	var masks [16]key
	for size := range masks {
		masks[size] = key{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	if len(codes) == 0 {
		return true
	}
	texts.Data = slices.Grow(texts.Data, 16)
	data, start := texts.Data[:cap(texts.Data)], 0
	for i, end := range texts.Offsets[1:][:len(codes)] {
		size, head := uint(int(end)-start), (*[16]byte)(data[start:])
		k := key{
			binary.LittleEndian.Uint64(head[:]) & masks[size&15].low,
			binary.LittleEndian.Uint64(head[8:])&masks[size&15].high | uint64(size)<<56,
		}
		if size >= 16 {
			k = key{xxh3.Hash(data[start:end]), 16 << 56}
		}
		slot := s.find(k)
		number := *slot
		if number == 0 {
			if len(s.keys) >= limits.entries || len(s.texts.Data)+int(size) > limits.bytes {
				return false
			}
			s.texts.Add(data[start:end])
			number = s.insert(slot, k, limits)
		} else if size >= 16 && !bytes.Equal(data[start:end], s.texts.At(int(number-1))) {
			return false // two texts with one hash
		}
		codes[i], start = number-1, int(end)
	}
	return true
}

// find gives the key's slot, or the free one where it belongs.
func (s *valueSet) find(k key) *int32 {
	high, low := bits.Mul64(k.low^0x2d358dccaa6c78a5, k.high^0x9e3779b97f4a7c15)
	for at := (high ^ low) >> 20; ; at++ {
		if slot := &s.table[at&uint64(len(s.table)-1)]; *slot == 0 || s.keys[*slot-1] == k {
			return slot
		}
	}
}

func (s *valueSet) insert(free *int32, k key, limits dictionaryLimits) (number int32) {
	s.keys = append(s.keys, k)
	count := len(s.keys)
	// A small table is kept sparser, since a collision between common values costs a misprediction each time.
	*free = int32(count)
	if len(s.table) < max(4*count, min(32*count, 1024, limits.entries/2)) {
		s.table = make([]int32, 4*len(s.table))
		for i, k := range s.keys {
			*s.find(k) = int32(i + 1)
		}
	}
	return int32(count)
}
