package folder

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"golang.org/x/sync/errgroup"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
)

const (
	maxValues = 10_000
	// maxHeldBytes is how many bytes of rows wait in memory.
	maxHeldBytes = 32 << 20
	// filesAtOnce is few, since a large file's upload holds megabytes.
	filesAtOnce = 4
)

var errTooManyValues = failure.New("to.split_by: the column has more than the limit of %d values", maxValues)

// opener starts a staged file whose URI starts with stem.
type opener func(ctx context.Context, stem string) (sink.Writer, error)

// splitter stages one file for each value of a column, with its rows in order. It cannot keep thousands of files open,
// so it gathers rows, sets them aside in the bucket by value when they are many, and writes the files at the end.
type splitter struct {
	ctx    context.Context
	store  *blob.Store
	place  string
	open   opener
	layout *arrow.Schema
	column int
	text   *render.Column

	groups []*group
	byText map[string]*group
	null   *group
	held   *rows.Gathered
	// spills hold the rows that were set aside.
	spills []blob.Object
}

// group is the rows of one value: those in segments, and then those at places among the held rows.
type group struct {
	name     string
	segments []segment
	places   []int32
}

// segment is an Arrow stream within a spill.
type segment struct {
	spill          int
	offset, length int64
}

func newSplitter(ctx context.Context, to Sink, place string, all schema.Schema, open opener) *splitter {
	by := all.Named(to.To.SplitBy)
	return &splitter{
		ctx:    ctx,
		store:  to.Store,
		place:  place,
		open:   open,
		layout: all.Arrow(),
		column: by,
		text:   render.Plain(all[by]),
		byText: map[string]*group{},
		held:   rows.NewGathered(all.Arrow()),
	}
}

func (s *splitter) Write(_ int, record arrow.RecordBatch) error {
	count := int(record.NumRows())
	texts := s.text.Render(record.Column(s.column), 0, count)
	valid := rows.Valid(record.Column(s.column))
	for row := range count {
		g, err := s.groupOf(texts.At(row), !valid.At(row))
		if err != nil {
			return err
		}
		g.places = append(g.places, int32(s.held.Count+row))
	}
	err := s.held.Add(record.Columns(), count)
	if err != nil || s.held.Bytes+4*s.held.Count < maxHeldBytes {
		return err
	}
	return s.spill()
}

func (s *splitter) groupOf(text []byte, isNull bool) (*group, error) {
	g := s.byText[string(text)]
	if isNull {
		g = s.null
	}
	switch {
	case g != nil:
		return g, nil
	case len(s.groups) == maxValues:
		return nil, errTooManyValues
	case isNull:
		g = &group{name: nullName}
		s.null = g
	default:
		g = &group{name: nameOfValue(string(text))}
		s.byText[string(text)] = g
	}
	s.groups = append(s.groups, g)
	return g, checkLength(g.name)
}

func (s *splitter) heldRows() (rows.Batch, error) {
	columns, err := s.held.Columns(nil)
	if err != nil {
		return rows.Batch{}, err
	}
	return rows.Batch{Record: array.NewRecordBatch(s.layout, columns, int64(s.held.Count))}, nil
}

func (s *splitter) spill() error {
	held, err := s.heldRows()
	if err != nil {
		return err
	}
	uri := fmt.Sprintf("%s-spill-%d", s.place, len(s.spills))
	upload := &blob.Counting{Upload: s.store.Upload(s.ctx, uri, blob.Absent)}
	for _, g := range s.groups {
		if len(g.places) == 0 {
			continue
		}
		offset := upload.Size
		stream := ipc.NewWriter(upload, ipc.WithSchema(s.layout))
		if err := errors.Join(stream.Write(held.Take(g.places).Record), stream.Close()); err != nil {
			return err
		}
		g.segments = append(g.segments, segment{spill: len(s.spills), offset: offset, length: upload.Size - offset})
		g.places = nil
	}
	object, err := upload.Finish()
	s.spills = append(s.spills, object)
	s.held = rows.NewGathered(s.layout)
	return err
}

func (s *splitter) Finish() (sink.Staged, error) {
	held, err := s.heldRows()
	if err != nil {
		return sink.Staged{}, err
	}
	staged := sink.Staged{Pieces: make([]sink.Piece, len(s.groups))}
	writers, ctx := errgroup.WithContext(s.ctx)
	writers.SetLimit(filesAtOnce)
	for i, g := range s.groups {
		writers.Go(func() (err error) {
			defer failure.Recover(ctx, &err)
			file, err := s.stage(ctx, fmt.Sprintf("%s-%d", s.place, i), g, held)
			staged.Pieces[i] = sink.Piece{Name: g.name, Rows: file.Rows, Object: file.Object}
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		return sink.Staged{}, err
	}
	for _, piece := range staged.Pieces {
		staged.Rows += piece.Rows
	}
	return staged, s.store.Delete(s.ctx, s.spills...)
}

func (s *splitter) stage(ctx context.Context, stem string, g *group, held rows.Batch) (sink.Staged, error) {
	file, err := s.open(ctx, stem)
	for _, part := range g.segments {
		if err == nil {
			err = s.bringBack(ctx, part, file)
		}
	}
	if err == nil && len(g.places) > 0 {
		err = file.Write(0, held.Take(g.places).Record)
	}
	if err != nil {
		return sink.Staged{}, err
	}
	return file.Finish()
}

func (s *splitter) bringBack(ctx context.Context, part segment, file sink.Writer) error {
	content, err := s.store.Range(ctx, s.spills[part.spill], part.offset, part.length)
	if err != nil {
		return err
	}
	defer content.Close()
	stream, err := ipc.NewReader(content)
	if err != nil {
		return err
	}
	defer stream.Release()
	if !stream.Next() {
		return errors.Join(errors.New("rows that were set aside did not come back"), stream.Err())
	}
	return file.Write(0, stream.RecordBatch())
}
