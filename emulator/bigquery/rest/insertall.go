package rest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

const maxInsertedRows = 50000

// insertIDs remembers rows' IDs for the minute in which BigQuery drops their repeats.
type insertIDs struct {
	sync.Mutex
	seen map[string]time.Time
}

type insertAllRequest struct {
	SkipInvalidRows, IgnoreUnknownValues bool
	TemplateSuffix                       string
	Rows                                 []struct {
		InsertID string
		JSON     json.RawMessage
	}
}

func (a *api) insertAll(r *request) any {
	var body insertAllRequest
	switch err := json.Unmarshal(r.body(), &body); {
	case err != nil:
		refuse("Invalid JSON payload received: %v", err)
	case len(body.Rows) == 0 || len(body.Rows) > maxInsertedRows:
		refuse("A request needs from 1 to %d rows", maxInsertedRows)
	case body.TemplateSuffix != "":
		failure.Check(failure.Unsupported("template tables"))
	}
	a.inserted.Lock()
	defer a.inserted.Unlock()
	reply := &bq.TableDataInsertAllResponse{Kind: "bigquery#tableDataInsertAllResponse"}
	a.do(r, func(s *engine.Session) {
		s.Retry(func(bool) { reply.InsertErrors = a.insertRows(s, r.name(), body) })
	})
	return reply
}

func (a *api) insertRows(
	s *engine.Session,
	to catalog.Name,
	body insertAllRequest,
) (refused []*bq.TableDataInsertAllResponseInsertErrors) {
	name, _ := to.Undecorated()
	table := must(s.State.Table(name))
	if table.IsView() || len(table.Columns()) == 0 {
		refuse("Cannot add rows to %s, which is a view or has no schema", name)
	}
	seen := map[string]time.Time{}
	maps.Copy(seen, a.inserted.seen)
	maps.DeleteFunc(seen, func(_ string, at time.Time) bool { return s.State.Now.Sub(at) > time.Minute })
	batch, rules := s.NewBatch(table), value.JSONRows{IgnoreUnknown: body.IgnoreUnknownValues, JSONAsText: true}
	reasons, failures := make([]*bq.ErrorProto, len(body.Rows)), 0
	for i, given := range body.Rows {
		id := fmt.Sprint(table.Meta.CreationTime, " ", given.InsertID)
		if _, repeated := seen[id]; repeated && given.InsertID != "" {
			continue
		}
		if err := failure.Catch(func() {
			members, _ := must(value.ParseJSON(string(given.JSON))).(value.Object)
			// A column that the row leaves out takes its default.
			columns := slices.DeleteFunc(table.Columns(), func(f schema.Field) bool {
				return f.Default != "" && !slices.ContainsFunc(members, func(m value.Member) bool {
					return strings.EqualFold(m.Key, f.Name)
				})
			})
			failure.Check(batch.Add(
				columns,
				must(rules.Read(members, schema.Field{Type: schema.Struct, Fields: columns})).([]any),
			))
			seen[id] = s.State.Now
		}); err != nil {
			reasons[i], failures = failure.Invalid.Of(err).Proto(), failures+1
		}
	}
	stopped := failures > 0 && !body.SkipInvalidRows
	for i, reason := range reasons {
		if reason != nil || stopped {
			refused = append(refused, &bq.TableDataInsertAllResponseInsertErrors{
				Index:           int64(i),
				ForceSendFields: []string{"Index"},
				Errors:          []*bq.ErrorProto{cmp.Or(reason, &bq.ErrorProto{Reason: string(failure.Stopped)})},
			})
		}
	}
	if !stopped {
		s.Commit(s.Stream(to, batch.Stage(s.ScratchPath), func(file *catalog.File) { file.InsertedAt = s.State.Now }))
		a.inserted.seen = seen
	}
	return refused
}
