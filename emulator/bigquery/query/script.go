package query

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// jump is how a statement ends other than by going on to the next.
type jump struct {
	kind  string // BreakStatement, ContinueStatement or ReturnStatement
	label string
}

// scriptError is an error, and the statement that raised it.
type scriptError struct {
	err  error
	node *analyzer.Node
}

func (e *scriptError) Unwrap() error { return e.err }

func (e *scriptError) Error() string {
	if message := e.err.Error(); strings.Contains(message, " at [") {
		return message
	}
	line, column := e.node.Position()
	return fmt.Sprintf("%v at [%d:%d]", e.err, line, column)
}

var stackFrames = schema.Field{Type: schema.Struct, Repeated: true, Fields: schema.Schema{
	{Name: "line", Type: schema.Int64}, {Name: "column", Type: schema.Int64},
	{Name: "filename", Type: schema.String}, {Name: "location", Type: schema.String},
}}

// variables are what a handler sees of the error. Its stack has only the innermost frame.
func (e *scriptError) variables() map[string]value.Typed {
	message := e.Error()
	if e.node.Kind == "RaiseStatement" {
		message = e.err.Error()
	} else if failure.InvalidQuery.Of(e.err).Reason == failure.InvalidQuery {
		message = "Query error: " + message
	}
	line, column := e.node.Position()
	return map[string]value.Typed{
		"error.message":               text(message),
		"error.statement_text":        text(e.node.Text()),
		"error.formatted_stack_trace": text(fmt.Sprintf("At [%d:%d]", line, column)),
		"error.stack_trace":           {Type: stackFrames, Value: []any{[]any{int64(line), int64(column), nil, nil}}},
	}
}

// list runs statements in order. The variables that they declare end with them.
func (r *runner) list(statements []*analyzer.Node) *jump {
	outer := maps.Clone(r.names.Variables)
	defer func() {
		maps.DeleteFunc(r.names.Variables, func(name string, _ value.Typed) bool {
			_, kept := outer[name]
			return !kept
		})
	}()
	return r.run(statements)
}

func (r *runner) run(statements []*analyzer.Node) (j *jump) {
	defer runtime.KeepAlive(statements)
	for i, node := range statements {
		err := failure.Catch(func() {
			failure.Check(context.Cause(r.Context))
			if node.Kind == "VariableDeclaration" && i > 0 && statements[i-1].Kind != node.Kind {
				refuse("Variable declarations are allowed only at the start of a block or script")
			}
			j = r.step(node)
		})
		if _, placed := errors.AsType[*scriptError](err); err != nil && !placed {
			err = &scriptError{err, node}
		}
		if failure.Check(err); j != nil {
			return j
		}
	}
	return nil
}

func (r *runner) step(node *analyzer.Node) *jump {
	if r.isDryRun() && !isCheckedInDryRun(node) {
		return &jump{kind: "ReturnStatement"}
	}
	switch node.Kind {
	case "VariableDeclaration":
		r.declare(node)
	case "SingleAssignment":
		r.assign(node.Name(), r.evaluate(node.Last().Text(), r.variable(node.Name()).Type))
	case "AssignmentFromStruct":
		r.assignAll(node.Children[0], r.evaluate(node.Last().Text(), schema.Field{}))
	case "SystemVariableAssignment":
		r.setSystemVariable(node)
	case "BeginEndBlock":
		return r.block(node)
	case "IfStatement":
		return r.choose("", append([]*analyzer.Node{node}, node.Child("ElseifClauseList").Items()...), node, 1)
	case "CaseStatement":
		subject := ""
		if node.Children[0].Kind != "WhenThenClauseList" {
			subject = "(" + node.Children[0].Text() + ") = "
		}
		return r.choose(subject, node.Child("WhenThenClauseList").Items(), node, 0)
	case "WhileStatement", "RepeatStatement", "ForInStatement":
		return r.loop(node)
	case "BreakStatement", "ContinueStatement", "ReturnStatement":
		return &jump{node.Kind, label(node)}
	case "RaiseStatement":
		message := r.names.System["error.message"]
		if len(node.Children) > 0 {
			message = r.evaluate(node.Last().Text(), value.Of(schema.String))
		}
		refuse("%v", message.Value)
	case "CallStatement":
		r.call(node)
	case "ExecuteImmediateStatement":
		r.executeImmediate(node)
	default:
		r.child(node)
	}
	return nil
}

// isCheckedInDryRun is false for DDL and control flow, at which BigQuery's dry run stops.
func isCheckedInDryRun(node *analyzer.Node) bool {
	switch node.Kind {
	case "QueryStatement", "InsertStatement", "UpdateStatement", "DeleteStatement", "MergeStatement",
		"TruncateStatement", "VariableDeclaration", "SingleAssignment", "BeginEndBlock", "BeginStatement",
		"CommitStatement":
		return true
	}
	return isTemporaryFunction(node)
}

// child runs a SQL statement as a child job, which it returns.
func (r *runner) child(node *analyzer.Node) *bq.Job {
	parent, now := r.job, r.Store.Now().UnixMilli()
	line, column := node.Position()
	ref := *parent.JobReference
	ref.JobId = ChildPrefix(ref.JobId) + strconv.FormatInt(parent.Statistics.NumChildJobs, 10)
	job := &bq.Job{
		JobReference: &ref, Status: &bq.JobStatus{},
		Configuration: &bq.JobConfiguration{
			JobType: "QUERY",
			Labels:  parent.Configuration.Labels,
			Query:   &bq.JobConfigurationQuery{Query: node.Text(), UseLegacySql: new(false)},
		},
		Statistics: &bq.JobStatistics{
			CreationTime: now,
			StartTime:    now,
			ParentJobId:  parent.JobReference.JobId,
			Query:        newStatistics(),
			ScriptStatistics: &bq.ScriptStatistics{EvaluationKind: "STATEMENT",
				StackFrames: []*bq.ScriptStackFrame{
					{StartLine: int64(line), StartColumn: int64(column), Text: node.Text()},
				}},
		},
	}
	if r.transaction != nil {
		job.Statistics.TransactionInfo = &bq.TransactionInfo{TransactionId: r.transaction.id}
	}
	parent.Statistics.NumChildJobs++
	before := *parent.Statistics.Query
	record := all(catalog.Finish(job, nil), func(d *catalog.Draft) error {
		r.charge(&before, job.Statistics.Query)
		if d.PutJob(parent); node == r.last {
			return r.finish(d)
		}
		return nil
	})
	r.config.DestinationTable, parent.Statistics.Query.Schema = nil, nil // results are the last statement's
	if err := r.Try(func() { r.runChild(node, job, record) }); err != nil {
		if !r.isDryRun() {
			failure.Check(r.Store.Commit(catalog.Finish(job, failure.InvalidQuery.OfJob(err))))
		}
		failure.Check(err)
	}
	r.charge(&before, job.Statistics.Query)
	if r.isDryRun() {
		parent.Statistics.Query.Schema = job.Statistics.Query.Schema
	}
	count := value.Typed{Type: value.Of(schema.Int64)}
	if job.Statistics.Query.DmlStats != nil {
		count.Value = job.Statistics.Query.NumDmlAffectedRows
	}
	r.names.System["row_count"], r.names.System["last_job_id"] = count, text(ref.JobId)
	return job
}

// charge makes the script's bytes those from before a statement plus the statement's.
func (r *runner) charge(before, statement *bq.JobStatistics2) {
	total := r.job.Statistics.Query
	total.TotalBytesBilled = before.TotalBytesBilled + statement.TotalBytesBilled
	total.TotalBytesProcessed = before.TotalBytesProcessed + statement.TotalBytesProcessed
	r.job.Statistics.TotalBytesProcessed = total.TotalBytesProcessed
}

func (r *runner) runChild(node *analyzer.Node, job *bq.Job, record catalog.Change) {
	statistics := job.Statistics.Query
	switch {
	case isSQL(node):
		r.execute(node, job, record)
	case r.isDryRun():
	case node.Kind == "BeginStatement":
		statistics.StatementType = "BEGIN_TRANSACTION"
		r.begin(record)
	case node.Kind == "CommitStatement":
		statistics.StatementType = "COMMIT_TRANSACTION"
		r.commit(record)
	case node.Kind == "RollbackStatement":
		statistics.StatementType = "ROLLBACK_TRANSACTION"
		r.open()
		r.rollBack()
		r.Commit(record)
	default:
		unsupported("statements of this kind (%s)", node.Kind)
	}
}
