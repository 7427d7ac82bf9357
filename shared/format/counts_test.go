package format_test

import (
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/format/input"
)

func TestTrailer(t *testing.T) {
	const counted = `from.trailer=T,(\d+)`
	file := func(text, want string) feed { return feed{listed("a.csv", text), counted, want} }
	checkFeeds(t,
		file("id,v\n1,a\n2,b\nT,002\r\n\r\n", "id,v|1,a|2,b"),
		file("id,v\n1,\"a\nb\"\n2\n\nT,2", "id,v|1,\"a|b\"|bad a.csv:4"),
		file("id,v\nT,0\n", "id,v"),
		file("id,v\nT,1\n", "!trailer of gs://b/in/a.csv|1 rows|there are 0"),
		file("id,v\n1,a\n2,b\nT,3\n", "!trailer|3 rows|there are 2"),
		file("id,v\n1,a\nAT,1\n", `!a.csv|"AT,1"|from.trailer|cut off`),
		file(gzipped("id,v\n1,a\nT,1\n"), "id,v|1,a"),
		file(zipped("a.csv", "id\n1\nT,1\n", "b.csv", "id\n2\n3\nT,2\n"), "id|1|2|3"),
		file(zipped("a.csv", "id\n1\nT,2\n", "b.csv", "id\n2\n3\nT,1\n"), "!trailer of gs://b/in/a.csv/a.csv"),
		file(converted(t, "id\n1\n", "a.xlsx"), "!from.trailer|only to text"),
		feed{listed("a", "{\"id\":1}\n{\"rows\":1}\n"), `from.trailer=."rows":(\d+)`, "id|1"},
		feed{listed("a", "id\n1\nsum\nEOF\n"), "from.trailer=EOF  from.skip_footer=1", "id|1"},
	)
	check(t, example{name: "empty.csv", options: input.Options{Trailer: "T"}, want: "!empty.csv|from.trailer"})
}

func TestTheTrailerIsCheckedInAnyShards(t *testing.T) {
	body := "id,v\n" + strings.Repeat("1,a\n", 9) + "x,\"b\nc\"\n"
	for size := 3; size < 40; size++ {
		for trailer, isRight := range map[string]bool{"TRAILER,10\n\n": true, "TRAILER,11\n": false, "": false} {
			job := jobOf(body+trailer, input.Options{Trailer: `TRAILER,(\d+)`})
			if got := checkShards(t, job, size); (got.Rows == 10) != isRight {
				t.Errorf("%q in shards of %d: %d rows", trailer, size, got.Rows)
			}
		}
	}
}

func TestControl(t *testing.T) {
	const settings = `from.control={name: "*.ctl", rows: ',(\d+)$'}`
	const a, b = "id\n1\n", "id\n2\n3\n"
	for _, c := range []struct {
		files []string
		want  string
	}{
		{listed("a.csv", a, "b.csv", b, "all.ctl", "total,3\r\n"), "id|1|2|3"},
		{listed("a.csv", a, "b.csv", b, "all.CTL", "file,rows\nout/A.csv,1\nb.csv,2"), "id|1|2|3"},
		{listed("a.csv", a, "b.csv", b, "a.ctl", "rows,1", "b.ctl", "rows,2"), "id|1|2|3"},
		{listed("a.csv", a, "b.csv", b, "a.ctl", "rows,2", "b.ctl", "rows,1"), "!a.ctl, for a.csv,|2 rows|there are 1"},
		{listed("a.csv", a, "b.csv", b, "all.ctl", "a.csv,2\nb.csv,1"), "!all.ctl, for a.csv,|2 rows"},
		{listed("a.csv", a, "all.ctl", "a.csv,1\nb.csv,2"), "!all.ctl|2 rows of files that the delivery lacks"},
		{listed("a.csv", a, "b.csv", b, "all.ctl", "a.csv,1"), "!all.ctl|0 rows|there are 2"},
		{listed("a.csv", "id\n", "all.ctl", "total,3"), "!all.ctl|3 rows|there are 0"},
		{listed("a.csv", a, "all.ctl", "done"), "!all.ctl|from.control.rows"},
		{listed("a.csv", a), "!no control file"},
	} {
		checkFeeds(t,
			feed{c.files, settings, c.want},
			feed{listed("a.zip", zipped(c.files...)), settings, c.want},
			feed{listed("a.tgz", gzipped(tarred(c.files...))), settings, c.want},
		)
	}
}
