package gcs

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/statedb"
)

// Content up to maxInline lies in the database, where a write costs least. Larger content is a file named for its
// generation, which is in place before the object commits and goes only after its deletion has.
const maxInline = 16 << 10

func (s *Server) blobPath(generation int64) string {
	return filepath.Join(s.blobDir, strconv.FormatInt(generation, 10))
}

type inlineContent struct{ *bytes.Reader }

func (inlineContent) Close() error { return nil }

// openContent returns content that stays readable after the transaction, and after the object's deletion.
func (s *Server) openContent(tx *bbolt.Tx, o *object) (io.ReadSeekCloser, error) {
	if o.Size <= maxInline {
		return inlineContent{
			bytes.NewReader(bytes.Clone(tx.Bucket([]byte(contentTable)).Get(statedb.Key(o.Generation)))),
		}, nil
	}
	file, err := os.Open(s.blobPath(o.Generation))
	if errors.Is(err, os.ErrNotExist) {
		return nil, errOvertaken
	}
	return file, err
}

// errOvertaken says that an object was replaced or deleted after the transaction that found it began.
var errOvertaken = errors.New("the object's content is gone")

// open finds an object and opens its content.
func (s *Server) open(ref reference) (found *object, content io.ReadSeekCloser, err error) {
	look := func(tx *bbolt.Tx) error {
		live, err := ref.find(tx)
		if err != nil {
			return err
		}
		found = &live.object
		content, err = s.openContent(tx, found)
		return err
	}
	if err = s.db.View(look); errors.Is(err, errOvertaken) {
		err = s.db.Update(look) // No writer can overtake this one.
	}
	return found, content, err
}

func (s *Server) copyContent(tx *bbolt.Tx, from *object, generation int64) error {
	table := tx.Bucket([]byte(contentTable))
	if from.Size > maxInline {
		if err := os.Link(s.blobPath(from.Generation), s.blobPath(generation)); err != nil {
			return err
		}
	}
	return table.Put(statedb.Key(generation), append([]byte{}, table.Get(statedb.Key(from.Generation))...))
}

func (s *Server) dropContent(tx *bbolt.Tx, o *object) error {
	if path := s.blobPath(o.Generation); o.Size > maxInline {
		tx.OnCommit(func() { _ = os.Remove(path) })
	}
	return tx.Bucket([]byte(contentTable)).Delete(statedb.Key(o.Generation))
}

// dropStrayFiles removes unfinished uploads, and files whose object never committed or is gone.
func (s *Server) dropStrayFiles() error {
	if err := errors.Join(
		os.RemoveAll(s.tempDir),
		os.MkdirAll(s.tempDir, 0o700),
		os.MkdirAll(s.blobDir, 0o700),
	); err != nil {
		return err
	}
	files, err := os.ReadDir(s.blobDir)
	if err != nil {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) error {
		for _, file := range files {
			generation, err := strconv.ParseInt(file.Name(), 10, 64)
			key, _ := tx.Bucket([]byte(contentTable)).Cursor().Seek(statedb.Key(generation))
			if err == nil && !bytes.Equal(key, statedb.Key(generation)) {
				_ = os.Remove(s.blobPath(generation))
			}
		}
		return nil
	})
}

// spool gathers the content of a new object.
type spool struct {
	dir      string
	size     int64
	inline   []byte
	file     *os.File
	crc, md5 hash.Hash
}

func (s *Server) newSpool() *spool {
	return &spool{dir: s.tempDir, inline: []byte{}, crc: crc32.New(crc32.MakeTable(crc32.Castagnoli)), md5: md5.New()}
}

func (sp *spool) Write(p []byte) (n int, err error) {
	if sp.file == nil && sp.size+int64(len(p)) > maxInline {
		if sp.file, err = os.CreateTemp(sp.dir, ""); err != nil {
			return 0, err
		}
		if _, err := sp.file.Write(sp.inline); err != nil {
			return 0, err
		}
		sp.inline = []byte{}
	}
	if sp.file == nil {
		sp.inline, n = append(sp.inline, p...), len(p)
	} else {
		n, err = sp.file.Write(p)
	}
	sp.size += int64(n)
	sp.crc.Write(p[:n])
	sp.md5.Write(p[:n])
	return n, err
}

// discard removes what did not become an object.
func (sp *spool) discard() {
	if sp.file != nil {
		sp.file.Close()
		os.Remove(sp.file.Name())
	}
	sp.inline = nil
}

// commit makes the spooled content an object. The draft's checksums, where it has any, must be the content's.
func (s *Server) commit(draft *object, conds conditions, sp *spool) error {
	crc, sum := base64.StdEncoding.EncodeToString(sp.crc.Sum(nil)), base64.StdEncoding.EncodeToString(sp.md5.Sum(nil))
	if draft.CRC32C != "" && draft.CRC32C != crc {
		return invalid("Provided CRC32C %q doesn't match calculated CRC32C %q.", draft.CRC32C, crc)
	}
	if draft.MD5 != "" && draft.MD5 != sum {
		return invalid("Provided MD5 hash %q doesn't match calculated MD5 hash %q.", draft.MD5, sum)
	}
	if draft.Size, draft.CRC32C = sp.size, crc; draft.ComponentCount == 0 {
		draft.MD5 = sum
	}
	return s.db.Update(func(tx *bbolt.Tx) error {
		return s.create(tx, draft, conds, func(generation int64) error {
			if sp.file != nil {
				if err := errors.Join(sp.file.Close(), os.Rename(sp.file.Name(), s.blobPath(generation))); err != nil {
					return err
				}
			}
			return tx.Bucket([]byte(contentTable)).Put(statedb.Key(generation), sp.inline)
		})
	})
}
