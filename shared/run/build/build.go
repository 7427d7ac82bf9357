// Package build turns an order into a source, stages and a sink. It is the one place that knows every kind of each.
package build

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/gcp/topics"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sink/bqtable"
	"github.com/bqsluice/sluice/shared/sink/caller"
	"github.com/bqsluice/sluice/shared/sink/folder"
	"github.com/bqsluice/sluice/shared/sink/topic"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/bigquery"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/source/lake"
	"github.com/bqsluice/sluice/shared/source/mirror"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/stage"
	"github.com/bqsluice/sluice/shared/stage/columns"
	"github.com/bqsluice/sluice/shared/stage/lookup"
	"github.com/bqsluice/sluice/shared/stage/sourceid"
)

// Builder has what the sources, stages and sinks of an instance share.
type Builder struct {
	Store       *blob.Store
	Ledger      *ledger.Ledger
	History     *history.Book
	Connections *Connections
	Publisher   *topics.Publisher
	Lookups     *lookup.Service
	// Root is Sluice's folder in the staging bucket.
	Root           string
	StagingDataset string
}

// Parts are what a run is made of.
type Parts struct {
	Pipe pipe.Pipe
	// Sink is the whole of the pipe's.
	Sink sink.Sink
	// Reader is the connection of the source, and Scripts that of pre_sql and post_sql.
	Reader, Scripts *bq.Client
}

// WorkFolder holds what a run stages.
func (b Builder) WorkFolder(run string) string { return b.Root + "work/" + run + "/" }

// Build makes a run's parts. It calls no service.
func (b Builder) Build(ctx context.Context, run string, o order.Order) (Parts, error) {
	p := config.WithSecrets(o.Filled, b.Connections.Config().Pipelines[o.Pipeline])
	parts := &building{Builder: b, Order: o, p: p, head: columns.Head{Settings: p.Columns, Params: o.Values}}
	parts.Pipe = pipe.Of(p)
	parts.Pipe.Sharing = sharingOf(o)
	parts.Pipe.Only = o.Only
	parts.Pipe.Spool = b.Store
	parts.Pipe.Work = b.WorkFolder(run)
	parts.Pipe.Rejects = blob.Folder(cmp.Or(p.Errors.To, b.Root+"rejects/")) + run + ".jsonl"
	for _, next := range []func(context.Context) error{parts.connect, parts.addStages} {
		if err := next(ctx); err != nil {
			return Parts{}, err
		}
	}
	parts.Sink = parts.sink()
	parts.Pipe.Sink = parts.Sink
	parts.Pipe.Source = parts.source()
	return parts.Parts, nil
}

func sharingOf(o order.Order) pipe.Sharing {
	switch {
	case o.OneByOne:
		return pipe.OneByOne
	case o.Batch:
		return pipe.AsBatch
	}
	return pipe.AsOne
}

// building is one Build.
type building struct {
	Builder
	order.Order
	Parts
	p    config.Pipeline
	head columns.Head
	// table is the destination, if that is a table.
	table table.Name
}

func (b *building) client(ctx context.Context, p config.Pipeline, own string) (*bq.Client, error) {
	name := cmp.Or(own, p.Connection, config.DefaultConnection)
	return b.Builder.Connections.Client(ctx, name, b.Order.Connections[name])
}

func (b *building) writesBigQuery() bool { return b.p.To.Table != "" || b.p.To.SQL != "" }

func (b *building) connect(ctx context.Context) (err error) {
	p := b.p
	b.Reader, err = b.client(ctx, p, cmp.Or(p.From.Connection, p.Lookup.Connection))
	b.Scripts = b.Reader
	if err == nil && b.writesBigQuery() {
		b.Scripts, err = b.client(ctx, p, p.To.Connection)
	}
	if err == nil && p.To.Table != "" {
		b.table, err = b.Scripts.Name(p.To.Table)
	}
	return err
}

func (b *building) source() source.Source {
	reader := files.ReaderOf(b.Store, b.p)
	switch {
	case b.p.ReadsBigQuery():
		return b.bigQuerySource()
	case b.p.Kind == config.KindExport:
		return b.lakeSource(reader)
	case b.p.To.Strategy == config.Mirror:
		return b.mirrorSource(reader)
	}
	return b.filesSource(reader)
}

func (b *building) sink() sink.Sink {
	to := b.p.To
	switch {
	case config.IsRemote(to.Files):
		return folder.SFTP{Sink: b.folderSink(), Remotes: b.Builder.Connections.Config().Remotes}
	case to.Files != "":
		return b.folderSink()
	case to.Topic != "":
		return topic.Sink{Store: b.Store, Publisher: b.Publisher, To: to}
	case b.writesBigQuery():
		return b.tableSink()
	}
	return caller.Sink{Store: b.Store, Format: cmp.Or(b.Format, "jsonl"), Absent: b.Unattended}
}

func (b *building) addStages(ctx context.Context) error {
	var stages []stage.Stage
	if b.p.To.Strategy == config.Mirror {
		stages = append(stages, sourceid.Stage{Setting: "strategy mirror", ID: source.File.ID})
	}
	if b.p.To.Resent == config.ResentReplace {
		stages = append(stages, sourceid.Stage{Setting: "to.resent", ID: b.sourceID()})
	}
	for _, use := range b.lookupStages() {
		own := use.Spec.Pipeline
		client, err := b.client(ctx, own, own.Lookup.Connection)
		if err != nil {
			return err
		}
		// Its jobs are this run's, so they take this run's labels and limits.
		use.Spec = lookup.Spec{Name: use.Spec.Name, Pipeline: b.p, Client: client, Params: b.Values}
		use.Spec.Pipeline.Connection = own.Connection
		use.Spec.Pipeline.Lookup = own.Lookup
		use.Service = b.Builder.Lookups
		use.Force = b.Force
		stages = append(stages, use)
	}
	b.Pipe.Stages = columns.Chain(b.head, stages...)
	return nil
}

func (b *building) lookupStages() (uses []lookup.Stage) {
	named := func(name string) lookup.Spec { return lookup.Spec{Name: name, Pipeline: b.Order.Lookups[name]} }
	for _, name := range b.p.Lookups {
		uses = append(uses, lookup.Stage{Spec: named(name)})
	}
	for _, addition := range b.p.Columns.Add {
		if addition.Lookup != "" {
			uses = append(uses, lookup.Stage{Spec: named(addition.Lookup), Args: addition.Args, As: addition.Name})
		}
	}
	if b.p.Kind == config.KindLookup {
		uses = append(uses, lookup.Stage{Spec: lookup.Spec{Name: b.Pipeline, Pipeline: b.p}})
	}
	return uses
}

func (b *building) folderSink() folder.Sink {
	return folder.Sink{Store: b.Store, To: b.p.To, Increment: b.p.From.Cursor != nil}
}

func (b *building) tableSink() bqtable.Sink {
	to := b.p.To
	if b.Only != nil {
		to.Resent = "" // The rows join those of their file, which stay.
	}
	return bqtable.Sink{
		Client:         b.Scripts,
		Store:          b.Store,
		Ledger:         b.Ledger,
		Name:           b.table,
		To:             to,
		Additions:      b.p.Columns.Add,
		Rules:          b.rules(),
		Params:         b.Values,
		StagingDataset: b.StagingDataset,
		SourceID:       b.sourceID(),
		Batch:          b.Batch,
		FollowsPreSQL:  b.p.PreSQL != "" && !b.p.ReadsBigQuery(),
		Supplements:    b.Only != nil,
		Force:          b.Force,
		SparesLoads:    b.SparesLoads,
	}
}

func (b *building) rules() bqtable.Rules {
	return bqtable.Rules{
		Where:     b.p.Where,
		Checks:    b.p.Checks,
		Expect:    b.p.Expect,
		KeepsBad:  b.p.Errors.Policy == config.PolicyReject,
		HidesText: len(b.p.Columns.Mask) > 0,
	}
}

// sourceID gives all versions of a delivery one name.
func (b *building) sourceID() func(source.File) string { return b.variant().ID }

func (b *building) variant() files.Variant {
	variant := files.Variant{Part: strings.Trim(b.p.From.Sheet+"\n"+b.p.From.Members, "\n")}
	// The parameters of a run that looks for its files say nothing of any one of them.
	if !b.Marked && b.p.From.Folder == "" {
		variant.Params = b.Params
		variant.Trigger, _ = pattern.Compile(b.p.Trigger.Files, nil) // The order has compiled it.
	}
	return variant
}

func (b *building) filesSource(reader files.Reader) files.Source {
	from := files.Source{Reader: reader, Given: b.Files, Folder: b.p.From.Folder, Batch: b.Batch}
	if b.Marked {
		from.Marked = &files.Marked{Trigger: b.p.Trigger, Captures: b.Params}
	}
	if b.Sink.Traits().Appends && b.Only == nil {
		from.Memory = b.memory()
	}
	return from
}

func (b *building) memory() *files.Memory {
	configured := b.Builder.Connections.Config().Pipelines
	isOther := func(pipeline string) bool {
		_, isConfigured := configured[pipeline]
		return isConfigured && pipeline != b.Pipeline
	}
	return &files.Memory{
		Ledger:   b.Ledger,
		Table:    b.table,
		Pipeline: b.Pipeline,
		IsOther:  isOther,
		Released: b.History.Released,
		Variant:  b.variant(),
		Resent:   b.p.To.Resent,
		Reload:   b.Force || b.p.Reload,
	}
}

func (b *building) lakeSource(reader files.Reader) lake.Source {
	from := lake.Source{
		Reader:      reader,
		Folder:      b.p.From.Folder,
		States:      b.Ledger.Series("lakes/" + ledger.Key(b.Pipeline, b.table, b.p.From.Folder)),
		Incremental: b.p.Sync == "incremental" && !b.Force,
		Appends:     b.p.To.Disposition == config.ActionAppend,
		Drops:       b.p.To.Missing.Matters(),
	}
	if partition := b.p.To.Partition; partition != nil && partition.Column != "" {
		from.PartitionColumn = b.head.InputName(partition.Column)
		from.PartitionBy = partition.By
	}
	return from
}

func (b *building) mirrorSource(reader files.Reader) mirror.Source {
	return mirror.Source{
		Reader:     reader,
		Folder:     b.p.From.Folder,
		Client:     b.Scripts,
		Force:      b.Force,
		AllowEmpty: b.p.To.AllowEmpty,
		Columns:    b.p.Columns,
	}
}

func (b *building) bigQuerySource() bigquery.Source {
	from := bigquery.Source{Client: b.Reader, Store: b.Store, From: b.p.From.Query, Params: b.Values, Work: b.Pipe.Work}
	if b.p.From.Cursor != nil {
		to := b.p.To
		isCursor := func(key string) bool { return schema.SameName(b.head.InputName(key), b.p.From.Cursor.Column) }
		regroups := to.Mode == config.ModeDeleteInsert && slices.ContainsFunc(to.Keys, isCursor)
		from.Cursor = &bigquery.Cursor{
			Ledger:     b.Ledger,
			Key:        ledger.Key("cursor", b.Pipeline, b.Scope),
			Force:      b.Force,
			Receipt:    b.Receipt,
			Table:      b.table,
			Idempotent: len(to.Keys) > 0 && (to.Mode != config.ModeDeleteInsert || regroups),
			Regroups:   regroups,
		}
		connection := cmp.Or(b.p.From.Connection, b.p.Connection, config.DefaultConnection)
		if b.Order.Connections[connection].Access != "read_only" {
			from.Cursor.StagingDataset = b.StagingDataset
		}
	}
	return from
}
