package trigger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source/bigquery"
)

// MaxBodyBytes is the most that Cloud Run lets a request carry.
const MaxBodyBytes = 32 << 20

// Call is an HTTP request for a run.
type Call struct {
	order.Request
	// Config is the pipeline that it names.
	Config config.Pipeline
	// Wait is how long the caller will wait for the run's end.
	Wait time.Duration
}

// Read decodes a request to the function of a kind.
func Read(engine *engine.Engine, kind config.Kind, w http.ResponseWriter, r *http.Request) (call Call, err error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return call, errNotPost
	}
	query := r.URL.Query()
	if call.Pipeline = query.Get("pipeline"); call.Pipeline == "" {
		return call, failure.Invalid("name a pipeline: ?pipeline=NAME")
	}
	if call.Config, err = engine.Pipeline(call.Pipeline, kind); err != nil {
		return call, err
	}
	if text := query.Get("wait"); text != "" {
		if call.Wait, err = time.ParseDuration(text); err != nil || call.Wait < 0 {
			return call, failure.Invalid("wait must be a duration such as 60s")
		}
	}
	call.Force, call.Params = query.Get("force") == "true", map[string]string{}
	for key := range query {
		if name, isParam := strings.CutPrefix(key, "param."); isParam {
			call.Params[name] = query.Get(key)
		}
	}
	content, err := readBody(w, r)
	if err != nil {
		return call, err
	}
	if err := call.identify(r.Header, content, engine.Now()); err != nil {
		return call, err
	}
	if err := call.acknowledge(query.Get("after")); err != nil {
		return call, err
	}
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType {
	case "text/csv", "text/tab-separated-values":
		call.Body = &order.Body{Format: "csv", Content: content}
	case "application/x-ndjson", "application/jsonl", "application/x-jsonlines":
		call.Body = &order.Body{Format: "json", Content: content}
	default:
		err = decode(engine, call.Config, content, &call.Request)
	}
	return call, err
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := failure.TooLarge(
		"the body is past the limit of 32 MiB: put the rows in a bucket, and send their URI in files",
	)
	if r.ContentLength > MaxBodyBytes {
		return nil, tooLarge
	}
	content, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return nil, tooLarge
	} else if err != nil {
		return nil, failure.Invalid("reading the body: %w", err)
	}
	return content, nil
}

// identify makes one run of the requests with one idempotency key, or of one firing of Cloud Scheduler.
func (c *Call) identify(header http.Header, content []byte, now time.Time) error {
	if fired := header.Get("X-CloudScheduler-ScheduleTime"); fired != "" {
		var err error
		if c.At, err = time.Parse(time.RFC3339Nano, fired); err != nil {
			return failure.Invalid("X-CloudScheduler-ScheduleTime must be an RFC 3339 time")
		}
		c.Identity = "schedule " + header.Get("X-CloudScheduler-JobName") + " " + c.At.UTC().Format(time.RFC3339Nano)
		c.Unattended = true
		// A forced run may carry the time of the next real one, which it must not use up.
		if c.At.Sub(now) > time.Minute {
			c.At = now
			c.Identity += " forced at " + now.UTC().Truncate(time.Minute).Format(time.RFC3339)
		}
	}
	if key := header.Get("Idempotency-Key"); key != "" {
		sum := sha256.Sum256(content)
		c.Identity, c.Digest = "key "+key, ledger.Key(hex.EncodeToString(sum[:]), c.Params, c.Force)
	}
	return nil
}

func (c *Call) takesRows() bool { return c.Config.ToCaller() && !c.Unattended }

// acknowledge notes which of a cursor's rows the caller says that it has.
func (c *Call) acknowledge(after string) error {
	if c.Config.From.Cursor == nil || !c.takesRows() {
		if after != "" {
			return failure.Invalid("after is for a read that has a cursor and gives its rows to the caller")
		}
		return nil
	}
	c.Receipt = &bigquery.Receipt{After: after}
	if c.Identity != "" {
		c.Receipt.Key = ledger.Key(c.Identity)
	}
	// The call moves nothing by itself, so a repeat may simply read again.
	c.Identity, c.Digest = "", ""
	return nil
}

// Bounded lets a request in once the instance has the memory for its body.
func Bounded(engine *engine.Engine, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		size := r.ContentLength
		if size < 0 {
			size = MaxBodyBytes
		}
		release, err := engine.Reserve(r.Context(), min(size, MaxBodyBytes))
		if err != nil {
			Problem(w, r, err)
			return
		}
		defer release()
		next(w, r)
	}
}

// Serve is the HTTP function of a kind whose requests all start a run.
func Serve(engine *engine.Engine, kind config.Kind) http.HandlerFunc {
	return Bounded(engine, func(w http.ResponseWriter, r *http.Request) {
		if call, err := Read(engine, kind, w, r); err != nil {
			Problem(w, r, err)
		} else {
			Run(engine, call, w, r)
		}
	})
}

// Run starts a run. It answers with the run's rows if they have no other destination, and otherwise with
// its report: 202 while it runs, then 200, or 422 if it failed.
func Run(engine *engine.Engine, call Call, w http.ResponseWriter, r *http.Request) {
	if call.takesRows() {
		stream(engine, call, w, r)
		return
	}
	report, err := engine.Start(r.Context(), call.Request)
	if err != nil {
		Problem(w, r, err)
		return
	}
	status := http.StatusAccepted
	if call.Wait > 0 {
		ctx, cancel := context.WithTimeout(r.Context(), call.Wait)
		defer cancel()
		// The run has started, so whatever ends the wait, its report is the answer.
		if later, _ := engine.Wait(ctx, report.Run); later.Run != "" {
			report = later
		}
		if report.Status.OK() {
			status = http.StatusOK
		} else if report.Status != run.Running {
			status = http.StatusUnprocessableEntity
		}
	}
	w.Header().Set("Location", engine.Location(report.Run))
	reply(w, status, "application/json", report)
}

// Task is the HTTP function that takes a queue's tasks. The queue retries every answer but success, and
// slows down for a 503, so an error that may pass is a 500 and a task that makes no sense is dropped.
func Task[T any](handle func(context.Context, T) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		const maxTaskBytes = 4 << 10
		var task T
		if err := json.NewDecoder(io.LimitReader(r.Body, maxTaskBytes)).Decode(&task); err != nil {
			slog.WarnContext(r.Context(), "a task that makes no sense was dropped", "error", err)
		} else if err := handle(r.Context(), task); err != nil {
			if r.Context().Err() == nil {
				slog.WarnContext(r.Context(), "a task will be tried again", "task", task, "error", err)
			}
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}
