package rows

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

const withheld = "(withheld)"

var (
	// quotedValue is text as strconv.Quote spells it, standing as a word of its own.
	quotedValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[ (\[])"(?:[^"\\]|\\.)*"(?:\.\.\.)?`)
	})
	// bareValue is input that is repeated with no quotes: a number that leads or is long, markup, or a character.
	bareValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^-?\d[^ ]*|<[^ ]*>|&[^ ]+|'[^ ']'|[^ ]*\d(?:[-.:]?\d){4}[^ ]*`)
	})
)

// withoutValues takes out of a reason whatever it repeats of the input. Sluice's own reasons put that in quotes.
func withoutValues(reason string) string {
	reason = quotedValue().ReplaceAllStringFunc(reason, func(quoted string) string {
		lead, _, _ := strings.Cut(quoted, `"`)
		if quoted == lead+`""` {
			return lead + "\x00"
		}
		return lead + withheld
	})
	// A quote that is left over may have been paired wrongly, so nothing of the reason can be trusted.
	if strings.Contains(reason, `"`) {
		return withheld
	}
	return strings.ReplaceAll(bareValue().ReplaceAllLiteralString(reason, withheld), "\x00", `""`)
}

// Withhold takes out all that the row held. In a broken row any value may stand in any column.
func (b *Bad) Withhold() {
	b.Raw = ""
	b.Reason = withoutValues(b.Reason)
}

// Withhold gives an error with nothing in it of the input that it blames.
func Withhold(err error) error {
	var cause error
	if bad, isBad := errors.AsType[*Bad](err); isBad {
		bad.Withhold()
		cause = bad
	}
	if unreadable, isUnreadable := errors.AsType[*Unreadable](err); isUnreadable {
		unreadable.Reason = withoutValues(unreadable.Reason)
		cause = unreadable
	}
	// What wraps the cause may have a copy of its earlier text.
	if cause != nil && cause.Error() != err.Error() {
		return cause
	}
	return err
}
