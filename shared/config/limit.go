package config

import (
	"fmt"
	"strconv"
)

// leastBad is how many bad rows are read at least, so that a small file's are all found and set aside.
const leastBad = 1000

// GiveUp gives an error once so many rows are bad that no number of good ones could bring them within the limit.
func (l *ErrorLimit) GiveUp(bad int64) error {
	if l == nil || l.Percent || bad < leastBad || !l.Exceeded(bad, bad) {
		return nil
	}
	return fmt.Errorf("%d rows up to here are bad, past errors.limit, so the rest was not read", bad)
}

func (l *ErrorLimit) String() string {
	text := strconv.FormatFloat(l.Value, 'f', -1, 64)
	if l.Percent {
		return text + "%"
	}
	return text
}
