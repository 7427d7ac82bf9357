package blob

import "context"

// Create is Upload for one of many new objects that may be small. An Upload sets megabytes aside at its start, so
// this begins one only once the content has grown.
func (s *Store) Create(ctx context.Context, uri string) Upload {
	return &growing{ctx: ctx, store: s, uri: uri}
}

type growing struct {
	ctx    context.Context
	store  *Store
	uri    string
	small  []byte
	upload Upload
}

func (g *growing) Write(p []byte) (int, error) {
	const maxSmall = 1 << 20
	if g.upload == nil && len(g.small)+len(p) <= maxSmall {
		g.small = append(g.small, p...)
		return len(p), nil
	}
	if g.upload == nil {
		g.upload = g.store.Upload(g.ctx, g.uri, Absent)
		if _, err := g.upload.Write(g.small); err != nil {
			return 0, err
		}
	}
	return g.upload.Write(p)
}

func (g *growing) Finish() (Object, error) {
	if g.upload == nil {
		return g.store.Write(g.ctx, g.uri, Absent, g.small)
	}
	return g.upload.Finish()
}

// Counting is an Upload that knows how much it has taken.
type Counting struct {
	Upload
	Size int64
}

func (c *Counting) Write(p []byte) (int, error) {
	n, err := c.Upload.Write(p)
	c.Size += int64(n)
	return n, err
}
