package params

import (
	"regexp"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// compactMoment is how the names of files spell a day, and perhaps a time.
var compactMoment = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:[T_ -]?(\d\d)(\d\d)?(\d\d)?)?$`)

// Moment fills a template such as "{day}", and gives the TIMESTAMP that it spells. With no offset that is in UTC.
func (s Set) Moment(template string, zone *time.Location) (string, error) {
	values := s.Placeholders(zone)
	for _, p := range s {
		values.Text[p.Field.Name] = p.Values[0]
	}
	text, err := values.Path(template)
	if err != nil {
		return "", failure.Invalid("%w", err)
	}
	if parts := compactMoment.FindStringSubmatch(text); parts != nil {
		clock := parts[4] + parts[5] + parts[6] + "000000"
		if moment, err := time.Parse("20060102150405", parts[1]+parts[2]+parts[3]+clock[:6]); err == nil {
			return sqlgen.Timestamp(moment), nil
		}
	}
	field := schema.Field{Type: schema.Timestamp}
	moment, err := Parse(field, text)
	if err != nil {
		return "", err
	}
	return Spell(field, moment, 0), nil
}
