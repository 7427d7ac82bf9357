package parquet

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// live stands for the definition level of a slot that reaches the values at hand. It is above any real one.
const live = 127

// slots are the entries that some rows have in every leaf below one place in the schema.
type slots struct {
	reps []int32 // nil outside lists
	defs []int32 // nil if every slot is live
	// The live slots hold the values at places or, if that is nil, count values from begin.
	places       []int32
	begin, count int
}

// every gives a live slot for each text.
func every(texts rows.Texts) slots { return slots{count: texts.Len()} }

func (s *slots) len() int {
	if s.defs != nil {
		return len(s.defs)
	}
	return s.count
}

func (s *slots) place(i int) int {
	if s.places != nil {
		return int(s.places[i])
	}
	return s.begin + i
}

// shredder flattens the values of one place in the schema into its leaves.
type shredder struct {
	position
	required bool
	children []*shredder
	leaf     *leafWriter

	reps, defs, places []int32
}

func (s *shredder) shred(values arrow.Array, in slots) error {
	if lists, ok := values.(*array.List); ok {
		return s.children[0].shred(lists.ListValues(), s.expand(lists, in))
	}
	if s.leaf != nil && s.flat() {
		valid := rows.Valid(values)
		s.leaf.present.add(valid, in.begin, in.begin+in.count)
		if !valid.Full() {
			p := s.leaf.pages
			p.places = valid.Places(p.places, in.begin, in.begin+in.count)
			in = slots{places: p.places, count: len(p.places)}
		}
		return s.leaf.add(values, in)
	}
	if valid := rows.Valid(values); !valid.Full() && in.count > 0 {
		out := s.dropNulls(valid, in)
		if s.required && out.count < in.count {
			return &rows.Unreadable{
				Column: strings.Join(s.path[:len(s.path)-2], "."),
				Reason: "an ARRAY holds a NULL element, which BigQuery does not allow",
			}
		}
		in = out
	}
	if s.leaf != nil {
		return s.leaf.add(values, in)
	}
	for i, child := range s.children {
		if err := child.shred(values.(*array.Struct).Field(i), in); err != nil {
			return err
		}
	}
	return nil
}

func (s *shredder) dropNulls(valid rows.Bitmap, in slots) slots {
	s.defs, s.places = rows.Resize(s.defs, in.len()), rows.Resize(s.places, in.count+1)
	defs, places, null := s.defs, s.places, s.def-1
	next, kept := 0, 0
	if in.defs == nil && in.places == nil {
		kept = markNulls(defs, places, valid, in.begin, null)
		return slots{reps: in.reps, defs: defs, places: places[:kept], count: kept}
	}
	for i := range defs {
		if in.defs != nil && in.defs[i] != live {
			defs[i] = in.defs[i]
			continue
		}
		place := in.place(next)
		bit := valid.Bit(place)
		defs[i], places[kept] = null|int32(-bit)&live, int32(place)
		next, kept = next+1, kept+bit
	}
	return slots{reps: in.reps, defs: defs, places: places[:kept], count: kept}
}

// markNulls is dropNulls for consecutive values.
func markNulls(defs, places []int32, valid rows.Bitmap, begin int, null int32) (kept int) {
	for i := range defs {
		bit := valid.Bit(begin + i)
		defs[i], places[kept] = null|int32(-bit)&live, int32(begin+i)
		kept += bit
	}
	return kept
}

// expand gives each element a slot. A list without elements keeps its own, which goes no deeper.
func (s *shredder) expand(lists *array.List, in slots) slots {
	offsets, valid := rows.Offsets(lists), rows.Valid(lists)
	most := in.len()
	if in.count > 0 {
		most += int(offsets[in.place(in.count-1)+1] - offsets[in.place(0)])
	}
	s.reps, s.defs, s.places = rows.Resize(s.reps, most), rows.Resize(s.defs, most), rows.Resize(s.places, most)
	reps, defs, places := s.reps, s.defs, s.places
	next, at, kept := 0, 0, 0
	for i := range in.len() {
		var rep int32
		if in.reps != nil {
			rep = in.reps[i]
		}
		if in.defs != nil && in.defs[i] != live {
			reps[at], defs[at] = rep, in.defs[i]
			at++
			continue
		}
		place := in.place(next)
		next++
		if offsets[place] == offsets[place+1] || !valid.At(place) {
			reps[at], defs[at] = rep, s.def
			at++
			continue
		}
		for element := offsets[place]; element < offsets[place+1]; element++ {
			reps[at], defs[at], places[kept] = rep, live, element
			rep, at, kept = s.rep+1, at+1, kept+1
		}
	}
	out := slots{reps: reps[:at], defs: defs[:at], places: places[:kept], count: kept}
	if kept == at {
		out.defs = nil
	}
	if kept > 0 && int(places[kept-1]-places[0]) == kept-1 {
		out.places, out.begin = nil, int(places[0])
	}
	return out
}
