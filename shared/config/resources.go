package config

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// complete fills in what follows from other settings. Files are found from dir.
func (c *Config) complete(dir string) {
	for name, connection := range c.Connections {
		if file := connection.Credentials.File; file != "" && !filepath.IsAbs(file) {
			connection.Credentials.File = filepath.Join(dir, file)
			c.Connections[name] = connection
		}
	}
	for name, p := range c.Pipelines {
		p.Reload = p.Reload || p.From.Reload || p.To.Reload
		p.To.AllowEmpty = p.To.AllowEmpty || p.From.AllowEmpty || p.AllowEmpty
		p.From.Reload, p.To.Reload, p.From.AllowEmpty, p.AllowEmpty = false, false, false, false
		p.applyEnvelope()
		// A file's name says what it holds.
		plain, _ := CutPGPEnding(strings.ToLower(p.To.Name))
		if codec := map[string]string{".gz": "gzip", ".zst": "zstd"}[path.Ext(plain)]; codec != "" {
			p.To.Compression, plain = cmp.Or(p.To.Compression, codec), strings.TrimSuffix(plain, path.Ext(plain))
		}
		formats := map[string]string{
			".jsonl":   "jsonl",
			".ndjson":  "jsonl",
			".json":    "jsonl",
			".parquet": "parquet",
			".avro":    "avro",
			".xlsx":    "xlsx",
		}
		p.To.Format = cmp.Or(p.To.Format, formats[path.Ext(plain)])
		c.Pipelines[name] = p
	}
}

// Names lists the user's pipelines in order.
func (c *Config) Names() []string {
	isOwn := func(name string) bool { return c.Audit != nil && IsAudit(name) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Pipelines)), isOwn)
}

// Buckets lists the buckets that the config names.
func (c *Config) Buckets() []string {
	names := []string{c.Staging.Bucket}
	for _, p := range c.Pipelines {
		for _, uri := range []string{p.Trigger.Files, p.Trigger.Marker, p.From.Folder, p.To.Files, p.Errors.To,
			p.Archive.Succeeded, p.Archive.Failed} {
			names = append(names, BucketOf(uri))
		}
	}
	return distinct(names)
}

// Topics lists the topics that the config names.
func (c *Config) Topics() []string {
	var names []string
	for _, p := range c.Pipelines {
		names = append(names, p.Trigger.Topic, p.To.Topic, p.Notify.Topic)
	}
	return distinct(names)
}

// BucketOf gives the bucket of a gs:// URI. That of a remote has none.
func BucketOf(uri string) string {
	if IsRemote(uri) {
		return ""
	}
	bucket, _, _ := strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
	return bucket
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
