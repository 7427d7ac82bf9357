package main

import (
	"strings"
	"testing"
)

func TestACommandSharesItsWorkAmongTheCoresUnlessThatChangesItsFiles(t *testing.T) {
	u := newUser(t, `pipelines:
  messages: {kind: read, from: {table: d.shared}, to: {topic: out}}
  files: {kind: read, from: {table: d.shared}, to: {files: "gs://out/a/"}}`)
	const count = 40_000
	large := u.file("large.csv", "id,text\n"+strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", count))
	report := u.report(0, "load", large, "d.shared")
	u.same(report.Shards, 2)
	u.same(report.Rows.Inserted, int64(count))
	u.same(u.report(0, "load", large, "d.whole", "--set", "shard_size=1GiB").Shards, 1)
	u.same(u.report(0, "run", "messages").Shards, 2)
	u.same(u.report(0, "run", "files").Shards, 1)
}
