package convert

import (
	"context"
	"io"
	"sync"
)

const (
	blockBytes = 1 << 20
	// mostBlocks bounds what a section holds until its turn.
	mostBlocks = 64
)

// queue lets numbered writers, which run at once, add their bytes to one file in the order of their numbers.
type queue struct {
	ctx  context.Context
	file *upload

	mutex sync.Mutex
	// turns has a channel for each number, which is closed once all before it have finished.
	turns map[int]chan struct{}
	spare [][]byte
}

func newQueue(ctx context.Context, file *upload) *queue {
	q := &queue{ctx: ctx, file: file, turns: map[int]chan struct{}{}}
	close(q.turn(0))
	return q
}

func (q *queue) turn(number int) chan struct{} {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.turns[number] == nil {
		q.turns[number] = make(chan struct{})
	}
	return q.turns[number]
}

func (q *queue) takeBlock() []byte {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if len(q.spare) == 0 {
		return make([]byte, 0, blockBytes)
	}
	block := q.spare[len(q.spare)-1]
	q.spare = q.spare[:len(q.spare)-1]
	return block[:0]
}

func (q *queue) giveBack(blocks [][]byte) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.spare = append(q.spare, blocks...)
}

// section is one writer's bytes. It holds them in memory until its turn.
type section struct {
	ctx   context.Context
	queue *queue
	turn  chan struct{}
	pass  func()

	held       [][]byte
	hasTurn    bool
	begin, end int64
}

// enter starts a section. If its context ends before it is finished, its turn passes on without it.
func (q *queue) enter(ctx context.Context, number int) *section {
	s := &section{ctx: ctx, queue: q, turn: q.turn(number), pass: sync.OnceFunc(func() { close(q.turn(number + 1)) })}
	context.AfterFunc(ctx, func() {
		select {
		case <-s.turn:
			s.pass()
		case <-q.ctx.Done():
		}
	})
	return s
}

func (s *section) Write(bytes []byte) (int, error) {
	for rest := bytes; len(rest) > 0; {
		if err := s.takeTurn(len(s.held) > mostBlocks); err != nil {
			return 0, err
		}
		if s.hasTurn {
			_, err := s.queue.file.Write(rest)
			return len(bytes), err
		}
		if len(s.held) == 0 || len(s.held[len(s.held)-1]) == blockBytes {
			s.held = append(s.held, s.queue.takeBlock())
		}
		last := &s.held[len(s.held)-1]
		size := min(len(rest), blockBytes-len(*last))
		*last, rest = append(*last, rest[:size]...), rest[size:]
	}
	return len(bytes), nil
}

// takeTurn writes what is held, if the turn has come or is waited for.
func (s *section) takeTurn(wait bool) error {
	if err := s.ctx.Err(); err != nil || s.hasTurn {
		return err
	}
	select {
	case <-s.turn:
	default:
		if !wait {
			return nil
		}
	}
	select {
	case <-s.turn:
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
	s.hasTurn, s.begin = true, s.queue.file.size
	for _, block := range s.held {
		if _, err := s.queue.file.Write(block); err != nil {
			return err
		}
	}
	s.queue.giveBack(s.held)
	s.held = nil
	return nil
}

func (s *section) finish() error {
	if err := s.takeTurn(true); err != nil {
		return err
	}
	s.end = s.queue.file.size
	s.pass()
	return nil
}

// copyTo copies a finished section.
func (s *section) copyTo(out io.Writer) error { return s.queue.file.copyTo(out, s.begin, s.end) }
