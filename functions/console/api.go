package console

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/bqsluice/sluice/shared/doctor"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink/caller"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/trigger"
)

// SyncedFolders is the gs:// folder that holds copies of users' local folders for a pipeline. Unlike uploads
// they never expire, because an unchanged file must keep its generation.
func SyncedFolders(staging, pipeline string) string { return staging + "folders/" + pipeline + "/" }

// readRequest takes of an order.Request what an operator may choose. Like any caller, an operator reaches only the
// files that the pipeline names.
func (c *console) readRequest(w http.ResponseWriter, r *http.Request) (order.Request, error) {
	var given order.Request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, trigger.MaxBodyBytes)).Decode(&given); err != nil {
		return given, failure.Invalid("the body is not a request for a run: %w", err)
	}
	pipeline, err := c.engine.Pipeline(given.Pipeline, "")
	if err != nil {
		return given, err
	}
	request := order.Request{Pipeline: given.Pipeline, Params: given.Params, Folder: given.Folder, Force: given.Force}
	request.Manual = true
	var uris []string
	for _, file := range given.Files {
		object := blob.Object{URI: file.URI, Generation: file.Generation, Size: blob.UnknownSize}
		request.Files = append(request.Files, source.File{Object: object, Label: file.Label, Origin: file.Origin})
		uris = append(uris, file.URI)
	}
	staging := c.liveConfig().Staging
	synced := SyncedFolders("gs://"+staging.Bucket+"/"+staging.Prefix, given.Pipeline)
	if given.Folder != "" && !strings.HasPrefix(given.Folder, synced) {
		pipeline.Trigger.Files = "" // A glob that matches some of a folder does not admit all of it.
		uris = append(uris, blob.Folder(given.Folder))
	}
	_, err = c.engine.Admit(given.Pipeline, pipeline, uris)
	return request, err
}

func (c *console) start(w http.ResponseWriter, r *http.Request) error {
	request, err := c.readRequest(w, r)
	if err != nil {
		return err
	}
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		request.Identity = "operator " + key
	}
	report, err := c.engine.Start(r.Context(), request)
	return reply(w, report, err)
}

func (c *console) dryRun(w http.ResponseWriter, r *http.Request) error {
	request, err := c.readRequest(w, r)
	if err != nil {
		return err
	}
	var plan strings.Builder
	err = c.engine.DryRun(r.Context(), request, &plan)
	return reply(w, plan.String(), err)
}

// rows sends the rows of a run that has no destination. The run commits only once taken follows.
func (c *console) rows(w http.ResponseWriter, r *http.Request) error {
	begun := false
	err := c.engine.Send(r.Context(), r.PathValue("run"), func(offer caller.Offer) io.Writer {
		begun = true
		trigger.BeginRows(w, "application/x-ndjson", offer)
		return w
	})
	if begun && err != nil {
		trigger.Break(w)
		return nil
	}
	return err
}

func (c *console) taken(w http.ResponseWriter, r *http.Request) error {
	return reply(w, true, c.engine.Taken(r.Context(), r.PathValue("run")))
}

func (c *console) backfill(w http.ResponseWriter, r *http.Request) error {
	runs, err := c.engine.Backfill(r.Context(), r.PathValue("name"))
	return reply(w, append([]string{}, runs...), err)
}

func (c *console) detail(w http.ResponseWriter, r *http.Request) error {
	detail, err := c.engine.Detail(r.Context(), r.PathValue("run"))
	return reply(w, detail, err)
}

// Progress is how far a run has come.
type Progress struct {
	Done  int    `json:"shards_done"`
	Total int    `json:"shards"`
	Stage string `json:"stage"`
}

func (c *console) progress(w http.ResponseWriter, r *http.Request) error {
	done, total, stage, err := c.engine.Progress(r.Context(), r.PathValue("run"))
	return reply(w, Progress{done, total, stage}, err)
}

func (c *console) summary(w http.ResponseWriter, r *http.Request) error {
	filter, err := c.filterOf(r.URL.Query())
	if err != nil {
		return err
	}
	summaries, err := c.engine.Summaries(r.Context(), filter)
	return reply(w, summaries, err)
}

func (c *console) doctor(w http.ResponseWriter, r *http.Request) error {
	options := c.engine.Options()
	subject := doctor.Subject{
		Config:    c.liveConfig(),
		Project:   options.Project,
		Endpoints: options.Endpoints,
		Queue:     options.Queue,
		Ping:      c.engine.Ping,
		Member:    "serviceAccount:FUNCTIONS_ACCOUNT",
	}
	return reply(w, doctor.Examine(r.Context(), subject), nil)
}
