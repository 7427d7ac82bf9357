package pipe

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/sink"
)

const rejectsBufferBytes = 64 << 10

// Spool is where rejected rows are kept. A blob.Store is one.
type Spool interface {
	Upload(ctx context.Context, uri string, replaces int64) blob.Upload
	Range(ctx context.Context, object blob.Object, offset, length int64) (io.ReadCloser, error)
}

// Rejected is a line of a file of rejected rows. In a shard's file, its Line counts from the start of its Part.
type Rejected struct {
	rows.Bad
	Part int `json:"part"`
}

// rejectsFile stages a shard's rejected rows. The reader and the stages each find some in a batch, so it sorts them.
type rejectsFile struct {
	// open is nil if the rows are not kept.
	open   func() blob.Upload
	upload blob.Upload
	buffer *bufio.Writer

	pending      []Rejected
	pendingBytes int
}

func (f *rejectsFile) add(part int, bad *rows.Bad) {
	const overhead = 200
	if f.open != nil {
		f.pending = append(f.pending, Rejected{*bad, part})
		f.pendingBytes += len(bad.Raw) + overhead
	}
}

func (f *rejectsFile) flushIfFull() error {
	const maxPendingBytes = 8 << 20
	if f.pendingBytes < maxPendingBytes {
		return nil
	}
	return f.flush()
}

func (f *rejectsFile) flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	if f.upload == nil {
		f.upload = f.open()
		f.buffer = bufio.NewWriterSize(f.upload, rejectsBufferBytes)
	}
	slices.SortStableFunc(f.pending, func(a, b Rejected) int {
		return cmp.Or(cmp.Compare(a.Part, b.Part), cmp.Compare(a.Line, b.Line))
	})
	encoder := json.NewEncoder(f.buffer)
	for i := range f.pending {
		if err := encoder.Encode(&f.pending[i]); err != nil {
			return err
		}
	}
	f.pending = f.pending[:0]
	f.pendingBytes = 0
	return nil
}

func (f *rejectsFile) finish() (blob.Object, error) {
	if err := f.flush(); err != nil || f.upload == nil {
		return blob.Object{}, err
	}
	if err := f.buffer.Flush(); err != nil {
		return blob.Object{}, err
	}
	return f.upload.Finish()
}

// Rejects are the shards' files of rejected rows.
type Rejects struct {
	Files []blob.Object
	// LinesBefore is by part. It ends with the part at which a run gave up.
	LinesBefore []int64
	// Ruled, if set, gives the rows that failed a check.
	Ruled func(context.Context) iter.Seq2[sink.BadRow, error]
	work  Work
}

// IsEmpty reports whether there is no row to keep.
func (r Rejects) IsEmpty() bool { return len(r.Files) == 0 && r.Ruled == nil }

// each visits the shards' rows, with those of Ruled in their places among them.
func (r Rejects) each(ctx context.Context, spool Spool, visit func(Rejected) error) error {
	if r.Ruled == nil {
		return r.eachOfShards(ctx, spool, visit)
	}
	pull, stop := iter.Pull2(r.Ruled(ctx))
	defer stop()
	next, err, hasNext := pull()
	visitUpTo := func(part int, line int64) error {
		for hasNext && err == nil && (next.Part < part || (next.Part == part && next.Line < line)) {
			if err := visit(Rejected{*r.work.placed(next.Part, next.Bad), next.Part}); err != nil {
				return err
			}
			next, err, hasNext = pull()
		}
		return err
	}
	failed := r.eachOfShards(ctx, spool, func(row Rejected) error {
		return cmp.Or(visitUpTo(row.Part, row.Line), visit(row))
	})
	if failed != nil {
		return failed
	}
	return visitUpTo(len(r.LinesBefore), 0)
}

func (r Rejects) eachOfShards(ctx context.Context, spool Spool, visit func(Rejected) error) error {
	for _, file := range r.Files {
		if err := EachRejected(ctx, spool, file, visit); err != nil {
			return err
		}
	}
	return nil
}

// join makes one file of them, with each line as the whole input file counts it.
func (r Rejects) join(ctx context.Context, spool Spool, uri string) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	upload := spool.Upload(ctx, uri, blob.Absent)
	buffer := bufio.NewWriterSize(upload, rejectsBufferBytes)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	renumber := func(line Rejected) error {
		if line.Part >= len(r.LinesBefore) {
			return io.EOF
		}
		line.Line += r.LinesBefore[line.Part]
		return encoder.Encode(&line.Bad)
	}
	err := r.each(ctx, spool, renumber)
	if err == nil {
		err = buffer.Flush()
	}
	if err == nil {
		_, err = upload.Finish()
	}
	if errors.Is(err, blob.ErrChanged) {
		return nil // A twin has written the same.
	}
	return err
}

// EachRejected visits the lines of a file of rejected rows, and stops without an error if visit returns io.EOF.
func EachRejected(ctx context.Context, spool Spool, file blob.Object, visit func(Rejected) error) error {
	content, err := spool.Range(ctx, file, 0, -1)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	decoder := json.NewDecoder(content)
	for err == nil {
		var line Rejected
		err = decoder.Decode(&line)
		if err == nil {
			err = visit(line)
		}
	}
	if rows.AtEnd(err) {
		return nil
	}
	return err
}
