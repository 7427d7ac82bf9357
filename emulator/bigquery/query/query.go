// Package query runs query jobs: single statements and scripts.
package query

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// runner runs one job.
type runner struct {
	*engine.Session
	job    *bq.Job
	config *bq.JobConfigurationQuery
	// names is the scope of the next statement, but for its State.
	names       analyzer.Scope
	transaction *transaction
	// last is a script's last statement, whose commit ends the job too.
	last      *analyzer.Node
	callDepth int
	// session is the ID of the session that the job is part of, if any.
	session string
}

func must[T any](v T, err error) T { return failure.Must(v, err) }

func refuse(format string, args ...any) { failure.Check(failure.InvalidQuery.New(format, args...)) }

func unsupported(format string, args ...any) { failure.Check(failure.Unsupported(format, args...)) }

// ChildPrefix starts the IDs of a script's child jobs.
func ChildPrefix(parentID string) string {
	return fmt.Sprintf("script_job_%.16x_", sha256.Sum256([]byte(parentID)))
}

// TemporaryDataset names the hidden dataset of a job's temporary tables and functions.
func TemporaryDataset(job *bq.JobReference) catalog.Name {
	return catalog.Name{Project: job.ProjectId, Dataset: fmt.Sprintf("_script%.16x", sha256.Sum256([]byte(job.JobId)))}
}

// Run runs a query job and fills in its statistics. If the job's last act is a commit, its record
// ends in that commit.
func Run(s *engine.Session, job *bq.Job) {
	r := newRunner(s, job)
	err := failure.Catch(r.runJob)
	if isLegacy(r.config) {
		err = blameDialect(err)
	}
	failure.Check(err)
}

func (r *runner) runJob() {
	job := r.job
	r.connect()
	statements := r.parse()
	r.keepSession()
	job.Statistics.Query = newStatistics()
	defer r.dropTemporary()
	if job.Configuration.DryRun {
		r.transaction = &transaction{draft: r.State.Draft()}
	}
	// Temporary functions before one statement do not make a script.
	rest := slices.IndexFunc(statements, func(n *analyzer.Node) bool { return !isTemporaryFunction(n) })
	if last := len(statements) - 1; rest == last && isSQL(statements[last]) {
		for _, function := range statements[:last] {
			r.execute(
				function,
				&bq.Job{Statistics: &bq.JobStatistics{Query: newStatistics()}},
				func(*catalog.Draft) error { return nil },
			)
		}
		r.execute(statements[last], job, r.finish)
		return
	}
	if r.config.DestinationTable != nil {
		failure.Check(failure.Invalid.New("configuration.query.destinationTable cannot be set for scripts"))
	}
	job.Statistics.Query.StatementType = "SCRIPT"
	if r.session == "" { // whose next job must not start before its variables are kept
		r.last = statements[len(statements)-1]
	}
	defer r.rollBack()
	defer r.keepSession()
	r.run(statements)
	if r.session != "" && r.transaction != nil && !r.isDryRun() {
		unsupported("a transaction that spans several jobs of a session")
	}
}

func newRunner(s *engine.Session, job *bq.Job) *runner {
	config, project := job.Configuration.Query, job.JobReference.ProjectId
	r := &runner{Session: s, job: job, config: config, names: *s.Scope(project)}
	if dataset := config.DefaultDataset; dataset != nil {
		r.names.Dataset = catalog.Name{Project: cmp.Or(dataset.ProjectId, project), Dataset: dataset.DatasetId}
	}
	r.names.Temporary = TemporaryDataset(job.JobReference)
	r.names.Variables = map[string]value.Typed{}
	r.names.System = map[string]value.Typed{
		"row_count": {Type: value.Of(schema.Int64)}, "project_id": text(project), "time_zone": text("UTC"),
		"script.job_id": text(job.JobReference.JobId), "current_job_id": text(job.JobReference.JobId),
		"dataset_id":         text(r.names.Dataset.Dataset),
		"dataset_project_id": text(cmp.Or(r.names.Dataset.Project, project)),
		"location":           text(job.JobReference.Location),
		"session_id":         text(""), "last_job_id": text(""), "query_label": text(""),
	}
	return r
}

// text is a STRING, which is NULL if it is empty.
func text(s string) value.Typed {
	if s == "" {
		return value.Typed{Type: value.Of(schema.String)}
	}
	return value.Typed{Type: value.Of(schema.String), Value: s}
}

func newStatistics() *bq.JobStatistics2 {
	return &bq.JobStatistics2{ForceSendFields: []string{"TotalBytesProcessed", "TotalBytesBilled", "CacheHit"}}
}

func (r *runner) parse() []*analyzer.Node {
	if len(r.config.TableDefinitions) > 0 {
		unsupported("external table definitions")
	}
	r.names.Parameters, r.names.Positional = readParameters(r.config.QueryParameters)
	sql := r.config.Query
	if isLegacy(r.config) {
		sql = fromLegacy(r.config)
	}
	statements := must(r.Analyzer.Parse(sql))
	if len(statements) == 0 {
		refuse("Syntax error: Unexpected end of script")
	}
	if isLegacy(r.config) {
		checkLegacy(statements)
	}
	return statements
}

// scope is what names mean now.
func (r *runner) scope() *analyzer.Scope {
	scope := r.names
	scope.State = r.State
	return &scope
}

// Locate is the location of the first dataset that a job's SQL names or creates, or nothing.
func Locate(s *engine.Session, job *bq.Job) (location string) {
	r := newRunner(s, job)
	var statements []*analyzer.Node
	if failure.Catch(func() { statements = r.parse() }) != nil {
		return "" // the job will say what is wrong
	}
	defer runtime.KeepAlive(statements)
	for _, statement := range statements {
		statement.Walk(func(parent, node *analyzer.Node) {
			switch {
			case location != "":
			case node.Kind == "OptionsEntry" && statement.Kind == "CreateSchemaStatement" &&
				strings.EqualFold(node.Name(), "location"):
				location = strings.Trim(node.Last().Text(), `'"`)
			case node.Kind == "PathExpression" &&
				(parent.Kind == "TablePathExpression" || strings.HasSuffix(parent.Kind, "Statement")):
				location = r.locate(node.Path())
			}
		})
	}
	return location
}

func (r *runner) locate(path []string) string {
	for end := len(path); end >= 0; end-- {
		name := r.names.DatasetName(path[:end])
		if region, ok := strings.CutPrefix(name.Dataset, "region-"); ok {
			return region
		}
		if dataset, err := r.State.Dataset(name); err == nil {
			return dataset.Location
		}
	}
	return ""
}

// ensureHidden creates a hidden dataset if it is missing.
func (r *runner) ensureHidden(name catalog.Name) catalog.Change {
	return func(d *catalog.Draft) error {
		if _, err := d.Dataset(name); err == nil {
			return nil
		}
		return d.PutDataset(name.Parent(), r.hiddenDataset(name))
	}
}

// finish ends the job well, and with it its temporary tables.
func (r *runner) finish(d *catalog.Draft) error {
	if r.session == "" {
		_ = d.DropDataset(r.names.Temporary, true) // most jobs have none
	}
	return catalog.Finish(r.job, nil)(d)
}

// dropTemporary is for a job that does not end with finish.
func (r *runner) dropTemporary() {
	if _, err := r.Store.Current().Dataset(r.names.Temporary); err == nil && r.session == "" {
		// If this fails, the next Open drops it.
		_ = r.Store.Commit(func(d *catalog.Draft) error { return d.DropDataset(r.names.Temporary, true) })
	}
}

// all joins changes, leaving out nil ones.
func all(changes ...catalog.Change) catalog.Change {
	return func(d *catalog.Draft) (err error) {
		for _, change := range changes {
			if change != nil && err == nil {
				err = change(d)
			}
		}
		return err
	}
}
