// Package statedb opens the file in which the stand-ins keep objects, tasks and events. They share it so that
// an object and its event commit together.
package statedb

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
)

// Open opens or creates the file in a folder. A commit reaches the operating system before it returns, so it
// survives the death of the process, but only Close forces it to disk.
func Open(dir string) (*bbolt.DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "services.db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		NoSync:       true,
		NoGrowSync:   true,
		NoStatistics: true,
		FreelistType: bbolt.FreelistMapType,
		Timeout:      5 * time.Second,
	})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

// Close forces the file to disk and closes it.
func Close(db *bbolt.DB) error { return errors.Join(db.Sync(), db.Close()) }

// Ensure creates the tables that are missing.
func Ensure(db *bbolt.DB, tables ...[]byte) error {
	return db.Update(func(tx *bbolt.Tx) error {
		for _, name := range tables {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return nil
	})
}

// Get reads a record, or returns nil if there is none.
func Get[T any](table *bbolt.Bucket, key string) (*T, error) {
	data := table.Get([]byte(key))
	if data == nil {
		return nil, nil
	}
	record := new(T)
	return record, json.Unmarshal(data, record)
}

// Put writes a record.
func Put(table *bbolt.Bucket, key string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return table.Put([]byte(key), data)
}

// NextID gives a number that the table has not given before. It starts from the time, so that it also differs
// from those of a state folder that was since deleted.
func NextID(table *bbolt.Bucket, now time.Time) (int64, error) {
	id := max(now.UnixMicro(), int64(table.Sequence())+1)
	return id, table.SetSequence(uint64(id))
}

// Key spells numbers so that keys sort as they do.
func Key(numbers ...int64) []byte {
	var key []byte
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, uint64(n))
	}
	return key
}

// Number reads the first number of a Key.
func Number(key []byte) int64 { return int64(binary.BigEndian.Uint64(key)) }
