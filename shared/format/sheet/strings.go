package sheet

import (
	"errors"
	"fmt"
	"io"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
)

// blockSize is more than any one text has.
const blockSize = 4 * maxText

// sharedStrings are the texts that cells name by number. They lie in blocks, so that none is copied as they grow.
type sharedStrings struct {
	blocks [][]byte
	// ends has where each ends, as if every block before its own were full.
	ends []uint32
}

func (s *sharedStrings) add(text []byte) {
	if len(s.blocks) == 0 {
		s.blocks = [][]byte{nil}
	} else if len(s.blocks[len(s.blocks)-1])+len(text) >= blockSize {
		s.blocks = append(s.blocks, make([]byte, 0, blockSize))
	}
	last := len(s.blocks) - 1
	s.blocks[last] = append(s.blocks[last], text...)
	s.ends = append(s.ends, uint32(last*blockSize+len(s.blocks[last])))
}

func (s *sharedStrings) at(place int) (text []byte, found bool) {
	if place < 0 || place >= len(s.ends) {
		return nil, false
	}
	block, begin := s.ends[place]/blockSize, uint32(0)
	if place > 0 && s.ends[place-1]/blockSize == block {
		begin = s.ends[place-1] % blockSize
	}
	return s.blocks[block][begin : s.ends[place]%blockSize], true
}

// size counts ends twice, since they are copied as they grow.
func (s *sharedStrings) size() int { return len(s.blocks)*blockSize + 8*len(s.ends) }

func (b *book) readStrings(held int64) error {
	name := b.parts["sharedStrings"]
	if part(b.archive, name) == nil {
		return nil
	}
	body, err := b.open(name, MaxSheet)
	if err != nil {
		return err
	}
	most := (input.Allowance() - int(held)) / 4 * 3
	var text []byte
	for m := newMarkup(body); err == nil && !m.closes("sst"); {
		err = m.next()
		if err == nil && m.opens("si") {
			text, err = m.richText(text[:0], "si")
			b.strings.add(text)
		}
		if b.strings.size() > most {
			const tooMuch = "the workbook's text is past the limit of %d MiB; save the sheet as CSV, %s"
			err = &rows.Unreadable{Reason: fmt.Sprintf(tooMuch, most>>20, input.MoreMemory)}
		}
	}
	if err == nil {
		_, err = io.Copy(io.Discard, body) // to its checksum
	}
	return errors.Join(err, body.Close())
}
