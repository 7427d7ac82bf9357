package format

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/counts"
	"github.com/bqsluice/sluice/shared/format/delimited"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/sheet"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// zip probes a zip archive, which may be a workbook.
func (p *probe) zip(file input.File) (err error) {
	archive, err := unpack.OpenArchive(p.ctx, file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, archive.Close()) }()
	isOffices := func(f *zip.File) bool { return f.Name == "mimetype" || f.Name == "[Content_Types].xml" }
	switch {
	case sheet.IsWorkbook(archive):
		return p.workbook(archive, file)
	case slices.ContainsFunc(archive.File, isOffices):
		return &rows.Unreadable{
			Reason: "the file is an office document, but not an xlsx workbook; save it as xlsx or CSV",
		}
	}
	p.layout.Format = zipFormat
	return p.members(archive)
}

func (p *probe) tar(source unpack.Source) error {
	archive := unpack.OpenTar(p.ctx, source)
	err := p.members(archive)
	if err == nil {
		err = archive.CheckOrder(p.layout.Members)
	}
	return errors.Join(err, archive.Close())
}

// workbook probes the sheets to be read. Several are its members.
func (p *probe) workbook(archive *unpack.Archive, file input.File) error {
	names, err := sheet.Choose(archive, p.options.Sheet)
	if err != nil {
		return unpack.Blame(file.Name, err)
	}
	p.layout.Format = delimited.XLSX
	if err := checkSettings(p.layout.Format, p.options); err != nil {
		return err
	}
	if len(names) == 1 {
		return p.text(sheetSource(file, names[0]), names[0])
	}
	for _, name := range names {
		one := probe{ctx: p.ctx, options: p.options, layout: input.Layout{Format: delimited.XLSX}}
		member := input.Member{Sheet: name}
		tab := file
		tab.Name = member.NameIn(file.Name)
		if err := one.text(sheetSource(tab, name), name); err != nil {
			return named(tab.Name, err)
		}
		member.Layout = one.layout
		p.addMember(member)
		p.seen = infer.Join(p.seen, one.seen)
	}
	return nil
}

func (p *probe) addMember(member input.Member) {
	place := int64(len(p.layout.Members))
	p.layout.Members = append(p.layout.Members, member)
	p.layout.Slices = append(p.layout.Slices, input.Slice{Begin: place, End: place + 1, Exact: true})
}

// members makes a slice of each data file of an archive, in the order of their names.
func (p *probe) members(archive unpack.Container) error {
	if p.zipped {
		return &rows.Unreadable{Reason: "an archive inside an archive is not opened; unpack it first"}
	}
	entries, err := archive.List()
	if err != nil {
		return err
	}
	data, controls, err := unpack.SortOut(entries, p.options)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		*p = probe{ctx: p.ctx, options: p.options}
		return p.file(input.Bytes("", nil))
	}
	stated, err := p.stated(archive, data, controls)
	if err != nil {
		return err
	}
	probes := map[input.Entry]probe{}
	columns := 0
	isNamed := map[string]bool{}
	for _, entry := range data {
		if isNamed[entry.Name] {
			const twice = "the archive has %s twice, as after tar -r or -u, so its rows could double; pack it afresh"
			return &rows.Unreadable{Reason: fmt.Sprintf(twice, entry.Name)}
		}
		isNamed[entry.Name] = true
		member, file := probe{ctx: p.ctx, options: p.options, zipped: true}, archive.Member(entry)
		if err := member.file(file); err != nil {
			return named(file.Name, err)
		}
		probes[entry] = member
		// What is known of each column of each file is held until all have been seen.
		const bytesEach = 512
		columns += len(member.seen.Columns)
		if most := input.Allowance() / bytesEach; columns > most {
			const tooWide = "the archive's files have over %d columns between them; send them in a folder, %s"
			return &rows.Unreadable{Reason: fmt.Sprintf(tooWide, most, input.MoreMemory)}
		}
	}
	slices.SortStableFunc(data, func(a, b input.Entry) int { return input.CompareNames(a.Name, b.Name) })
	var seen []infer.Evidence
	for _, entry := range data {
		layout := probes[entry].layout
		seen = append(seen, probes[entry].seen)
		if len(layout.Members) == 0 {
			p.addMember(input.Member{Entry: entry, Layout: layout, Stated: stated[entry]})
		}
		for _, tab := range layout.Members {
			tab.Entry, tab.Stated, tab.Layout.Compression = entry, stated[entry], layout.Compression
			p.addMember(tab)
		}
	}
	p.seen = infer.Join(seen...)
	return nil
}

// stated gives the counts that an archive's control files hold its data files to.
func (p *probe) stated(archive unpack.Container, data, controls []input.Entry) (map[input.Entry]*input.Stated, error) {
	if len(controls) == 0 {
		return nil, nil
	}
	var control counts.Control
	for _, entry := range controls {
		if err := control.Read(p.ctx, archive.Member(entry), p.options); err != nil {
			return nil, err
		}
	}
	names := make([]string, len(data))
	for i, entry := range data {
		names[i] = entry.Name
	}
	assigned, err := control.Assign(names)
	stated := map[input.Entry]*input.Stated{}
	for i := range assigned {
		stated[data[i]] = assigned[i]
	}
	return stated, err
}

// memberReader reads a file in an archive, or a sheet of several, as one slice of the whole.
type memberReader struct {
	input.Reader
	// own is the archive, unless the shard holds it.
	own *input.Held
	// slice is the member's place in the archive, and inner all of the member.
	slice, inner input.Slice
}

func openMember(ctx context.Context, request input.Request) (input.Reader, error) {
	r := &memberReader{own: &input.Held{}, slice: request.Slice}
	member := request.Layout.Members[request.Slice.Begin]
	name, inArchive := member.NameIn(request.File.Name), request.Layout.Format != delimited.XLSX
	if inArchive {
		archive, err := container(ctx, request, cmp.Or(request.Held, r.own))
		if err != nil {
			return nil, err
		}
		request.File = archive.Member(member.Entry)
	}
	request.File.Name, request.Layout, request.Slice = name, member.Layout, member.Layout.Slices[0]
	r.inner = request.Slice
	reader, err := open(ctx, request, inArchive)
	if err != nil {
		return nil, errors.Join(err, r.own.Close())
	}
	r.Reader = reader
	return r, nil
}

// container gives a request's archive: the one that is held, or else one that it opens and leaves there.
func container(ctx context.Context, request input.Request, held *input.Held) (unpack.Container, error) {
	if archive, isHeld := held.Open.(unpack.Container); isHeld {
		return archive, nil
	}
	var archive unpack.Container
	if request.Layout.Format == tarFormat {
		archive = unpack.OpenTar(ctx, unpack.Source{File: request.File, Compression: request.Layout.Compression})
	} else {
		zipped, err := unpack.OpenArchive(ctx, request.File)
		if err != nil {
			return nil, err
		}
		archive = zipped
	}
	held.Open = archive
	return archive, nil
}

// Summary counts no lines, so that those of each member start from 1.
func (r *memberReader) Summary() input.Summary {
	summary := r.Reader.Summary()
	end := r.slice.Begin
	if summary.Reaches(r.inner) {
		end = r.slice.End
	}
	summary.Begin, summary.End, summary.Lines = r.slice.Begin, end, 0
	return summary
}

func (r *memberReader) Close() error { return errors.Join(r.Reader.Close(), r.own.Close()) }
