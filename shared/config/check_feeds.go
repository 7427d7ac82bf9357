package config

import (
	"cmp"
	"regexp"
)

const (
	maxRecordLength = 1 << 20
	maxScale        = 38
)

// checkFeed checks the keys for documents, fixed-width text and counts of rows.
func (c checker) checkFeed() {
	from := c.From.Files
	c.only(from.Format == "" || from.Format == "json" || from.Format == "xml", "to JSON and XML", "from.records")
	if from.Format == "fixed" || len(from.Fields) > 0 {
		c.checkFixed()
	}
	c.only(len(from.Fields) > 0, "with format: fixed", "from.record_length")
	c.checkEnvelope()
	if control := from.Control; control != nil {
		c.need(control.Name != "", "from.control.name", `is missing; give a glob, such as "*.ctl"`)
		pattern, err := regexp.Compile(control.Rows)
		c.need(err != nil || pattern.NumSubexp() > 0, "from.control.rows", `needs a group, as in 'rows=(\d+)'`)
	}
}

func (c checker) checkFixed() {
	from := c.From.Files
	c.need(len(from.Fields) > 0, "from.fields", "is missing; give each column's place, as in {id: 1-4, name: 5-24}")
	c.only(from.Format == "" || from.Format == "fixed", "with format: fixed", "from.fields")
	c.only(false, "to other formats than fixed", under("from", "delimiter", "quote", "escape", "sheet", "records")...)
	c.only(from.Header.Absent, "to other formats than fixed; from.skip_rows passes over a header",
		"from.header", "from.header_rows")
	c.need(from.RecordLength <= maxRecordLength, "from.record_length", "is at most %d", maxRecordLength)
	longest := cmp.Or(from.RecordLength, maxRecordLength)
	for _, field := range from.Fields {
		key := "from.fields." + field.Name
		_, last := field.Places()
		c.need(last > 0, key+".at", "is missing")
		c.need(last <= longest, key, "ends past a record's %d characters", longest)
		c.need(field.Scale == nil || *field.Scale <= maxScale, key+".scale", "is at most %d", maxScale)
	}
}
