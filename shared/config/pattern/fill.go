package pattern

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-strftime"
)

var (
	placeholder = regexp.MustCompile(`\{([A-Za-z_]\w*)([+-]\d+[A-Za-z]*)?(?::([^{}]+))?\}`)
	tablePart   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pM\pN_ -]+$`) })
	pathPart    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^/\\*\pC]+$`) })
)

// Placeholders lists the names in braces, such as day and run_time in "{day}/{run_time:%H}".
func Placeholders(template string) []string {
	var names []string
	for _, found := range placeholder.FindAllStringSubmatch(template, -1) {
		names = append(names, found[1])
	}
	return names
}

// Blank puts a text in the place of every placeholder.
func Blank(template, text string) string { return placeholder.ReplaceAllLiteralString(template, text) }

// CheckShifts refuses a placeholder that is moved by an amount which makes no sense, as in {run_time-1x}.
func CheckShifts(template string) error {
	for _, found := range placeholder.FindAllStringSubmatch(template, -1) {
		if _, err := shifted(time.Time{}, found[2]); err != nil {
			return fmt.Errorf("%s: %w", found[0], err)
		}
	}
	return nil
}

// Values fill placeholders.
type Values struct {
	Text map[string]string
	// Times are the values that may also be moved, and take a strftime format, as in {run_time-1d:%Y%m%d}.
	Times map[string]time.Time
	// Layouts spell a moved time that has no format, as time.Format does.
	Layouts map[string]string

	later string
}

// Leaving gives values that leave one placeholder as it is, to be filled later.
func (v Values) Leaving(name string) Values {
	v.later = name
	return v
}

// Table fills a table's name with values that cannot change its dataset or pick a partition.
func (v Values) Table(template string) (string, error) {
	admit := func(value string) (string, bool) { return value, tablePart().MatchString(value) }
	return v.fill(template, admit, "a table's name takes only letters, digits, spaces, _ and -")
}

// Path fills the name of a folder or file, or a glob, with values that cannot leave the folder.
func (v Values) Path(template string) (string, error) {
	admit := func(value string) (string, bool) { return value, pathPart().MatchString(value) && !isDots(value) }
	return v.fill(template, admit, `a name takes no /, \, * or control character, and is not empty, . or ..`)
}

// Line fills a line of text with values that cannot end it.
func (v Values) Line(template string) (string, error) {
	admit := func(value string) (string, bool) { return value, !strings.ContainsAny(value, "\r\n") }
	return v.fill(template, admit, "a line takes no line end")
}

// Regexp fills a regular expression with values that match only themselves.
func (v Values) Regexp(template string) (string, error) {
	admit := func(value string) (string, bool) { return regexp.QuoteMeta(value), true }
	return v.fill(template, admit, "")
}

// fill asks admit how to spell each value and whether it is safe. The rule explains a refusal to the user.
func (v Values) fill(template string, admit func(string) (string, bool), rule string) (string, error) {
	var failure error
	filled := placeholder.ReplaceAllStringFunc(template, func(whole string) string {
		parts := placeholder.FindStringSubmatch(whole)
		name, shift, format := parts[1], parts[2], parts[3]
		if name == v.later {
			return whole
		}
		if shift != "" || format != "" {
			text, err := v.moment(name, shift, format)
			if err != nil {
				failure = fmt.Errorf("%s in %q %w", whole, template, err)
			}
			return text
		}
		value, known := v.Text[name]
		text, safe := admit(value)
		if !known {
			failure = fmt.Errorf("%q needs the parameter %s", template, name)
		} else if !safe {
			failure = fmt.Errorf("parameter %s: %q cannot fill %q: %s", name, value, template, rule)
		}
		return text
	})
	return filled, failure
}

// moment spells a time. The format is the config's own text, so it may hold slashes.
func (v Values) moment(name, shift, format string) (string, error) {
	moment, isTime := v.Times[name]
	if !isTime {
		return "", fmt.Errorf("needs a date or a time, and %s is neither", name)
	}
	moment, err := shifted(moment, shift)
	if err != nil {
		return "", fmt.Errorf("cannot be filled: %w", err)
	}
	if format == "" {
		return moment.Format(v.Layouts[name]), nil
	}
	return strftime.Format(format, moment), nil
}
