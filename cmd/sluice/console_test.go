package main

import (
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/run"
)

const markup = "<img src=x>"

// busyConsole has a run that rejected a row, and a later one that failed.
func busyConsole(t *testing.T) (d *dev, rejected, failed run.Report) {
	d = newUser(t, twoPipelines).dev()
	d.upload(d.Storage, "drop", "in/a.csv", "id\n1\n"+markup+"\n")
	d.ended(d.Console, 1)
	d.upload(d.Storage, "drop", "in/b.csv", "id,v\n2,a\n")
	reports := d.ended(d.Console, 2)
	return d, reports[1], reports[0]
}

func TestAnUploadLandsOnceAndHasALimit(t *testing.T) {
	d := newUser(t, "pipelines: {p: {kind: write, to: {table: d.t}}}").dev()
	send := func(token, content string) (int, run.Report) {
		var body strings.Builder
		form := multipart.NewWriter(&body)
		file, err := form.CreateFormFile("file", "ü \"a\".csv")
		d.ok(err)
		_, err = io.WriteString(file, content)
		d.ok(errors.Join(err, form.WriteField("token", token), form.Close()))
		address := d.Console + "/pipelines/p/run"
		status, text := d.call(http.MethodPost, address, body.String(), "Content-Type", form.FormDataContentType())
		var report run.Report
		_ = json.Unmarshal([]byte(text), &report) // A refusal is no report.
		return status, report
	}
	_, first := send("one", "id\n1\n")
	_, repeat := send("one", "id\n1\n")
	d.same(repeat.Run, first.Run)
	d.ended(d.Console, 1)
	send("two", "id\n1\n")
	d.same(d.ended(d.Console, 2)[0].Status, run.Skipped)
	status, _ := send("three", strings.Repeat("1\n", 16<<20))
	d.same(status, http.StatusRequestEntityTooLarge)
	d.same(d.rows("SELECT id FROM d.t"), "1")
}

func TestConsoleFiltersPagesAndGuards(t *testing.T) {
	d, rejected, failed := busyConsole(t)
	list := func(query string) (ids []string, page string) {
		var listing console.Listing
		_, text := d.call(http.MethodGet, d.Console+"/runs?"+query, "")
		d.ok(json.Unmarshal([]byte(text), &listing))
		for _, report := range listing.Runs {
			ids = append(ids, report.Run)
		}
		return ids, listing.Page
	}
	first, page := list("limit=1")
	second, _ := list("limit=1&page=" + page)
	succeeded, _ := list("status=succeeded")
	other, _ := list("pipeline=count")
	d.same([][]string{first, second, succeeded, other}, [][]string{{failed.Run}, {rejected.Run}, {rejected.Run}, nil})
	for _, c := range []struct {
		method, path string
		header       []string
		want         int
	}{
		{http.MethodGet, "/runs/" + failed.Run[:6], nil, 200},
		{http.MethodGet, "/runs/" + failed.Run[:5], nil, 404},
		{http.MethodGet, "/runs?since=soon", nil, 400},
		{http.MethodGet, "/runs/" + rejected.Run + "/outputs/0", nil, 404},
		{http.MethodGet, "/runs/" + rejected.Run + "/rejected?page=3", nil, 400},
		{http.MethodGet, "/runs/" + failed.Run + "/rejected", nil, 404},
		{http.MethodPost, "/pipelines/orders/run", nil, 400},
		{http.MethodPost, "/pipelines/none/pause", nil, 404},
		{http.MethodGet, "/runs/none", nil, 404}, {http.MethodGet, "/runs?limit=0", nil, 400},
		{http.MethodGet, "/runs/" + failed.Run + "/retry", nil, 404},
		{http.MethodPost, "/runs/" + failed.Run + "/retry", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{http.MethodGet, "/runs", []string{"Origin", "http://other.test"}, 403},
	} {
		status, _ := d.call(c.method, d.Console+c.path, "", c.header...)
		d.same([]any{c.path, status}, []any{c.path, c.want})
	}
}
