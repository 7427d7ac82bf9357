package debezium

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bqsluice/sluice/shared/data/scalar"
)

// converter spells a value as a JSON file would. A value of another kind than it expects stays as it is, for its
// column to take or refuse.
type converter func(out []byte, value gjson.Result) ([]byte, error)

// append also takes NULL, and a nil converter.
func (c converter) append(out []byte, value gjson.Result) ([]byte, error) {
	if c == nil || value.Type == gjson.Null {
		return append(out, value.Raw...), nil
	}
	return c(out, value)
}

// ofInteger gives a converter of whole numbers.
func ofInteger(spell func(out []byte, count int64) ([]byte, error)) converter {
	return func(out []byte, value gjson.Result) ([]byte, error) {
		count, err := strconv.ParseInt(value.Raw, 10, 64)
		if err != nil {
			return append(out, value.Raw...), nil //nolint:nilerr // Its column judges it.
		}
		return spell(out, count)
	}
}

var days = ofInteger(func(out []byte, count int64) ([]byte, error) {
	const secondsPerDay = 86_400
	if count != int64(int32(count)) {
		return out, fmt.Errorf("%d is not a count of days; from.epochs gives a column another unit", count)
	}
	return appendMoment(out, count*secondsPerDay, time.Second, time.DateOnly), nil
})

// infinity is as the driver of Postgres gives it.
const infinity = 9223372036825200000

const withoutOffset = "2006-01-02T15:04:05.999999"

func moment(unit time.Duration) converter {
	return ofInteger(func(out []byte, count int64) ([]byte, error) {
		return appendMoment(out, count, unit, withoutOffset), nil
	})
}

// appendMoment spells a count of units since 1970.
func appendMoment(out []byte, count int64, unit time.Duration, layout string) []byte {
	perSecond := int64(time.Second / unit)
	switch {
	case count >= infinity:
		return append(out, `"infinity"`...)
	case count <= -infinity:
		return append(out, `"-infinity"`...)
	}
	at := time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC()
	return append(at.AppendFormat(append(out, '"'), layout), '"')
}

func clock(unit time.Duration) converter {
	return ofInteger(func(out []byte, count int64) ([]byte, error) { return appendClock(out, count, unit), nil })
}

// appendClock spells a count of units since midnight. MySQL's may be negative or past a day, which only text can hold.
func appendClock(out []byte, count int64, unit time.Duration) []byte {
	out = append(out, '"')
	if count < 0 {
		out, count = append(out, '-'), -count
	}
	perHour := int64(time.Hour / unit)
	rest := time.Unix(0, count%perHour*int64(unit)).UTC()
	return append(rest.AppendFormat(fmt.Appendf(out, "%02d", count/perHour), ":04:05.999999"), '"')
}

// withoutZone drops the Z that Debezium puts after dates and times that have no zone.
func withoutZone(out []byte, value gjson.Result) ([]byte, error) {
	if plain, isZoned := strings.CutSuffix(value.Raw, `Z"`); isZoned {
		return append(append(out, plain...), '"'), nil
	}
	return append(out, value.Raw...), nil
}

func embeddedJSON(out []byte, value gjson.Result) ([]byte, error) {
	if value.Type == gjson.String && json.Valid([]byte(value.Str)) {
		return append(out, strings.TrimSpace(value.Str)...), nil
	}
	return append(out, value.Raw...), nil
}

func variableDecimal(out []byte, value gjson.Result) ([]byte, error) {
	scale, unscaled := value.Get("scale"), value.Get("value")
	if !value.IsObject() || scale.Type != gjson.Number || unscaled.Type != gjson.String {
		return append(out, value.Raw...), nil
	}
	return appendDecimal(out, unscaled, int(scale.Int()))
}

// appendDecimal spells a decimal that comes as the base64 of its digits in two's complement.
func appendDecimal(out []byte, value gjson.Result, scale int) ([]byte, error) {
	const mostBytes, mostScale = 128, 1000
	if value.Type != gjson.String {
		return append(out, value.Raw...), nil
	}
	packed, err := base64.StdEncoding.DecodeString(value.Str)
	if err != nil || len(packed) == 0 || len(packed) > mostBytes || scale > mostScale || scale < -mostScale {
		return out, fmt.Errorf("%s is not a decimal in base64 that BigQuery could hold", scalar.Quote(value.Str))
	}
	var number, bias big.Int
	number.SetBytes(packed)
	if packed[0] >= 0x80 {
		number.Sub(bias.SetBit(&bias, 8*len(packed), 1), &number)
		out = append(out, '-')
	}
	digits := number.String()
	if scale <= 0 {
		return append(out, cmp.Or(strings.TrimLeft(digits+strings.Repeat("0", -scale), "0"), "0")...), nil
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return append(append(append(out, digits[:point]...), '.'), digits[point:]...), nil
}
