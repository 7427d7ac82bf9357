package bigquery_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	bq "google.golang.org/api/bigquery/v2"
)

func TestTableMetadata(t *testing.T) {
	w := newWorld(t)
	handle := w.client.Dataset("d").Table("t")
	definition := &client.TableMetadata{
		Labels:         map[string]string{"a": "1", "b": "2"},
		ExpirationTime: w.clock.Now().Add(time.Hour),
		Clustering:     &client.Clustering{Fields: []string{"s"}},
		Schema: client.Schema{
			{
				Name:                   "s",
				Type:                   client.StringFieldType,
				Description:            "text",
				DefaultValueExpression: "'x'",
				Required:               true,
			},
			{
				Name:     "r",
				Type:     client.RecordFieldType,
				Repeated: true,
				Schema:   client.Schema{{Name: "a", Type: client.IntegerFieldType}},
			},
		},
	}
	w.ok(handle.Create(w.ctx, definition))
	w.refused(handle.Create(w.ctx, definition), "409")
	empty := must(handle.Metadata(w.ctx))
	must(w.raw.Jobs.Query("local", &bq.QueryRequest{Query: "#standardSQL\nINSERT d.t (r) VALUES ([STRUCT(1)])"}).Do())
	filled := must(handle.Metadata(w.ctx))
	w.same(
		[]any{
			filled.NumRows,
			filled.NumBytes,
			filled.LastModifiedTime.After(empty.LastModifiedTime),
			filled.Schema[0].Description,
		},
		"[1 11 true text]",
	)

	filled.Schema[1].Schema = append(client.Schema{{Name: "b", Type: client.DateFieldType}}, filled.Schema[1].Schema...)
	update := client.TableMetadataToUpdate{
		Schema: append(filled.Schema, &client.FieldSchema{Name: "n", Type: client.BigNumericFieldType}),
	}
	update.DeleteLabel("a")
	_, err := handle.Update(w.ctx, update, empty.ETag)
	w.refused(err, "412")
	w.same(must(handle.Update(w.ctx, update, filled.ETag)).Labels, "map[b:2]")
	w.same(w.sql("SELECT s, r[0].a, r[0].b, n FROM d.t"), "x, 1, NULL, NULL")
	_, err = handle.Update(w.ctx, client.TableMetadataToUpdate{Schema: filled.Schema[:1]}, "")
	w.refused(err, "Field r is missing in new schema")

	w.clock.Advance(time.Hour)
	_, err = handle.Metadata(w.ctx)
	w.refused(err, "404")
	definition.ExpirationTime = time.Time{}
	w.ok(handle.Create(w.ctx, definition))
	first := must(handle.Metadata(w.ctx)).CreationTime
	w.ok(handle.Delete(w.ctx))
	w.ok(handle.Create(w.ctx, definition))
	w.same(must(handle.Metadata(w.ctx)).CreationTime.After(first), true)
	w.refused(w.client.Dataset("d").Delete(w.ctx), "resourceInUse")
	w.ok(w.client.Dataset("d").DeleteWithContents(w.ctx))
}

func TestListsArePaged(t *testing.T) {
	w := newWorld(t)
	for i := range 5 {
		w.ok(w.client.Dataset("d").Table(fmt.Sprint("t", i)).Create(w.ctx, nil))
	}
	var names []string
	w.ok(w.raw.Tables.List("local", "d").MaxResults(2).Pages(w.ctx, func(page *bq.TableList) error {
		for _, table := range page.Tables {
			names = append(names, table.TableReference.TableId)
			w.ok(w.raw.Tables.Delete("local", "d", table.TableReference.TableId).Do())
		}
		return nil
	}))
	w.same(names, "[t0 t1 t2 t3 t4]")
	w.sql("SELECT 1")
	w.same(len(must(w.raw.Datasets.List("local").Do()).Datasets), 1)
}

func TestPartitionsExpireAndKeepTheirTimes(t *testing.T) {
	w := newWorld(t)
	w.sql(
		"CREATE TABLE d.t PARTITION BY day OPTIONS (partition_expiration_days = 2) AS SELECT CURRENT_DATE() - n AS " +
			"day, n FROM UNNEST([0, 1, 2]) n",
	)
	w.sql("UPDATE d.t SET n = 9 WHERE n = 1")
	w.same(
		w.sql("SELECT partition_id FROM d.INFORMATION_SCHEMA.PARTITIONS ORDER BY last_modified_time DESC, 1"),
		"20240614 | 20240613 | 20240615",
	)
	w.clock.Advance(24 * time.Hour)
	w.same(w.sql("SELECT n FROM d.t ORDER BY n"), "0 | 9")
	w.ok(w.raw.Tables.Delete("local", "d", "t$20240614").Do())
	w.same(readAll(w.client.Dataset("d").Table("t").Read(w.ctx)), "[[2024-06-15 0]]")
}

func TestReplacedFilesAreRemoved(t *testing.T) {
	w := newWorld(t)
	w.sql(
		"CREATE TABLE d.t AS SELECT 1 AS n; UPDATE d.t SET n = 2 WHERE TRUE; BEGIN TRANSACTION; " +
			"INSERT d.t VALUES (3); ROLLBACK; CREATE TEMP TABLE u AS SELECT 4 AS n",
	)
	files := func() int { return len(must(os.ReadDir(filepath.Join(w.dir, "tables")))) }
	w.same(files(), 2) // one is for FOR SYSTEM_TIME
	w.sql(strings.Repeat("UPDATE d.t SET n = n + 1 WHERE TRUE;", 40))
	w.same(files(), 33)
	w.restart()
	w.same(files(), 1)
	w.sql("UPDATE d.t SET n = 0 WHERE TRUE; DROP TABLE d.t")
	w.same(files(), 0)
}

func TestInsertAll(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t (id INT64 NOT NULL, v STRING DEFAULT 'x', j JSON, day DATE) PARTITION BY day")
	send := func(skip bool, rows ...map[string]bq.JsonValue) (refused []string) {
		request := &bq.TableDataInsertAllRequest{SkipInvalidRows: skip}
		for _, row := range rows {
			request.Rows = append(
				request.Rows,
				&bq.TableDataInsertAllRequestRows{InsertId: fmt.Sprint(row["id"]), Json: row},
			)
		}
		for _, e := range must(w.raw.Tabledata.InsertAll("local", "d", "t", request).Do()).InsertErrors {
			refused = append(refused, fmt.Sprint(e.Index, e.Errors[0].Reason))
		}
		return refused
	}
	good, explicit := map[string]bq.JsonValue{"id": 1, "j": `{"a": 1}`}, map[string]bq.JsonValue{"id": "2", "v": nil}
	w.same(send(false, good, map[string]bq.JsonValue{"v": "no id"}), "[0stopped 1invalid]")
	w.same(send(true, good, explicit, map[string]bq.JsonValue{"id": 3, "day": "2001-01-01"}), "[2invalid]")
	w.same(send(false, good), "[]")
	w.same(w.sql("SELECT id, v, j FROM d.t ORDER BY id"), `1, x, {"a":1} | 2, NULL, NULL`)
	_, err := w.try("DELETE d.t WHERE id = 1")
	w.refused(err, "streaming buffer")
	w.clock.Advance(30 * time.Minute)
	w.same(w.sql("DELETE d.t WHERE id = 1"), "inserted 0, updated 0, deleted 1")
}
