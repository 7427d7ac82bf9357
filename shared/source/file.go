package source

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format/input"
)

// File is an input file, pinned to a generation.
type File struct {
	blob.Object
	// Label is what messages call the file, if not its URI.
	Label string `json:"label,omitempty"`
	// Origin is where the file came from, if the object is only a copy: a file://, sftp:// or s3:// address.
	Origin string `json:"origin,omitempty"`
	// Body is the format of a request's body that was stored as this file.
	Body string `json:"body,omitempty"`
	// Keys are the columns that the file's folders give.
	Keys []FolderKey `json:"keys,omitempty"`
	// Moved, if set, is where its bytes are now.
	Moved *blob.Object `json:"moved,omitempty"`
	// Messages, if set, are the spans of the object that make the file.
	Messages []Message `json:"messages,omitempty"`

	// These are for a file that shares a run: its place among those that waited, counted from 1; the captures that
	// differ from file to file; and its own run, if it has one.
	Place  int               `json:"place,omitempty"`
	Params map[string]string `json:"params,omitempty"`
	Run    string            `json:"run,omitempty"`

	// local is set for a file that is in no bucket.
	local *input.File
}

// FolderKey is a key=value folder in a file's path. A nil Value is NULL.
type FolderKey struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
}

// Local gives a file that only this process can read: one on its disk, or in its memory.
func Local(bytes input.File) File {
	return File{Object: blob.Object{Size: bytes.Size}, Label: bytes.Name, local: &bytes}
}

// Current is the object that holds the file's bytes.
func (f File) Current() blob.Object { return *cmp.Or(f.Moved, &f.Object) }

// Name is what messages call the file.
func (f File) Name() string {
	if len(f.Messages) == 1 {
		return f.Messages[0].Name()
	}
	return cmp.Or(f.Label, f.URI)
}

// ID tells a version of a file from all others, and one message of an object from the next. It is the identity of
// the run that the file, or its one message, has by itself.
func (f File) ID() string {
	if len(f.Messages) > 0 {
		return f.Messages[0].Name()
	}
	return f.Object.ID()
}

// Address is the same for every version of the file, so a corrected file is known by it.
func (f File) Address() string { return cmp.Or(f.Origin, f.URI) }

// Unpinned reports whether the file's generation, size or checksum is still to be asked for.
func (f File) Unpinned() bool { return f.Generation == 0 || f.Size == blob.UnknownSize }

// Bytes gives the file as a format's reader takes it.
func (f File) Bytes(store *blob.Store) input.File {
	if f.local != nil {
		return *f.local
	}
	if f.IsHeldWhole() {
		return f.heldWhole(store)
	}
	open := func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		return store.Range(ctx, f.Current(), offset, length)
	}
	return input.File{Name: f.Name(), Size: f.Size, Range: open}
}

// Key gives the folder in the file's path that names a column, or nil.
func (f File) Key(column string) *FolderKey {
	i := slices.IndexFunc(f.Keys, func(key FolderKey) bool { return schema.SameName(key.Name, column) })
	if i < 0 {
		return nil
	}
	return &f.Keys[i]
}

// KeyValue gives what the file's folders say of a column, as an array of one value.
func (f File) KeyValue(column schema.Field) (arrow.Array, error) {
	key := f.Key(column.Name)
	if key == nil || key.Value == nil {
		return rows.NewNulls(column.ArrowType(), 1), nil
	}
	value, err := params.Parse(column, *key.Value)
	if err != nil {
		reason := "in the folder's name: " + err.Error()
		return nil, &rows.Unreadable{File: f.Name(), Column: column.Name, Reason: reason}
	}
	return value, nil
}
