package order

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/source"
)

// Order is a run's first journal entry: the request, and the settings as they were then, without secrets.
type Order struct {
	Request
	Engine string `json:"engine"`
	// Filled is the pipeline, and Lookups the lookups that it uses, with the parameters in their names.
	Filled      config.Pipeline              `json:"settings"`
	Lookups     map[string]config.Pipeline   `json:"lookups,omitempty"`
	Connections map[string]config.Connection `json:"connections,omitempty"`
	Values      params.Set                   `json:"values"`
	// Scope keeps apart the cursors of runs whose parameters choose different rows.
	Scope string `json:"scope,omitempty"`
	// FileCount is set in a brief, which has only the first Files.
	FileCount int `json:"file_count,omitempty"`
}

// Version is the version of this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Brief keeps the first files, for the console.
func (o Order) Brief() any {
	if max(len(o.Files), source.CountMessages(o.Files)) <= ledger.Many {
		return nil
	}
	o.FileCount = len(o.Files)
	o.Files = slices.Clone(o.Files[:min(len(o.Files), ledger.Many)])
	for i, file := range o.Files {
		o.Files[i] = file.Brief()
	}
	return o
}

// Check refuses a stored order that has a setting or a choice which this build does not know. An order names only
// what its run uses, so this build can honour any other. The error may pass, since a newer build is taking over.
func Check(stored json.RawMessage) error {
	var o Order
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&o)
	for _, pipeline := range append(slices.Collect(maps.Values(o.Lookups)), o.Filled) {
		err = cmp.Or(err, pipeline.CheckChoices())
	}
	if err != nil {
		const format = "this is Sluice %s, and the run needs one like %s, which started it: %w"
		return fmt.Errorf(format, Version(), o.Engine, err)
	}
	return nil
}

// Prepare makes the order for a request. With an error it still has what a refused run needs.
func Prepare(c *config.Config, run string, request Request, now time.Time) (Order, error) {
	o := Order{Request: request, Engine: Version()}
	settings, err := settingsOf(c, request)
	if err != nil {
		return o, err
	}
	o.Filled = config.Pipeline{Kind: settings.Kind, Notify: settings.Notify}
	lookups, err := lookupsOf(c, settings)
	if err != nil {
		return o, err
	}
	given, err := resolve(settings, lookups, request)
	if err != nil {
		return o, err
	}
	o.Scope = scopeOf(settings.From.Query, given)
	o.Values = given.With(run, cmp.Or(request.At, now))
	if err := o.fill(settings, lookups); err != nil {
		return o, err
	}
	o.Connections = c.Connections
	return o, o.checkInput()
}

func settingsOf(c *config.Config, request Request) (config.Pipeline, error) {
	if request.Settings == nil {
		return Find(c, request.Pipeline, "")
	}
	if err := request.Settings.CheckChoices(); err != nil {
		return config.Pipeline{}, failure.Invalid("%w", err)
	}
	return *request.Settings, nil
}

// usedLookup is a lookup pipeline and its name.
type usedLookup struct {
	name string
	config.Pipeline
}

func lookupsOf(c *config.Config, p config.Pipeline) (lookups []usedLookup, err error) {
	names := slices.Clone(p.Lookups)
	for _, addition := range p.Columns.Add {
		if addition.Lookup != "" {
			names = append(names, addition.Lookup)
		}
	}
	for _, name := range names {
		pipeline, err := Find(c, name, config.KindLookup)
		if err != nil {
			return nil, err
		}
		lookups = append(lookups, usedLookup{name, pipeline})
	}
	return lookups, nil
}

func (o *Order) fill(settings config.Pipeline, lookups []usedLookup) error {
	zone, err := time.LoadLocation(settings.Trigger.Timezone)
	if err != nil {
		return failure.Invalid("trigger.timezone: %w", err)
	}
	values := o.Values.Placeholders(zone)
	if o.Folder != "" {
		settings.From.Folder = ""
	}
	settings, err = filled(settings, values)
	if err != nil {
		return err
	}
	if to := &settings.To; to.AsOf != to.AsOfColumn() {
		to.Moment, err = o.Values.Moment(to.AsOf, zone)
		if err != nil {
			return failure.Invalid("to.as_of: %w", err)
		}
	}
	settings.From.Folder = cmp.Or(o.Folder, settings.From.Folder)
	settings.Labels = labelled(settings.Labels, o.Pipeline)
	o.Filled = asWrite(settings)
	if o.Only != nil {
		o.Filled = asSupplement(o.Filled)
	}
	o.Lookups = map[string]config.Pipeline{}
	for _, used := range lookups {
		o.Lookups[used.name], err = filled(config.Pipeline{Connection: used.Connection, Lookup: used.Lookup}, values)
		if err != nil {
			return err
		}
	}
	return nil
}

// asWrite says an export's disposition in write's terms.
func asWrite(p config.Pipeline) config.Pipeline {
	switch {
	case p.Kind != config.KindExport || p.To.Disposition == config.ActionAppend:
	case p.To.Partition != nil && p.To.Partition.Column != "":
		p.To.Strategy = config.OverwritePartitions
	default:
		p.To.Action = config.ActionTruncate
	}
	return p
}

// asSupplement has some rows add to what an earlier run wrote of the same files, and undo none of it.
func asSupplement(p config.Pipeline) config.Pipeline {
	p.PreSQL = ""
	p.Archive = config.Archive{}
	p.Expect = config.Expect{}
	p.Errors.Limit = nil
	to := &p.To
	to.Action, to.Strategy, to.AllowEmpty = "", "", false
	if to.Mode == config.ModeDeleteInsert {
		to.Mode, to.Keys = config.ModeInsert, nil
	}
	if to.OnMismatch == config.MismatchRecreate {
		to.OnMismatch = config.MismatchFail
	}
	return p
}

func (o Order) checkInput() error {
	p := o.Filled
	isGiven := len(o.Files) > 0 || o.Body != nil
	isFound := o.Marked || p.ReadsBigQuery() || p.From.Folder != ""
	isNeedless := o.Resume != nil || p.To.SQL != ""
	hasMessages := source.CountMessages(o.Files) > 0 || (o.Body != nil && o.Body.Message != nil)
	switch {
	case hasMessages && p.Trigger.Message != config.MessageData:
		return failure.Invalid("pipeline %s takes a message as rows only with trigger.message: data", o.Pipeline)
	case o.Only != nil && p.To.Table == "" && p.To.SQL == "":
		return failure.Invalid("pipeline %s writes to no table, so it cannot add the rejected rows", o.Pipeline)
	case isGiven && p.ReadsBigQuery():
		return failure.Invalid("pipeline %s reads from BigQuery, so it takes no files or rows", o.Pipeline)
	case isGiven && p.FollowsFolder():
		return failure.Invalid("pipeline %s follows a whole folder, so it takes no single files or rows", o.Pipeline)
	case !isGiven && !isFound && !isNeedless:
		return failure.Invalid("there is no input: give files or rows")
	}
	return nil
}
