package blob

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Memory gives an empty store that lasts as long as the process.
func Memory() *Store { return &Store{Driver: &memory{objects: map[string]held{}}} }

type memory struct {
	mu             sync.Mutex
	objects        map[string]held
	lastGeneration int64
}

type held struct {
	Object
	content []byte
}

func (m *memory) find(uri string, generation int64) (held, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, exists := m.objects[uri]
	if !exists || generation != 0 && generation != found.Generation {
		return held{}, Missing(uri)
	}
	return found, nil
}

func (m *memory) Stat(_ context.Context, uri string, generation int64) (Object, error) {
	found, err := m.find(uri, generation)
	return found.Object, err
}

func (m *memory) List(_ context.Context, prefix, from string, limit int) ([]Object, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var objects []Object
	for _, uri := range slices.Sorted(maps.Keys(m.objects)) {
		hasRoom := limit == 0 || len(objects) < limit
		if hasRoom && strings.HasPrefix(uri, prefix) && uri >= from {
			objects = append(objects, m.objects[uri].Object)
		}
	}
	return objects, nil
}

func (m *memory) Range(_ context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	found, err := m.find(object.URI, object.Generation)
	if err != nil {
		return nil, err
	}
	if length < 0 {
		length = found.Size
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(found.content), offset, length)), nil
}

func (m *memory) Write(ctx context.Context, uri string, replaces int64, content []byte) (Object, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return Object{}, err
	}
	if m.objects[uri].Generation != replaces {
		return Object{}, fmt.Errorf("writing %s: %w", uri, ErrChanged)
	}
	m.lastGeneration++
	object := Object{
		URI:        uri,
		Generation: m.lastGeneration,
		Size:       int64(len(content)),
		CRC:        Checksum(content),
		Created:    time.Now(),
	}
	m.objects[uri] = held{object, slices.Clone(content)}
	return object, nil
}

type memoryUpload struct {
	bytes.Buffer
	finish func([]byte) (Object, error)
}

func (u *memoryUpload) Finish() (Object, error) { return u.finish(u.Bytes()) }

func (m *memory) Upload(ctx context.Context, uri string, replaces int64) Upload {
	return &memoryUpload{finish: func(content []byte) (Object, error) { return m.Write(ctx, uri, replaces, content) }}
}

func (m *memory) Copy(ctx context.Context, object Object, uri string, replaces int64) error {
	found, err := m.find(object.URI, object.Generation)
	if err != nil {
		return err
	}
	_, err = m.Write(ctx, uri, replaces, found.content)
	return err
}

func (m *memory) Remove(_ context.Context, object Object) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if object.Generation == 0 || m.objects[object.URI].Generation == object.Generation {
		delete(m.objects, object.URI)
	}
	return nil
}

func (m *memory) Close() error { return nil }
