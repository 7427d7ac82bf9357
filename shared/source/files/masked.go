package files

import (
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
)

// maskedHeaders names the masked columns that a header must have. A nested one is in no header.
func maskedHeaders(columns config.Columns) []string {
	isUnselected := func(name string) bool { return len(columns.Select) > 0 && !schema.Among(columns.Select, name) }
	return slices.DeleteFunc(columns.Masked(), isUnselected)
}

// checkHeaders refuses a file whose header lacks a masked column, before anything of it is stored. Its values may be
// under another name, or the header may be a row of data.
func checkHeaders(name string, layout input.Layout, masked []string) error {
	for _, member := range layout.Members {
		if err := checkHeaders(member.NameIn(name), member.Layout, masked); err != nil {
			return err
		}
	}
	if layout.Text == nil || len(layout.Text.Header) == 0 {
		return nil
	}
	for _, column := range masked {
		if !schema.Among(layout.Text.Header, column) {
			const format = "the header has no column %s, which columns.mask names, so its values may be in another; " +
				"if the file has no header, give the names in from.header"
			return &rows.Unreadable{File: name, Reason: fmt.Sprintf(format, column)}
		}
	}
	return nil
}
