package console

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

const (
	rejectedPerPage = 100
	// maxSummed rows take a few seconds to read.
	maxSummed = 1_000_000
)

// rejectedPage is also the JSON of a page of rejected rows.
type rejectedPage struct {
	Run run.Report `json:"-"`
	operate.RejectedPage
	// Causes come with the first page alone, since they take long to count.
	Causes operate.Causes `json:"causes,omitzero"`
	// Cause, if set, is that of all the page's rows.
	Cause *operate.Cause `json:"-"`
	// First and Later are the addresses of other pages, if there are any.
	First string `json:"-"`
	Later string `json:"-"`
}

// ID is the run's.
func (p rejectedPage) ID() string { return p.Run.Run }

func (c *console) showRejected(w http.ResponseWriter, r *http.Request) (err error) {
	var shown rejectedPage
	query := r.URL.Query()
	from, err := strconv.ParseInt(cmp.Or(query.Get("page"), "0"), 10, 64)
	if err != nil || from < 0 {
		return failure.Invalid("page is a value that next_page gave")
	}
	if query.Has("reason") {
		shown.Cause = &operate.Cause{Column: query.Get("column"), Reason: query.Get("reason")}
	}
	if shown.Run, err = c.engine.Report(r.Context(), r.PathValue("run")); err != nil {
		return err
	}
	rejects := c.engine.RejectsOf(shown.Run)
	shown.RejectedPage, err = rejects.Page(r.Context(), shown.Cause, from, rejectedPerPage)
	if err == nil && from == 0 && shown.Cause == nil {
		shown.Causes, err = rejects.Causes(r.Context(), maxSummed)
	}
	if err != nil || !wantsPage(r) {
		return reply(w, shown, err)
	}
	if from > 0 {
		shown.First = addressWith(r.URL, "page", "")
	}
	if shown.Next > 0 {
		shown.Later = addressWith(r.URL, "page", strconv.FormatInt(shown.Next, 10))
	}
	return c.render(w, page{Template: "rejected.html", Title: "Rejected rows", Data: shown})
}
