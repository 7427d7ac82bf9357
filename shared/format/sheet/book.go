// Package sheet spells one sheet of an xlsx workbook as delimited text, a line for each row, so that
// its header and values are read as those of any such file. Text is a JSON string, and numbers, dates
// and booleans are bare.
package sheet

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// Limits on the parts of a workbook, unpacked.
const (
	MaxSheet = 8 << 30
	maxPart  = 32 << 20
)

// IsWorkbook tells a workbook from another zip archive.
func IsWorkbook(archive *unpack.Archive) bool { return part(archive, "xl/workbook.xml") != nil }

func part(archive *unpack.Archive, name string) *zip.File {
	for _, file := range archive.File {
		if strings.EqualFold(strings.TrimPrefix(strings.ReplaceAll(file.Name, `\`, "/"), "/"), name) {
			return file
		}
	}
	return nil
}

type book struct {
	archive *unpack.Archive
	sheets  []tab
	// parts has the names of the other parts, by the last word of their relationship's type.
	parts    map[string]string
	from1904 bool
	// uncalculated says that its writer asks for every formula to be worked out on opening.
	uncalculated bool

	styles  []style
	strings sharedStrings
}

type tab struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

func (b *book) open(name string, limit uint64) (io.ReadCloser, error) {
	file := part(b.archive, name)
	switch {
	case file == nil:
		return nil, fmt.Errorf("it lacks its part %s", name)
	case file.UncompressedSize64 > limit:
		return nil, &rows.Unreadable{
			Reason: fmt.Sprintf(
				"the workbook's part %s is past the limit of %d MiB; save the sheet as CSV",
				name,
				limit>>20,
			),
		}
	}
	return file.Open()
}

func (b *book) decode(name string, into any) error {
	body, err := b.open(name, maxPart)
	if err != nil {
		return err
	}
	return errors.Join(xml.NewTokenDecoder(newBounded(body)).Decode(into), body.Close())
}

func readBook(archive *unpack.Archive) (*book, error) {
	var workbook struct {
		Properties struct {
			From1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad string `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []tab `xml:"sheets>sheet"`
	}
	var links struct {
		List []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	b := &book{archive: archive, parts: map[string]string{}}
	if err := errors.Join(
		b.decode("xl/workbook.xml", &workbook),
		b.decode("xl/_rels/workbook.xml.rels", &links),
	); err != nil {
		return nil, err
	}
	b.from1904, b.uncalculated = isTrue(workbook.Properties.From1904), isTrue(workbook.Calculation.OnLoad)
	worksheets := map[string]string{}
	for _, link := range links.List {
		name, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			name = path.Join("xl", name)
		}
		if b.parts[path.Base(link.Type)] = name; path.Base(link.Type) == "worksheet" {
			worksheets[link.ID] = name
		}
	}
	for _, sheet := range workbook.Sheets {
		if sheet.part = worksheets[sheet.ID]; sheet.part != "" {
			b.sheets = append(b.sheets, sheet)
		}
	}
	return b, nil
}

func isTrue(text string) bool { return text == "1" || text == "true" }

// Choose gives the names of the sheets to read: the wanted one, or those that a glob matches and that have values.
// With nothing wanted, only one may have values. Hidden sheets count only if no other has any.
func Choose(archive *unpack.Archive, wanted string) ([]string, error) {
	b, err := readBook(archive)
	if err != nil {
		return nil, err
	}
	matches := input.Glob(cmp.Or(strings.TrimSpace(wanted), "**"))
	var all []string
	var matching []tab
	for _, sheet := range b.sheets {
		all = append(all, sheet.Name)
		if matches(strings.TrimSpace(sheet.Name)) {
			matching = append(matching, sheet)
		}
	}
	switch {
	case len(all) == 0:
		return nil, errors.New("it has no sheet")
	case len(matching) == 0:
		reason := fmt.Sprintf("the workbook has no sheet %q; set from.sheet to one of %q", wanted, all)
		return nil, &rows.Unreadable{Reason: reason}
	case len(matching) > unpack.MaxMembers:
		return nil, &rows.Unreadable{
			Reason: fmt.Sprintf("the workbook is past the limit of %d sheets", unpack.MaxMembers),
		}
	case len(matching) == 1:
		return []string{matching[0].Name}, nil
	}
	filled, err := b.filled(matching)
	switch {
	case err != nil:
		return nil, err
	case len(filled) == 0:
		return []string{matching[0].Name}, nil
	case len(filled) > 1 && wanted == "":
		const several = `the workbook has several filled sheets; set from.sheet to one of %q, or to "*" for all`
		return nil, &rows.Unreadable{Reason: fmt.Sprintf(several, filled)}
	}
	return filled, nil
}

// filled names the visible sheets that have values or, if there are none, the hidden ones.
func (b *book) filled(sheets []tab) (visible []string, err error) {
	var hidden []string
	for _, sheet := range sheets {
		switch filled, err := b.isFilled(sheet); {
		case err != nil:
			return nil, err
		case filled && (sheet.State == "" || sheet.State == "visible"):
			visible = append(visible, sheet.Name)
		case filled:
			hidden = append(hidden, sheet.Name)
		}
	}
	if len(visible) == 0 {
		return hidden, nil
	}
	return visible, nil
}

func (b *book) isFilled(sheet tab) (filled bool, err error) {
	body, err := b.open(sheet.part, MaxSheet)
	if err != nil {
		return false, err
	}
	for m := newMarkup(body); err == nil && !filled && !m.closes("worksheet"); {
		err = m.next()
		filled = len(m.text) > 0 && (m.closes("v") || m.closes("t"))
	}
	return filled, errors.Join(err, body.Close())
}

// Open streams the sheet of this name.
func Open(ctx context.Context, file input.File, name string) (_ io.ReadCloser, err error) {
	archive, err := unpack.OpenArchive(ctx, file)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(unpack.Blame(file.Name, err), archive.Close())
		}
	}()
	b, err := readBook(archive)
	if err != nil {
		return nil, err
	}
	place := slices.IndexFunc(b.sheets, func(sheet tab) bool { return sheet.Name == name })
	if place < 0 {
		return nil, fmt.Errorf("it has no sheet %q", name)
	}
	if err := errors.Join(b.readStyles(), b.readStrings(file.Held)); err != nil {
		return nil, err
	}
	found, err := b.survey(b.sheets[place])
	if err != nil {
		return nil, err
	}
	body, err := b.open(b.sheets[place].part, MaxSheet)
	if err != nil {
		return nil, err
	}
	return &lines{book: b, body: body, markup: newMarkup(body), survey: found}, nil
}
