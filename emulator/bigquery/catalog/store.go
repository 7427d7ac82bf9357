// Package catalog keeps what the stand-in knows: datasets, tables, routines and job records.
//
// A table's rows are Parquet files that never change. A statement writes new files, and one
// commit then swaps them in together with the job's record, so a kill leaves both or neither.
package catalog

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bq "google.golang.org/api/bigquery/v2"
)

const (
	datasetBucket = "datasets"
	tableBucket   = "tables"
	routineBucket = "routines"
	clockBucket   = "clock"
)

type entry struct {
	Name    Name
	Dataset *bq.Dataset `json:",omitempty"`
	Table   *Table      `json:",omitempty"`
	Routine *bq.Routine `json:",omitempty"`
	Stamp   int64       `json:",omitempty"`
}

// Store is the catalog on disk.
type Store struct {
	db  *bbolt.DB
	dir string
	now func() time.Time

	committing sync.Mutex
	// publishing keeps a record from being read before the state that was committed with it, or a
	// job would be done while its table was not yet there.
	publishing sync.RWMutex

	mu      sync.Mutex
	state   *State
	readers map[int64]int // by the stamp of the state that they pinned
	retired []retiredFile
}

// retiredFile is a file that states up to a stamp may still use.
type retiredFile struct {
	name  string
	stamp int64
}

// Open opens the catalog in dir, and removes what an interrupted process left there.
func Open(dir string, now func() time.Time) (*Store, error) {
	s := &Store{dir: dir, now: now, readers: map[int64]int{}, state: &State{
		dir:      filepath.Join(dir, "tables"),
		datasets: map[Name]*bq.Dataset{},
		tables:   map[Name]*Table{},
		routines: map[Name]*bq.Routine{},
		past:     map[Name][]version{},
	}}
	err := os.MkdirAll(s.state.dir, 0o700)
	if err != nil {
		return nil, err
	}
	s.db, err = bbolt.Open(filepath.Join(dir, "catalog.db"), 0o600, &bbolt.Options{Timeout: 5 * time.Second})
	if err != nil {
		return nil, fmt.Errorf("open the local BigQuery's data in %s, which only one process can use at a time: %w",
			dir, err)
	}
	if err := errors.Join(s.load(), os.RemoveAll(s.ScratchDir()), os.Mkdir(s.ScratchDir(), 0o700)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) load() error {
	for _, bucket := range []string{datasetBucket, tableBucket, routineBucket, clockBucket} {
		entries, err := Records[entry](s, bucket, "")
		if err != nil {
			return err
		}
		for _, e := range entries {
			switch bucket {
			case datasetBucket:
				s.state.datasets[e.Name] = e.Dataset
			case tableBucket:
				s.state.tables[e.Name] = e.Table
			case routineBucket:
				s.state.routines[e.Name] = e.Routine
			case clockBucket:
				s.state.stamp = e.Stamp
			}
		}
	}
	files, err := os.ReadDir(s.state.dir)
	used := s.state.fileNames()
	for _, file := range files {
		if !used[file.Name()] {
			err = errors.Join(err, os.Remove(s.state.Path(file.Name())))
		}
	}
	return err
}

// Close releases the catalog.
func (s *Store) Close() error { return s.db.Close() }

// Now is the stand-in's time.
func (s *Store) Now() time.Time { return s.now().UTC().Truncate(time.Microsecond) }

// Dir is the folder that holds all of the stand-in's data.
func (s *Store) Dir() string { return s.dir }

// ScratchDir holds files that need not outlast the process.
func (s *Store) ScratchDir() string { return filepath.Join(s.dir, "scratch") }

// NewFileName names a file that a commit may add to a table.
func NewFileName() string { return rand.Text() + ".parquet" }

// Path is where a table's file is.
func (s *State) Path(file string) string { return filepath.Join(s.dir, file) }

func (s *State) fileNames() map[string]bool {
	names := map[string]bool{}
	add := func(table *Table) {
		for _, file := range table.Files {
			names[file.Name] = true
		}
	}
	for name, table := range s.tables {
		add(table)
		for _, earlier := range s.past[name] {
			add(earlier.table)
		}
	}
	return names
}

// Current returns the latest state, for reading metadata. Its files may go at any moment.
func (s *Store) Current() *State {
	state, release := s.Pin()
	release()
	return state
}

// Pin returns the latest state, whose files stay until release is called.
func (s *Store) Pin() (_ *State, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := *s.state
	state.Now = s.Now()
	s.readers[state.stamp]++
	return &state, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.readers[state.stamp]--; s.readers[state.stamp] == 0 {
			delete(s.readers, state.stamp)
		}
		s.removeRetired()
	}
}

func (s *Store) removeRetired() {
	oldest := s.state.stamp
	for stamp := range s.readers {
		oldest = min(oldest, stamp)
	}
	s.retired = slices.DeleteFunc(s.retired, func(file retiredFile) bool {
		if file.stamp >= oldest {
			return false
		}
		_ = os.Remove(s.state.Path(file.name)) // or else the next Open does
		return true
	})
}

// Discard removes those of these new files that no commit has added to a table.
func (s *Store) Discard(files []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.state.fileNames()
	for _, file := range s.retired {
		used[file.name] = true
	}
	for _, name := range files {
		if !used[name] {
			_ = os.Remove(s.state.Path(name)) // or else the next Open does
		}
	}
}

// Commit applies changes to the latest state and stores the result, all or nothing.
func (s *Store) Commit(changes ...Change) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	before := s.Current()
	draft := before.Draft()
	for name, table := range before.tables {
		if before.expired(table) {
			draft.DropTable(name)
		}
	}
	for _, change := range changes {
		if err := change(draft); err != nil {
			return err
		}
	}
	var retired []retiredFile
	if draft.changesTables() {
		draft.PutRecord(clockBucket, "stamp", entry{Stamp: draft.tick()})
		draft.remember(before)
		kept := draft.fileNames()
		for name := range before.fileNames() {
			if !kept[name] {
				retired = append(retired, retiredFile{name, before.stamp})
			}
		}
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	if err := s.db.Update(draft.store); err != nil {
		return fmt.Errorf("store the local BigQuery's catalog: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.retired = &draft.State, append(s.retired, retired...)
	s.removeRetired()
	return nil
}

func (d *Draft) changesTables() bool {
	for place := range d.writes {
		if place[0] == tableBucket {
			return true
		}
	}
	return false
}

func (d *Draft) store(tx *bbolt.Tx) error {
	for place, record := range d.writes {
		bucket, err := tx.CreateBucketIfNotExists([]byte(place[0]))
		if err != nil {
			return err
		}
		var encoded []byte
		if record == nil {
			err = bucket.Delete([]byte(place[1]))
		} else if encoded, err = json.Marshal(record); err == nil {
			err = bucket.Put([]byte(place[1]), encoded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Record reads what Draft.PutRecord stored, or is nil.
func Record[T any](s *Store, bucket, key string) (record *T, err error) {
	s.publishing.RLock()
	defer s.publishing.RUnlock()
	err = s.db.View(func(tx *bbolt.Tx) error {
		if b := tx.Bucket([]byte(bucket)); b != nil && b.Get([]byte(key)) != nil {
			return json.Unmarshal(b.Get([]byte(key)), &record)
		}
		return nil
	})
	return record, err
}

// Records reads the records whose keys start with prefix.
func Records[T any](s *Store, bucket, prefix string) (records []*T, err error) {
	s.publishing.RLock()
	defer s.publishing.RUnlock()
	err = s.db.View(func(tx *bbolt.Tx) error {
		b := tx.Bucket([]byte(bucket))
		if b == nil {
			return nil
		}
		cursor := b.Cursor()
		start := []byte(prefix)
		for key, stored := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, stored = cursor.Next() {
			records = append(records, new(T))
			if err := json.Unmarshal(stored, records[len(records)-1]); err != nil {
				return err
			}
		}
		return nil
	})
	return records, err
}
