// Package order turns a request for a run into its order: all that the run needs to know, fixed at its start.
package order

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/bigquery"
)

// Request asks for a run.
type Request struct {
	Pipeline string `json:"pipeline"`
	// Identity names the trigger: requests with the same one are one run. With none, the run is a new one.
	Identity string `json:"identity,omitempty"`
	// Digest must be the same in every request with one Identity.
	Digest string `json:"digest,omitempty"`
	// At is the scheduled time, if there is one.
	At     time.Time         `json:"at,omitzero"`
	Params map[string]string `json:"params,omitempty"`
	// Inherited are the parameters of the run that this one follows.
	Inherited params.Set `json:"inherited,omitempty"`

	// The input is Files, or Body, or with Marked those of trigger.files that have the captures in
	// Params. Otherwise it is what the pipeline's `from` names, or Folder in place of from.folder.
	Files  []source.File `json:"files,omitempty"`
	Body   *Body         `json:"-"`
	Marked bool          `json:"marked,omitempty"`
	Folder string        `json:"folder,omitempty"`
	// Batch lets each of Files fail alone. With OneByOne, each also meets the table as those before it leave it.
	Batch    bool `json:"batch,omitempty"`
	OneByOne bool `json:"one_by_one,omitempty"`

	// Inbox is the one that started the run. With Waits, the run is still in it.
	Inbox string `json:"inbox,omitempty"`
	Waits bool   `json:"waits,omitempty"`
	// Once says that an inbox knows the trigger, and lets no repeat of it through.
	Once bool `json:"once,omitempty"`
	// Late says that the run takes a place in the queue only once its input has proved good.
	Late bool `json:"late,omitempty"`
	// Left is the run of many files that this one's file left.
	Left string `json:"left,omitempty"`
	// SparesLoads says that the table is near its quota of load jobs.
	SparesLoads bool `json:"spares_loads,omitempty"`
	// Manual says that an operator asks, whom a pause does not hold.
	Manual bool `json:"manual,omitempty"`

	// Force passes over what earlier runs left: loaded files, cursors, an export's state, caches.
	Force bool `json:"force,omitempty"`
	// Format is csv or jsonl (default), for rows that go to the caller.
	Format string `json:"format,omitempty"`
	// Receipt is set for a cursor's caller who may leave unnoticed.
	Receipt *bigquery.Receipt `json:"receipt,omitempty"`
	// Settings, if set, stand for a pipeline that the config does not have.
	Settings *config.Pipeline `json:"-"`
	// Unattended says that there is no caller: a request that makes no sense becomes a failed run, and
	// rows with no destination are only counted.
	Unattended bool `json:"unattended,omitempty"`
	// Refusal, if set, is why it makes no sense.
	Refusal string `json:"refusal,omitempty"`
	// Only, if set, narrows Files to the rows that an earlier run rejected.
	Only *pipe.Only `json:"only,omitempty"`
	// Resume, if set, is the report of a run that committed. Only what follows the commit is left to do.
	Resume json.RawMessage `json:"resume,omitempty"`
}

// Body is rows that came with a request.
type Body struct {
	Format  string // csv, json or source.MessageBody
	Content []byte
	Message *source.Message
}

// BodyLabel is what messages call a Body.
const BodyLabel = "the request"

// ID gives the run that a request with an Identity belongs to.
func (r Request) ID() string { return ledger.Key(r.Pipeline, r.Identity) }

// The identities of requests that no trigger made start with one of these.
const (
	// RetryIdentity is followed by the ID of the run that a request retries.
	RetryIdentity = "retry of "
	// ReplayIdentity is followed by the ID of the run whose input it takes, a space, and more.
	ReplayIdentity = "replay of "
	// DueIdentity is followed by the time by which no file had come.
	DueIdentity = "due "
)

// IsRepeatable reports whether the request may come again, and only its run would show that.
func (r Request) IsRepeatable() bool { return r.Identity != "" && !r.Once }

// Afresh leaves out all that has to do with how the request once waited.
func (r Request) Afresh() Request {
	r.Inbox, r.Left = "", ""
	r.OneByOne, r.Waits, r.Once, r.Late, r.SparesLoads = false, false, false, false, false
	return r
}

// NeedsPinning reports whether placing the request would store its body, or ask about its files.
func (r Request) NeedsPinning() bool {
	return r.Body != nil || slices.ContainsFunc(r.Files, source.File.Unpinned)
}

// Find gives a pipeline of a kind, or of any kind if that is empty.
func Find(c *config.Config, name string, kind config.Kind) (config.Pipeline, error) {
	pipeline, found := c.Pipelines[name]
	if !found {
		return pipeline, failure.NotFound("there is no pipeline %q; %s", name, config.Suggest(name, c.Names()))
	}
	if kind != "" && pipeline.Kind != kind {
		const format = "pipeline %s is of kind %s, so it belongs to the function %[2]s"
		return pipeline, failure.NotFound(format, name, pipeline.Kind)
	}
	return pipeline, nil
}
