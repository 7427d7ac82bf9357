package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
)

const shop = `
pipelines:
  orders:
    kind: write
    description: Orders from the shops
    trigger: {files: "gs://drop/in/{shop}_*.csv", due: "0 6 1 1 *", timezone: Europe/Berlin}
    columns: {add: {shop: {param: shop}}}
    errors: {policy: reject, limit: 90%}
    to: {table: d.orders, mode: merge, keys: id, schema: {id: INT64, total: NUMERIC, shop: STRING}}
    notify: {url: "http://127.0.0.1:1/secret-hook", on: []}
    archive: {succeeded: gs://drop/done/}
  report:
    kind: read
    params: {least: {type: INT64, default: 0}}
    trigger: {schedule: "0 7 1 1 *", timezone: Europe/Berlin}
    from: {query: "SELECT id FROM d.orders WHERE id > @least ORDER BY id"}
    to: {files: gs://drop/out/, format: csv}
  count: {kind: read, from: {query: "SELECT COUNT(*) AS n FROM d.orders"}}
`

// newShop has a console, and a browser to look at it with.
func newShop(t *testing.T) (*dev, *browser) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(hook.Close)
	u := newUser(t, strings.Replace(shop, "http://127.0.0.1:1", hook.URL, 1))
	b := u.browser()
	return u.dev(), b
}

// drop gives the report of a file's run, which is the console's latest.
func (d *dev) drop(name, content string, number int) run.Report {
	d.Helper()
	d.upload(d.Storage, "drop", "in/"+name, content)
	return d.ended(d.Console, number)[0]
}

// downloaded does something that makes the browser save a file, and gives its content.
func (b *browser) downloaded(name string, action func()) string {
	b.Helper()
	b.send("Page.setDownloadBehavior", object{"behavior": "allow", "downloadPath": b.dir})
	action()
	b.eventually("the download of "+name, func() bool {
		info, err := os.Stat(filepath.Join(b.dir, name))
		return err == nil && info.Size() > 0
	})
	return b.read(name)
}

func TestAFailureIsFoundRetriedAndShownAsFixed(t *testing.T) {
	d, b := newShop(t)
	d.sluice("sql", "CREATE SCHEMA d; CREATE TABLE d.orders (id INT64, total NUMERIC, shop STRING)")
	jan := d.drop("north_jan.csv", "id,total,note\n1,5,"+markup+"\n", 1)
	feb := d.drop("north_feb.csv", "id,total\n1,6\n", 2)
	mar := d.drop("south_mar.csv", "id,total,note\n2,7,x\n", 3)
	d.same([]run.Status{jan.Status, feb.Status, mar.Status}, []run.Status{run.Failed, run.Succeeded, run.Failed})
	b.open(d.Console, "The last run of 1 pipeline failed", "Orders from the shops", "on_mismatch", "south_mar.csv")
	b.check("overview")

	b.click("Runs", "File or run")
	b.fill("[name=file]", "jan")
	b.click("Search", "1 run since", "north_jan.csv")
	b.check("search")
	b.fill("[name=file]", jan.Run[:8])
	b.click("Search", "It committed nothing")
	b.check("failed")

	good := d.read("sluice.yaml")
	d.file("sluice.yaml", strings.Replace(good, "keys: id", "keys: id, on_mismtch: skip", 1))
	b.open(d.Console+"/runs/"+jan.Run[:8], "was refused", "did you mean on_mismatch")
	d.file("sluice.yaml", strings.Replace(good, "columns: {", "columns: {select: [id, total], ", 1))
	b.click("Retry", "Nothing has been run yet", feb.Run[:8], "could overwrite")
	d.same(strings.Contains(b.text(), "--force") || strings.Contains(b.text(), "was refused"), false)
	b.check("retry")
	b.click("Retry anyway", "It is a retry of", "Its write took effect")
	d.same(d.rows("SELECT id, total FROM d.orders"), "1,5")
	b.check("succeeded")
	b.click(jan.Run[:8], "failed, fixed", "Fixed by")
	b.open(d.Console, "2 (1 fixed)")

	b.click("Costs", "costliest SQL", "MERGE")
	b.check("costs")
}

func TestAPipelineIsRunPausedAndReplayedFromItsPage(t *testing.T) {
	d, b := newShop(t)
	b.open(d.Console+"/pipelines/orders", "Europe/Berlin; next on", "does not exist yet", "to.keys", "errors.limit")
	d.same(strings.Contains(b.text(), "secret-hook"), false)
	b.click("Run now", "No run was started")
	b.choose(d.file("west_1.csv", "id,total\n1,5\n2,6\n"))
	b.click("Dry run", "A run would do this")
	b.choose("west_1.csv")
	b.click("Run now", "shop = west", "Its write took effect")

	b.click("orders", "2 rows", "NUMERIC")
	b.click("Pause", "What arrives waits")
	d.upload(d.Storage, "drop", "in/east_1.csv", "id,total\n3,7\n")
	d.eventually("the file to wait", func() bool {
		_, text := d.call(http.MethodGet, d.Console+"/pipelines/orders", "")
		return strings.Contains(text, "east_1.csv")
	})
	b.open(d.Console+"/pipelines/orders", "Waiting: 1 input", "gs://drop/in/east_1.csv")
	b.check("pipeline")
	d.same(d.rows("SELECT COUNT(*) FROM d.orders"), "2")
	b.click("Resume")
	d.ended(d.Console, 2)
	d.sluice("sql", "UPDATE d.orders SET total = 0 WHERE TRUE")
	b.open(d.Console+"/pipelines/orders", "east_1.csv")
	b.fill("#replay [name=since]", "1d")
	b.click("List the inputs", "This starts 2 runs", "west_1.csv")
	b.check("replay")
	b.click("Replay", "File or run")
	d.ended(d.Console, 4)
	d.same(d.rows("SELECT id, total, shop FROM d.orders ORDER BY id"), "1,5,west 2,6,west 3,7,east")

	b.open(d.Console+"/pipelines/report", "least")
	b.fill("[name='param.least']", markup)
	b.click("Run now", "must be of type INT64", markup)
	b.check("refused")
	b.fill("[name='param.least']", "1")
	b.click("Run now", "least = 1", "gs://drop/out/")
	name := filepath.Base(d.ended(d.Console, 5)[0].Outputs[0])
	d.same(b.downloaded(name, func() { b.click(name) }), "id\n2\n3\n")

	b.open(d.Console+"/pipelines/count", "the caller")
	d.same(b.downloaded("count.jsonl", func() { b.click("Run and download") }), `{"n":3}`+"\n")
}

func TestAllRejectedRowsAreSummedUpPagedAndDownloaded(t *testing.T) {
	d, b := newShop(t)
	content := "id,total\n" + markup + strings.Repeat("x", 600) + "the end,1\n"
	for n := range 150 {
		content += fmt.Sprintf("%d,much-%d\n%d,1\n", n, n, n)
	}
	report := d.drop("north_1.csv", content, 1)
	b.open(d.Console+"/runs/"+report.Run, markup, "more characters")
	b.check("rejecting")
	b.click("more characters", "the end,1")
	b.click("See all 151", "150\ttotal", "much-98")
	b.click("Next", "much-99", "much-149")
	b.check("rejected")
	b.click("First", "150\ttotal")
	b.value(`[...document.querySelectorAll("a[href*=reason]")].at(-1).click()`)
	b.sees("Only those of id", markup)
	d.same(strings.Contains(b.text(), "much-"), false)
	all := b.downloaded("orders-"+report.Run[:8]+"-rejected.jsonl", func() { b.click("Download all") })
	d.same(strings.Count(all, "\n"), 151)

	d.drop("north_2.csv", "id,total\n500,1\n", 2)
	d.file("sluice.yaml", strings.Replace(d.read("sluice.yaml"), "errors: {policy: reject, limit: 90%}",
		"errors: reject\n    from: {nulls: [much-7]}", 1))
	b.open(d.Console+"/runs/"+report.Run, "Rejected rows")
	b.click("Retry the rejected rows", "Retry the rejected rows of run", "came later")
	b.click("Retry anyway", "See all 150")
	d.same(d.rows("SELECT id FROM d.orders WHERE total IS NULL"), "7")
}

func TestASecondClickOnCancelStartsNothing(t *testing.T) {
	d, b := newShop(t)
	done := d.drop("north_1.csv", "id,total\n1,5\n", 1)
	d.sluice("pause", "orders")
	d.call(http.MethodPost, d.Functions+"/write?pipeline=orders&param.shop=x", `{"rows": [{"id": 2}]}`)
	b.open(d.Console+"/runs?status=running", "the request")
	b.value(`document.querySelector("tbody a.code").click()`)
	b.sees("is paused", "Last step")
	b.check("running")

	// The page keeps itself up to date without taking the focus away.
	b.value(`document.querySelector("#cancel button").focus(); document.querySelector("[aria-live] p").append("stale")`)
	d.eventually("an update", func() bool { return !strings.Contains(b.text(), "stale") })
	d.same(b.value("document.activeElement.innerText"), "Cancel")

	cancel := b.place("Cancel")
	b.clickAt(cancel)
	b.sees("the run was cancelled")
	b.place("Retry")
	b.clickAt(cancel)
	d.same(b.value(`document.elementFromPoint(%v, %v).closest("a, button") == null`, cancel["x"], cancel["y"]), true)
	d.sluice("resume", "orders")
	d.same(len(d.ended(d.Console, 2)), 2)
	d.same(d.rows("SELECT id FROM d.orders"), "1")

	_, page := d.call(http.MethodPost, d.Console+"/runs/"+done.Run+"/cancel", "", "Accept", "text/html")
	d.mentions(page, "Cancel came too late")
}
