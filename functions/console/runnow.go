package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink/caller"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/trigger"
)

// runForm is the form of Run now, as it is shown and as it comes back.
type runForm struct {
	Fields []field
	// Token makes one run of a form that is sent twice.
	Token string
	// URI names a file that is in Cloud Storage already.
	URI   string
	Force bool
	// Plan is what a dry run gave, and Problem why there was no run.
	Plan    string
	Problem error

	params   map[string]string
	uploads  []source.File
	isDryRun bool
}

// field asks for a parameter.
type field struct {
	Name, Value string
	config.Param
	// IsCapture says that a file's name may give it.
	IsCapture bool
}

func fieldsOf(cfg *config.Config, p config.Pipeline, values map[string]string) (fields []field) {
	declared := map[string]config.Param{}
	var captures []string
	if glob, err := pattern.Compile(p.Trigger.Files, nil); err == nil {
		captures = glob.Captures
	}
	for _, name := range captures {
		declared[name] = config.Param{}
	}
	for _, addition := range p.Columns.Add {
		maps.Copy(declared, cfg.Pipelines[addition.Lookup].Params)
	}
	for _, lookup := range p.Lookups {
		maps.Copy(declared, cfg.Pipelines[lookup].Params)
	}
	maps.Copy(declared, p.Params)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		fields = append(fields, field{name, values[name], declared[name], slices.Contains(captures, name)})
	}
	return fields
}

func (c *console) runNow(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	settings, err := c.engine.Pipeline(name, "")
	if err != nil {
		return err
	}
	form, err := c.readForm(w, r)
	var request order.Request
	if err == nil {
		request, err = c.requestOf(name, settings, form)
	}
	switch {
	case err == nil && form.isDryRun:
		var plan strings.Builder
		err = c.engine.DryRun(r.Context(), request, &plan)
		form.Plan = plan.String()
	case err == nil:
		if err = c.carryOut(w, r, settings, request); err == nil {
			return nil
		}
	}
	if !wantsPage(r) {
		return reply(w, form.Plan, err)
	}
	form.Problem = err
	return c.pipelinePage(w, r, form)
}

// readForm stores each file as it comes.
func (c *console) readForm(w http.ResponseWriter, r *http.Request) (form runForm, err error) {
	form.params = map[string]string{}
	r.Body = http.MaxBytesReader(w, r.Body, trigger.MaxBodyBytes)
	parts, err := r.MultipartReader()
	if err != nil {
		return form, failure.Invalid("the body is not a form: %w", err)
	}
	for err == nil {
		var part *multipart.Part
		part, err = parts.NextPart()
		// A form that is cut short gives an error that only wraps io.EOF.
		if err == io.EOF { //nolint:errorlint // See above.
			return form, nil
		}
		if err == nil {
			err = c.readPart(r.Context(), r.PathValue("name"), part, &form)
		}
	}
	if _, isPast := errors.AsType[*http.MaxBytesError](err); isPast {
		err = failure.TooLarge("a form takes 32 MiB of files: put a larger one in Cloud Storage, or use sluice run")
	}
	return form, err
}

func (c *console) readPart(ctx context.Context, pipeline string, part *multipart.Part, form *runForm) error {
	if part.FileName() != "" {
		file, err := c.upload(ctx, pipeline, part)
		form.uploads = append(form.uploads, file)
		return err
	}
	content, err := io.ReadAll(part)
	value := string(content)
	param, isParam := strings.CutPrefix(part.FormName(), "param.")
	switch name := part.FormName(); {
	case isParam && value != "":
		form.params[param] = value
	case name == "token":
		form.Token = value
	case name == "uri":
		form.URI = strings.TrimSpace(value)
	case name == "force":
		form.Force = value == "true"
	case name == "dry_run":
		form.isDryRun = value == "true"
	}
	return err
}

// upload gives a file that is known by its name and content, so that appending it again is skipped.
func (c *console) upload(ctx context.Context, pipeline string, part *multipart.Part) (file source.File, err error) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	name := strings.ToValidUTF8(strings.NewReplacer("\n", " ", "\r", " ").Replace(part.FileName()), "_")
	upload := c.engine.Store.Upload(ctx, c.engine.Uploads(pipeline)+rand.Text()+"/"+name, blob.Absent)
	if _, err := io.Copy(upload, part); err != nil {
		return file, err
	}
	file.Label, file.Origin = name, "upload://"+name
	file.Object, err = upload.Finish()
	return file, err
}

func (c *console) requestOf(name string, p config.Pipeline, form runForm) (order.Request, error) {
	request := order.Request{Pipeline: name, Files: form.uploads, Force: form.Force, Manual: true}
	request.Params = map[string]string{}
	sent := []any{form.Token, form.params, form.URI, form.Force}
	for _, file := range form.uploads {
		sent = append(sent, file.Label, file.Size, file.CRC)
		for capture, value := range pattern.CapturesOfCopy(p.Trigger.Files, file.Label) {
			if cmp.Or(request.Params[capture], value) != value && form.params[capture] == "" {
				return request, failure.Invalid("the files differ in {%s}, so they belong to different runs", capture)
			}
			request.Params[capture] = value
		}
	}
	if form.URI != "" {
		captures, err := c.engine.Admit(name, p, []string{form.URI})
		if err != nil {
			return request, err
		}
		maps.Copy(request.Params, captures)
		request.Files = append(request.Files, source.File{Object: blob.Object{URI: form.URI, Size: blob.UnknownSize}})
	}
	maps.Copy(request.Params, form.params)
	if form.Token != "" {
		request.Identity = "operator " + ledger.Key(sent...)
	}
	return request, nil
}

// carryOut starts a run and leads to its page. Rows that have no destination come as a download.
func (c *console) carryOut(w http.ResponseWriter, r *http.Request, p config.Pipeline, request order.Request) error {
	if p.ToCaller() {
		request.Identity = "" // The page stays, and its next download is a new run.
	}
	report, err := c.engine.Start(r.Context(), request)
	if err != nil || !p.ToCaller() {
		return acted(w, r, report, "/runs/"+report.Run, err)
	}
	id, hasBegun := report.Run, false
	report, err = c.engine.Stream(r.Context(), id, func(caller.Offer) io.Writer {
		hasBegun = true
		attach(w, request.Pipeline+".jsonl")
		w.Header().Set("Content-Type", "application/x-ndjson")
		_ = http.NewResponseController(w).Flush() // A reader who has gone needs no answer.
		return w
	})
	if !hasBegun {
		return acted(w, r, report, "/runs/"+id, err)
	}
	if err != nil || !report.Status.OK() {
		trigger.Break(w)
	}
	return nil
}
