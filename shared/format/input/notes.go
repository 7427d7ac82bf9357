package input

import (
	"fmt"
	"slices"
)

// PassedOver counts the file's lines that are neither empty, nor its header, nor rows.
func (l Layout) PassedOver() (count int64) {
	if l.Text != nil {
		count = l.Text.PassedOver
	}
	for _, member := range l.Members {
		count += member.Layout.PassedOver()
	}
	return count
}

// Notes say what was decided about the layouts of some files, each thing once.
func Notes(layouts ...Layout) []string {
	const most = 20
	var notes []string
	for _, layout := range layouts {
		for _, note := range layout.notes() {
			if len(notes) < most && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

func (l Layout) notes() (notes []string) {
	for _, member := range l.Members {
		notes = append(notes, member.Layout.notes()...)
	}
	text := l.Text
	if text == nil || len(text.Header) == 0 {
		return notes
	}
	if text.Sheet != "" {
		notes = append(notes, fmt.Sprintf("sheet %q", text.Sheet))
	}
	if text.HeaderLine > 0 {
		notes = append(notes, fmt.Sprintf("header on line %d", text.HeaderLine))
	}
	if text.Sheet == "" && len(text.Header) > 1 && text.Delimiter != "" {
		notes = append(notes, fmt.Sprintf("delimiter %q", text.Delimiter))
	}
	if text.Sheet == "" && text.Backslash {
		notes = append(notes, `\" is a quote inside quotes`)
	}
	return notes
}
