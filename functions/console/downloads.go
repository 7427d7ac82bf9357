package console

import (
	"errors"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/trigger"
)

// clockSkew is how far Cloud Storage's clock may be ahead of a function's.
const clockSkew = time.Second

func isStored(uri string) bool { return strings.HasPrefix(uri, "gs://") }

func (c *console) downloadRejected(w http.ResponseWriter, r *http.Request) error {
	report, err := c.engine.Report(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	object, err := c.engine.RejectsOf(report).Find(r.Context())
	if err != nil {
		return err
	}
	return c.download(w, r, object, report.Pipeline+"-"+ShortID(report.Run)+"-rejected.jsonl")
}

// downloadOutput takes a place in the report's outputs and not a name, so that it reaches no other object.
func (c *console) downloadOutput(w http.ResponseWriter, r *http.Request) error {
	report, err := c.engine.Report(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(r.PathValue("number"))
	if err != nil || number < 0 || number >= len(report.Outputs) || !isStored(report.Outputs[number]) {
		return failure.NotFound("run %s has no such output in Cloud Storage", report.Run)
	}
	uri := report.Outputs[number]
	object, err := c.engine.Store.Stat(r.Context(), uri, 0)
	switch {
	case errors.Is(err, blob.ErrNotFound):
		return failure.NotFound("%s has been deleted since the run wrote it", uri)
	case err != nil:
		return err
	case object.Created.After(report.FinishedAt.Add(clockSkew)):
		return failure.Conflict("%s has been written again since this run, whose version of it is gone", uri)
	}
	return c.download(w, r, object, path.Base(uri))
}

func (c *console) download(w http.ResponseWriter, r *http.Request, object blob.Object, name string) error {
	attach(w, name)
	w.Header().Set("Content-Type", "application/octet-stream")
	// With no stated length the answer is chunked, and Cloud Run sets no limit on its size.
	if err := c.engine.Store.CopyTo(r.Context(), w, object); err != nil {
		trigger.Break(w)
	}
	return nil
}

func attach(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
