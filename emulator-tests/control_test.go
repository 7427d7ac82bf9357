package emulatortests

import "testing"

func TestAMarkerThatCountsItsFilesLoadsOnlyThemAll(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, trigger: {files: "gs://b/{set}/*.csv", marker: "gs://b/{set}/all.ctl"},
		  from: {control: {name: "*.ctl", rows: 'rows=(\d+)'}}, to: {table: t}}`)
	w.put("gs://b/one/a.csv", numbered(0, 2))
	w.put("gs://b/one/all.ctl", "rows=5\n")
	w.drain()
	w.failed(w.reports()[0], "all.ctl", "5 rows", "there are 2")
	w.put("gs://b/one/b.csv", numbered(2, 3))
	w.put("gs://b/one/all.ctl", "rows=5\n")
	w.drain()
	w.holds("SELECT COUNT(*) FROM t", "5")
}
