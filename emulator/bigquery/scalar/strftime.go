package scalar

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
)

var (
	element    = regexp.MustCompile(`%(?:E(?:[*\d]+S|4Y|z)|[EO-]?.)`)
	wholeHours = regexp.MustCompile(`^([+-])0?(\d+)00$`)
	// shorthands spells out the format elements that stand for several.
	shorthands = strings.NewReplacer(
		"%%", "%%",
		"%F", "%Y-%m-%d",
		"%T", "%H:%M:%S",
		"%X", "%H:%M:%S",
		"%R", "%H:%M",
		"%D", "%m/%d/%y",
		"%x", "%m/%d/%y",
		"%r", "%I:%M:%S %p",
		"%c", "%a %b %e %H:%M:%S %Y",
		"%h", "%b",
		"%n", "\n",
		"%t", "\t",
	)
	layouts = map[string]string{
		"%A":   "Monday",
		"%a":   "Mon",
		"%B":   "January",
		"%b":   "Jan",
		"%d":   "02",
		"%e":   "_2",
		"%H":   "15",
		"%I":   "03",
		"%j":   "002",
		"%M":   "04",
		"%m":   "01",
		"%P":   "pm",
		"%p":   "PM",
		"%S":   "05",
		"%y":   "06",
		"%E4Y": "2006",
		"%z":   "-0700",
		"%Ez":  "-07:00",
		"%E*S": "05.999999",
		"%E0S": "05",
	}
)

func formatTime(format string, at time.Time) string {
	return element.ReplaceAllStringFunc(shorthands.Replace(format), func(e string) string {
		if padded, ok := strings.CutPrefix(e, "%-"); ok && padded != "" {
			text := formatTime("%"+padded, at)
			return cmp.Or(strings.TrimLeft(text, "0 "), "0")
		}
		if layout, ok := layouts[e]; ok {
			return at.Format(layout)
		}
		isoYear, isoWeek := at.ISOWeek()
		switch e {
		case "%%":
			return "%"
		case "%Z": // such as UTC-7 or UTC+0530
			return "UTC" + wholeHours.ReplaceAllString(strings.TrimPrefix(at.Format("-0700"), "+0000"), "$1$2")
		case "%Y":
			return strconv.Itoa(at.Year())
		case "%C":
			return fmt.Sprintf("%02d", at.Year()/100)
		case "%G":
			return strconv.Itoa(isoYear)
		case "%g":
			return fmt.Sprintf("%02d", isoYear%100)
		case "%V":
			return fmt.Sprintf("%02d", isoWeek)
		case "%U":
			return fmt.Sprintf("%02d", weekOfYear(at, time.Sunday))
		case "%W":
			return fmt.Sprintf("%02d", weekOfYear(at, time.Monday))
		case "%Q":
			return strconv.Itoa((int(at.Month()) + 2) / 3)
		case "%u":
			return strconv.Itoa((int(at.Weekday())+6)%7 + 1)
		case "%w":
			return strconv.Itoa(int(at.Weekday()))
		case "%k":
			return fmt.Sprintf("%2d", at.Hour())
		case "%l":
			return fmt.Sprintf("%2s", at.Format("3"))
		case "%s":
			return strconv.FormatInt(at.Unix(), 10)
		}
		if digits, err := strconv.Atoi(strings.Trim(e, "%ES")); err == nil && digits <= 9 {
			return at.Format("05." + strings.Repeat("0", digits))
		}
		return unsupported("the format element " + e).(string)
	})
}

// timeParser reads a time element by element. Of two that set one part, the later wins.
type timeParser struct {
	input, rest                                             string
	year, month, day, yearDay, hour, minute, second, micros int
	twelveHour, afternoon                                   bool
	zone                                                    *time.Location
	epoch                                                   *time.Time
}

func parseTime(format, input string, zone *time.Location) time.Time {
	p := timeParser{input: input, rest: strings.TrimSpace(input), year: 1970, month: 1, day: 1, zone: zone}
	for format = strings.TrimSpace(shorthands.Replace(format)); format != ""; {
		step := format[:1]
		switch {
		case step == "%" && element.MatchString(format):
			step = element.FindString(format)
			p.read(step, strings.HasPrefix(format[len(step):], "%"))
		case strings.TrimSpace(step) == "":
			p.rest = strings.TrimSpace(p.rest)
		default:
			p.word(step)
		}
		format = format[len(step):]
	}
	p.expect(p.rest == "")
	return p.result()
}

func (p *timeParser) expect(ok bool) {
	if !ok {
		fail("Failed to parse input string " + strconv.Quote(p.input))
	}
}

// word reads one of these, in any case, and returns its place among them.
func (p *timeParser) word(words ...string) int {
	for i, word := range words {
		if len(p.rest) >= len(word) && strings.EqualFold(p.rest[:len(word)], word) {
			p.rest = p.rest[len(word):]
			return i
		}
	}
	p.expect(false)
	return 0
}

// run reads up to limit of these characters.
func (p *timeParser) run(characters string, limit int) string {
	run := p.rest[:min(limit, len(p.rest)-len(strings.TrimLeft(p.rest, characters)))]
	p.rest = p.rest[len(run):]
	return run
}

const decimalDigits = "0123456789"

func (p *timeParser) number(width, least, greatest int) int {
	p.rest = strings.TrimLeft(p.rest, " ")
	n, err := strconv.Atoi(p.run(decimalDigits, width))
	p.expect(err == nil && least <= n && n <= greatest)
	return n
}

// name reads the full or short name of one of count months or weekdays.
func (p *timeParser) name(count int, name func(int) string) int {
	words := make([]string, 2*count)
	for i := range count {
		words[i], words[count+i] = name(i), name(i)[:3]
	}
	return p.word(words...) % count
}

func (p *timeParser) read(e string, beforeElement bool) {
	switch e {
	case "%%":
		p.word("%")
	case "%Y", "%E4Y":
		width := 5
		if beforeElement || e == "%E4Y" {
			width = 4
		}
		p.year = p.number(width, 1, 9999)
	case "%y":
		p.year = 1969 + (p.number(2, 0, 99)+31)%100
	case "%m":
		p.month = p.number(2, 1, 12)
	case "%B", "%b":
		p.month = 1 + p.name(12, func(i int) string { return time.Month(i + 1).String() })
	case "%A", "%a":
		p.name(7, func(i int) string { return time.Weekday(i).String() })
	case "%d", "%e":
		p.day = p.number(2, 1, 31)
	case "%j":
		p.yearDay = p.number(3, 1, 366)
	case "%H", "%k":
		p.hour, p.twelveHour = p.number(2, 0, 23), false
	case "%I", "%l":
		p.hour, p.twelveHour = p.number(2, 1, 12)%12, true
	case "%p", "%P":
		p.afternoon = p.word("AM", "PM") == 1
	case "%M":
		p.minute = p.number(2, 0, 59)
	case "%s":
		seconds, err := strconv.ParseInt(p.run("-"+decimalDigits, 13), 10, 64)
		p.expect(err == nil)
		p.epoch = new(time.Unix(seconds, 0))
	case "%z", "%Ez":
		p.zone = must(value.Zone(p.run("Zz+-:"+decimalDigits, 6)))
	case "%Z":
		name, _, _ := strings.Cut(p.rest, " ")
		p.zone, p.rest = must(value.Zone(name)), p.rest[len(name):]
	default:
		if !strings.HasSuffix(e, "S") {
			unsupported("parsing the format element " + e)
		}
		if p.second = p.number(2, 0, 60); e != "%S" && p.run(".", 1) != "" {
			p.micros, _ = strconv.Atoi((p.run(decimalDigits, 12) + "000000")[:6])
		}
	}
}

func (p *timeParser) result() time.Time {
	if p.epoch != nil {
		return *p.epoch
	}
	if p.twelveHour && p.afternoon {
		p.hour += 12
	}
	date := time.Date(p.year, time.Month(p.month), p.day, 0, 0, 0, 0, time.UTC)
	p.expect(date.Day() == p.day)
	if p.yearDay > 0 {
		date = time.Date(p.year, 1, p.yearDay, 0, 0, 0, 0, time.UTC)
		p.expect(date.Year() == p.year)
	}
	return value.Absolute(
		time.Date(p.year, date.Month(), date.Day(), p.hour, p.minute, p.second, p.micros*1000, time.UTC),
		p.zone,
	)
}
