package convert

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/stage"
)

// fileSink has each shard write a piece of one file, in the types of to.schema where that gives any.
type fileSink struct {
	sink.Plain
	to      config.To
	options output.Options
	inOrder bool
	disk    *disk
	// first takes the first attempt at each shard. Those are mostly the only ones, and it is then the file.
	first *queue

	mutex  sync.Mutex
	opened map[int]bool
	pieces map[string]*piece
}

func (s *fileSink) Traits() sink.Traits { return sink.Traits{InOrder: s.inOrder} }

func (s *fileSink) Fit(_ context.Context, _ sink.View, incoming sink.Incoming) (sink.Staging, error) {
	declared, err := sink.Declared(s.to)
	if err != nil {
		return sink.Staging{}, err
	}
	answer, err := incoming.Ask(stage.Wanted{Columns: infer.TargetOf(schema.Field{Fields: declared}).Members})
	if err != nil {
		return sink.Staging{}, err
	}
	return sink.Staging{Columns: answer.Kept()}, nil
}

func (s *fileSink) Open(ctx context.Context, staging sink.Staging, shard int, place string) (sink.Writer, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	p := &piece{place: place}
	if s.opened[shard] {
		p.section = newQueue(ctx, s.disk.begin(place+".partial")).enter(ctx, 0)
	} else {
		p.section = s.first.enter(ctx, shard)
	}
	s.opened[shard], s.pieces[place] = true, p
	var err error
	p.rows, err = format.NewPiece(p.section, staging.Columns, s.options, shard)
	p.isAlone = p.section.queue != s.first
	return p, err
}

// join makes one file of the pieces that stand, and gives its path.
func (s *fileSink) join(staged []sink.Staged, path string) (string, error) {
	var pieces []*piece
	var written []*format.Piece
	for _, one := range staged {
		pieces = append(pieces, s.pieces[one.Object.URI])
		written = append(written, s.pieces[one.Object.URI].rows)
	}
	file := pieces[0].section.queue.file
	if len(pieces) > 1 && slices.ContainsFunc(pieces, func(p *piece) bool { return p.isAlone }) {
		file = s.disk.begin(path)
		for _, p := range pieces {
			if err := p.section.copyTo(file); err != nil {
				return "", err
			}
		}
	}
	if err := format.End(file, written); err != nil {
		return "", err
	}
	object, err := file.Finish()
	return object.URI, err
}

// piece is one attempt at a shard.
type piece struct {
	place   string
	section *section
	// isAlone says that it has a file of its own.
	isAlone bool
	rows    *format.Piece
	count   int64
}

func (p *piece) Write(_ int, record arrow.RecordBatch) error {
	p.count += record.NumRows()
	return p.rows.Write(record)
}

func (p *piece) Finish() (sink.Staged, error) {
	if err := p.rows.Close(); err != nil {
		return sink.Staged{}, err
	}
	return sink.Staged{Rows: p.count, Object: blob.Object{URI: p.place}}, p.section.finish()
}
