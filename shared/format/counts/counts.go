// Package counts reads what a sender says of how many rows it sent: in a file's last line, or in a control file.
package counts

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/format/input"
)

// Trailer checks a file's last line, and gives the count that it states, if the expression has a group.
func Trailer(file, line, expression string) (*input.Stated, error) {
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, &rows.Unreadable{File: file, Reason: "from.trailer: " + err.Error()}
	}
	found := pattern.FindStringSubmatchIndex(line)
	if found == nil || found[0] > 0 {
		line = strings.TrimSpace(line) // Records of a fixed length are padded.
		found = pattern.FindStringSubmatchIndex(line)
	}
	if found == nil || found[0] > 0 {
		const mismatch = "the last line, %s, does not match from.trailer (%s) from its start; the file may be cut off"
		return nil, &rows.Unreadable{File: file, Reason: fmt.Sprintf(mismatch, scalar.Quote(line), expression)}
	}
	if pattern.NumSubexp() == 0 {
		return nil, nil
	}
	count, err := countIn(line, found, file, "from.trailer")
	return &input.Stated{Rows: count, By: "the trailer of " + file}, err
}

// countIn reads the first group of a match, which may be padded and may part its thousands.
func countIn(text string, match []int, file, setting string) (int64, error) {
	var group string
	if len(match) > 2 && match[2] >= 0 {
		group = text[match[2]:match[3]]
	}
	count, err := strconv.ParseUint(strings.NewReplacer(" ", "", ",", "", ".", "").Replace(group), 10, 63)
	if err != nil {
		reason := fmt.Sprintf("the group of %s matches %s, which is not a count of rows", setting, scalar.Quote(group))
		return 0, &rows.Unreadable{File: file, Reason: reason}
	}
	return int64(count), nil
}
