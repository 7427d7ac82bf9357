package rows_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bqsluice/sluice/shared/data/rows"
)

func TestWordsOfBitsAgreeWithSingleBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var got, want rows.Bits
	for range 2000 {
		var source rows.Bits
		for range 1 + r.IntN(300) {
			source.Add(r.IntN(3) == 0)
		}
		skipped := r.IntN(source.Len)
		bitmap := rows.BitmapOf(slices.Clip(source.Bytes)).From(skipped)
		end := r.IntN(source.Len - skipped + 1)
		begin := r.IntN(end + 1)
		same := r.IntN(130)
		set := r.IntN(2) == 0
		if r.IntN(4) == 0 {
			got.Reset()
			want.Reset()
		}
		got.AddAll(bitmap, begin, end)
		got.AddSame(set, same)
		var places []int32
		for row := begin; row < end; row++ {
			want.Add(bitmap.At(row))
			if bitmap.At(row) {
				places = append(places, int32(row))
			}
		}
		for range same {
			want.Add(set)
		}
		if got.Len != want.Len || !slices.Equal(got.Bytes, want.Bytes) {
			t.Fatalf("got %d bits %x, want %d bits %x", got.Len, got.Bytes, want.Len, want.Bytes)
		}
		if found := bitmap.Places(nil, begin, end); !slices.Equal(found, places) {
			t.Fatalf("got places %v, want %v", found, places)
		}
	}
}

func TestSpreadBitsLieAtTheRowsThatArePresent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var packed, present, got, want rows.Bits
		rarity := 1 + r.IntN(100)
		for range 1 + r.IntN(300) {
			isPresent, isSet := r.IntN(rarity) > 0, r.IntN(2) == 0
			present.Add(isPresent)
			want.Add(isPresent && isSet)
			if isPresent {
				packed.Add(isSet)
			}
		}
		got.AddSpread(rows.BitmapOf(packed.Bytes), rows.BitmapOf(present.Bytes), present.Len)
		if got.Len != want.Len || !slices.Equal(got.Bytes, want.Bytes) {
			t.Fatalf("got %x, want %x", got.Bytes, want.Bytes)
		}
	}
}
