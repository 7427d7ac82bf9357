package ledger

import (
	"context"
	"fmt"
	"strconv"
)

// Series is numbered records in a folder. Their names count down, so that the newest is found in
// one call however many there are.
type Series struct {
	ledger *Ledger
	folder string
}

const lastNumber = 9_999_999_999_999_999

// Series opens the series in a folder. Numbers start at 1.
func (l *Ledger) Series(folder string) Series { return Series{l, folder + "/"} }

func countdown(number int64) string { return fmt.Sprintf("%016d", lastNumber-number) }

// Name is the name of a numbered record.
func (s Series) Name(number int64) string { return s.folder + countdown(number) }

// Last gives the greatest number, or 0.
func (s Series) Last(ctx context.Context) (int64, error) {
	_, number, err := s.last(ctx)
	return number, err
}

func (s Series) last(ctx context.Context) (Record, int64, error) {
	records, err := s.ledger.List(ctx, s.folder, "", 1)
	if err != nil || len(records) == 0 {
		return Record{}, 0, err
	}
	left, err := strconv.ParseInt(records[0].Name, 10, 64)
	return records[0], lastNumber - left, err
}

// Latest reads the record with the greatest number, and gives that number or 0.
func (s Series) Latest(ctx context.Context, into any) (int64, error) {
	for {
		record, number, err := s.last(ctx)
		if number == 0 || err != nil {
			return 0, err
		}
		// One that has gone meanwhile was superseded.
		if found, err := s.ledger.Read(ctx, record, into); found || err != nil {
			return number, err
		}
	}
}

// Supersede makes a value the latest unless one has a greater number, and removes those before it.
// A process that wakes late can therefore never bring back an old value.
func (s Series) Supersede(ctx context.Context, number int64, value any) error {
	if _, err := s.ledger.Put(ctx, s.Name(number), value); err != nil {
		return err
	}
	return s.removeBelow(ctx, number)
}

func (s Series) removeBelow(ctx context.Context, number int64) error {
	older, err := s.ledger.List(ctx, s.folder, countdown(number-1), 0)
	if err != nil {
		return err
	}
	return s.ledger.Delete(ctx, older...)
}
