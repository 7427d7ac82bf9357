package format_test

import (
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/pipe/pipetest"
)

func TestUnnest(t *testing.T) {
	const orders = `{"id":1,"lines":[{"sku":"a","qty":2},{"sku":"b"}],"tags":["1","x"]}` + "\n" +
		`{"id":2,"lines":[]}` + "\n" +
		`{"id":3,"lines":[{"sku":"c","qty":1.5}],"tags":["7"]}`
	const nested = `<all><o id="1"><ls n="2"><l><sku>a</sku></l><l><sku>b</sku></l></ls></o>` +
		`<o id="2"/><o id="3"><ls/></o></all>`
	file := func(text, settings, want string) feed {
		return feed{listed("a", text), "columns.unnest=" + settings, want}
	}
	checkFeeds(
		t,
		file(orders, "lines  columns.select=[id, lines.sku, lines.qty]", "id,sku,qty|1,a,2|1,b,|3,c,1.5"),
		file(
			orders,
			"lines  columns.select=[lines.qty]  columns.cast.qty=INT64  columns.add.at.meta=line",
			"qty,at|2,1|,1|2,3",
		),
		file(orders, "lines  columns.select=[id]", "id|1|1|3"),
		file(orders, "lines  columns.drop=[lines, tags]", "id|1|1|3"),
		file(orders, "tags  columns.drop=lines  columns.rename.tags=tag  columns.cast.tag=INT64", "id,tag|3,7|bad a:1"),
		file(orders, "line", "!columns.unnest|did you mean lines"),
		file(`{"a":[1,null]}`, "a", "!columns.unnest|JSON"),
		file(nested, "ls.l  columns.select=[id, ls.n, ls.l.sku]", "id,n,sku|1,2,a|1,2,b"),
		file(
			strings.Replace(nested, "<l><sku>b</sku></l>", "", 1),
			"ls.l  columns.select=[id, ls.l.sku]",
			"id,sku|1,a",
		),
	)
}

func TestUnnestCopiesALargeRowAPieceAtATime(t *testing.T) {
	const count = 2100 // Together the copies are past what one array can hold.
	b := pipetest.New(t)
	b.Put("in/a", `{"note":"`+strings.Repeat("x", 1<<20)+`","n":[`+strings.Repeat("1,", count-1)+`1]}`+"\n"+`{"n":[]}`)
	seal := must(b.Pipe(b.Settings("columns.unnest=n"), &spellingSink{quiet: true}).Run(t.Context()))
	b.Same("rows written and ignored", []int64{seal.Manifest.Rows(), seal.Counts.Ignored}, []int{count, 1})
}
