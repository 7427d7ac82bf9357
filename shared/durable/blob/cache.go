package blob

import (
	"bytes"
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"
)

const (
	// Small is the size up to which an object is worth holding whole.
	Small = 1 << 20
	// cacheBytes is what an instance spends on objects that it may read again.
	cacheBytes = 32 << 20
	// entryBytes is about what a cached object takes besides its content.
	entryBytes = 300
)

// cache holds the objects that were last read or written. Its zero value is ready.
type cache struct {
	mu      sync.Mutex
	byURI   *simplelru.LRU[string, cached]
	bytes   int
	reading singleflight.Group
}

type cached struct {
	generation int64
	content    []byte
}

func (c *cache) get(object Object) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byURI == nil {
		return nil, false
	}
	held, found := c.byURI.Get(object.URI)
	return held.content, found && (object.Generation == 0 || object.Generation == held.generation)
}

func (c *cache) add(object Object, content []byte) {
	if len(content) > cacheBytes/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byURI == nil {
		evicted := func(_ string, held cached) { c.bytes -= cap(held.content) + entryBytes }
		c.byURI, _ = simplelru.NewLRU(math.MaxInt, evicted) // Only a size below one fails.
	}
	c.byURI.Remove(object.URI)
	c.byURI.Add(object.URI, cached{object.Generation, content})
	c.bytes += cap(content) + entryBytes
	for c.bytes > cacheBytes {
		c.byURI.RemoveOldest()
	}
}

// Recall gives an object's content, from memory if this process has had it lately. Leave out the generation only for
// a name whose content never changes. The content is shared, and must not be written to.
func (s *Store) Recall(ctx context.Context, object Object) ([]byte, error) {
	if content, found := s.cache.get(object); found {
		return content, nil
	}
	content, err, _ := s.cache.reading.Do(object.ID(), func() (any, error) {
		content := bytes.NewBuffer(make([]byte, 0, max(object.Size, 0)+bytes.MinRead))
		err := s.CopyTo(ctx, content, object)
		if err == nil {
			s.cache.add(object, content.Bytes())
		}
		return content.Bytes(), err
	})
	return content.([]byte), err
}

// Keep lets Recall give an object that this process has just written.
func (s *Store) Keep(object Object, content []byte) { s.cache.add(object, content) }
