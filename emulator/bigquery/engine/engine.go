// Package engine reads and writes tables: it runs translated SQL, makes files of the results and
// commits them. Queries, loads and streams all write through it.
//
// A Session's methods unwind on an error as failure.Must does; Engine.Do returns that error.
package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/storage"
	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/quota"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Engine is the stand-in's data and what computes on it.
type Engine struct {
	Store    *catalog.Store
	Limits   quota.Limits
	Analyzer analyzer.Analyzer
	// Storage holds the files of loads and extracts. It may be nil.
	Storage *storage.Client
	// Sessions holds, by ID, the analyzer.Scope that each of BigQuery's sessions keeps between jobs.
	Sessions sync.Map

	db *duck.DB
}

// Open opens the data in dir. The analyzer and DuckDB start only when they are needed.
func Open(dir string, now func() time.Time, files *storage.Client) (*Engine, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	store, err := catalog.Open(dir, now)
	if err != nil {
		return nil, err
	}
	return &Engine{Store: store, Storage: files, db: duck.New(filepath.Join(store.ScratchDir(), "spill"))}, nil
}

// Close releases the data.
func (e *Engine) Close() error { return errors.Join(e.db.Close(), e.Store.Close()) }

// Session is one job's or one request's use of the engine.
type Session struct {
	*Engine
	Context context.Context
	// State is what the session sees, until Refresh.
	State *catalog.State
	// Location is where the session's datasets must be. If it is empty, they may be anywhere.
	Location string

	release  func()
	conn     *duck.Conn
	newFiles []string
	scratch  []string
	counted  map[catalog.Name]bool
}

// Do runs work in a session, and afterwards removes the files that it did not commit.
func (e *Engine) Do(ctx context.Context, work func(*Session)) error {
	s := &Session{Engine: e, Context: ctx, counted: map[catalog.Name]bool{}}
	s.State, s.release = e.Store.Pin()
	defer s.end()
	return s.Try(func() { work(s) })
}

// Try runs work, and returns what it raised. Whatever fails in a session that was stopped, fails for that reason.
func (s *Session) Try(work func()) error {
	err := failure.Catch(work)
	if stop := context.Cause(s.Context); err != nil && stop != nil {
		return stop
	}
	return err
}

func (s *Session) end() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.release()
	if len(s.newFiles) > 0 {
		s.Store.Discard(s.newFiles)
	}
	for _, path := range s.scratch {
		_ = os.Remove(path) // or else the next Open does
	}
}

func must[T any](v T, err error) T { return failure.Must(v, err) }

// Refresh lets the session see the latest state.
func (s *Session) Refresh() {
	s.release()
	s.State, s.release = s.Store.Pin()
}

// Conn is the session's connection to DuckDB.
func (s *Session) Conn() *duck.Conn {
	if s.conn == nil {
		s.conn = must(s.db.Connect(s.Context))
	}
	return s.conn
}

// Scope resolves names in a project, as the session sees it.
func (s *Session) Scope(project string) *analyzer.Scope {
	return &analyzer.Scope{Analyzer: &s.Analyzer, State: s.State, Project: project}
}

// Translator translates against what the session sees.
func (s *Session) Translator() *translate.Translator { return translate.New(s.Conn(), s.Scope("")) }

// Fetch returns the rows of a small result of DuckDB's, whose columns have these types.
func (s *Session) Fetch(sql string, columns ...schema.Field) [][]any {
	return must(s.Conn().Query(s.Context, sql, columns))
}

// ScratchPath names a file that goes when the session ends.
func (s *Session) ScratchPath() string {
	s.scratch = append(s.scratch, filepath.Join(s.Store.ScratchDir(), catalog.NewFileName()))
	return s.scratch[len(s.scratch)-1]
}

// Commit makes changes last, all or none, unless the session has been cancelled.
func (s *Session) Commit(changes ...catalog.Change) {
	failure.Check(context.Cause(s.Context))
	failure.Check(s.Store.Commit(changes...))
}

// Conflict says that another writer changed a table between a session's reading and its commit.
type Conflict struct{ Table catalog.Name }

func (c *Conflict) Error() string {
	return "Could not serialize access to table " + c.Table.String() + " due to concurrent update"
}

// Retry runs work on the latest state, and after a Conflict up to three times more, as BigQuery does.
func (s *Session) Retry(work func(rerun bool)) {
	for reruns := 0; ; reruns++ {
		s.Refresh()
		err := failure.Catch(func() { work(reruns > 0) })
		if _, conflicted := errors.AsType[*Conflict](err); !conflicted || reruns == 3 {
			failure.Check(err)
			return
		}
	}
}

// CheckLocation refuses a dataset that is missing, or not in the session's location.
func (s *Session) CheckLocation(name catalog.Name) {
	if location := must(s.State.Dataset(name)).Location; s.Location != "" && !strings.EqualFold(location, s.Location) {
		failure.Check(failure.NotFound.New("Not found: Dataset %s was not found in location %s",
			name.Parent(), s.Location))
	}
}

// Count applies a rate limit to a table, the first time that the session writes to it. A script's
// statements take milliseconds here but seconds in BigQuery, where they never reach such a limit.
func (s *Session) Count(table catalog.Name, limit func() error) {
	if !s.counted[table] {
		failure.Check(limit())
		s.counted[table] = true
	}
}

// CountUpdate counts a change of a table other than by DML or streaming.
func (s *Session) CountUpdate(table *catalog.Table) {
	s.Count(table.Name, func() error { return s.Limits.Update(table, s.State.Now) })
}
