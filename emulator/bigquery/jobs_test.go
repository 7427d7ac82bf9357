package bigquery_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/iterator"
)

const endless = "SELECT SUM(MOD(a + b + c, 7)) FROM UNNEST(GENERATE_ARRAY(1, 9999)) a, (SELECT * " +
	"FROM UNNEST(GENERATE_ARRAY(1, 9999)) b), (SELECT * FROM UNNEST(GENERATE_ARRAY(1, 9999)) c)"

func (w *world) insert(id string, config *bq.JobConfiguration) (*bq.Job, error) {
	return w.raw.Jobs.Insert("local", &bq.Job{JobReference: &bq.JobReference{JobId: id}, Configuration: config}).Do()
}

// children spells a script's child jobs, newest first.
func (w *world) children(id string) (spelled []string) {
	for _, job := range must(w.raw.Jobs.List("local").ParentJobId(id).Do()).Jobs {
		query, failed := job.Statistics.Query, job.ErrorResult != nil
		spelled = append(spelled, fmt.Sprint(query.StatementType, ":", query.NumDmlAffectedRows, ":", failed))
	}
	return spelled
}

func readAll(rows *client.RowIterator) (all [][]client.Value) {
	for {
		var row []client.Value
		if err := rows.Next(&row); err == iterator.Done { //nolint:errorlint // the iterator never wraps it
			return all
		} else if err != nil {
			panic(err)
		}
		all = append(all, row)
	}
}

func TestAJobIDIsUsedOnce(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t (n INT64)")
	w.await(must(w.insert("one", queryOf("INSERT d.t VALUES (1)"))))
	w.restart()
	_, err := w.insert("one", queryOf("INSERT d.t VALUES (1)"))
	w.refused(err, "409 duplicate")
	_, err = w.insert("a/b", queryOf("SELECT 1"))
	w.refused(err, "Invalid job ID")
	w.same(must(w.raw.Jobs.Get("local", "one").Do()).Statistics.Query.DmlStats.InsertedRowCount, 1)
	w.same(w.sql("SELECT COUNT(*) FROM d.t"), 1)
}

func TestAnInterruptedScriptSaysWhatTookEffect(t *testing.T) {
	w := newWorld(t)
	script := "CREATE TABLE d.t AS SELECT 1 AS n; CREATE TEMP TABLE x AS SELECT 2 AS n; BEGIN TRANSACTION; " +
		"INSERT d.t SELECT * FROM x; " + endless + "; COMMIT"
	must(w.insert("s", queryOf(script)))
	for len(w.children("s")) < 4 {
		must(w.raw.Jobs.Get("local", "s").Do()) // which waits a little
	}
	// A copy of the folder is what a kill would leave.
	killed := filepath.Join(t.TempDir(), "killed")
	w.ok(os.CopyFS(killed, os.DirFS(w.dir)))
	w.dir = killed
	w.restart()
	w.refused(errorOf(must(w.raw.Jobs.Get("local", "s").Do())), "jobBackendError")
	w.same(
		w.children("s"),
		"[INSERT:1:false BEGIN_TRANSACTION:0:false CREATE_TABLE_AS_SELECT:0:false CREATE_TABLE_AS_SELECT:0:false]",
	)
	w.same(len(must(os.ReadDir(filepath.Join(killed, "tables")))), 1)
	w.same(w.sql("SELECT * FROM d.t"), 1)
}

func TestAFailedScriptNamesItsStatement(t *testing.T) {
	w := newWorld(t)
	job := w.finish(queryOf(
		"CREATE TABLE d.t (n INT64); INSERT d.t VALUES (1), (2); DELETE d.t WHERE 1 / (n - 1) > 0; SELECT 1",
	))
	w.refused(errorOf(job), "invalidQuery: division by zero")
	w.same(job.Statistics.NumChildJobs, 3)
	w.same(w.children(job.JobReference.JobId), "[DELETE:0:true INSERT:2:false CREATE_TABLE:0:false]")
}

func TestCancelAndTimeoutInterrupt(t *testing.T) {
	w := newWorld(t)
	job := must(w.insert("long", queryOf(endless)))
	w.same(must(w.raw.Jobs.GetQueryResults("local", "long").TimeoutMs(1).Do()).JobComplete, false)
	must(w.raw.Jobs.Cancel("local", "long").Do())
	w.refused(errorOf(w.await(job)), "stopped", "User requested")
	for _, sql := range []string{endless, "BEGIN LOOP END LOOP; EXCEPTION WHEN ERROR THEN SELECT 1; END"} {
		// The short ones end a job before its statement has begun.
		for _, timeout := range []int64{1, 2, 4, 8, 50} {
			config := queryOf(sql)
			config.JobTimeoutMs = timeout
			w.refused(errorOf(w.finish(config)), "stopped", "timed out")
		}
	}
}

func TestAFaultComesBeforeAnyEffect(t *testing.T) {
	w := newWorld(t)
	w.fault = "jobBackendError"
	w.refused(errorOf(w.finish(queryOf("CREATE TABLE d.t (n INT64)"))), "jobBackendError")
	_, err := w.raw.Tables.Get("local", "d", "t").Do()
	w.refused(err, "404")
}

func TestParametersAndPages(t *testing.T) {
	w := newWorld(t)
	type pair struct {
		K string
		V float64
	}
	pairs := make([]pair, 100)
	for i := range pairs {
		pairs[i] = pair{strings.Repeat("'\\", i%2), float64(i) / 2}
	}
	q := w.client.Query(
		"SELECT p.K, p.V, @empty, @null IS NULL, @bytes, @Moment " +
			"FROM UNNEST(@pairs) p WITH OFFSET o WHERE o IN UNNEST(@wanted) ORDER BY o",
	)
	q.Parameters = []client.QueryParameter{
		{Name: "pairs", Value: pairs},
		{Name: "wanted", Value: []int{1, 98}},
		{Name: "empty", Value: ""},
		{Name: "null", Value: client.NullString{}},
		{Name: "bytes", Value: []byte{0, 255}},
		{Name: "moment", Value: time.Date(1, 1, 1, 0, 0, 1, 0, time.UTC)},
	}
	w.same(
		readAll(must(q.Read(w.ctx))),
		`[['\ 0.5  true [0 255] 0001-01-01 00:00:01 +0000 UTC] [ 49  true [0 255] 0001-01-01 00:00:01 +0000 UTC]]`,
	)

	q = w.client.Query("SELECT n FROM UNNEST(GENERATE_ARRAY(1, ?)) n ORDER BY n DESC")
	q.Parameters = []client.QueryParameter{{Value: 130000}}
	rows := must(must(q.Run(w.ctx)).Read(w.ctx))
	rows.PageInfo().MaxSize = 50001
	all := readAll(rows)
	w.same(len(all), 130000)
	for i, row := range all {
		if row[0] != int64(130000-i) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
}

func TestTheCacheFollowsTheTable(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t AS SELECT 1 AS n")
	run := func(sql string) (bool, string) {
		job := w.finish(queryOf(sql))
		return job.Statistics.Query.CacheHit, job.Configuration.Query.DestinationTable.TableId
	}
	_, first := run("SELECT MD5(CAST(n AS STRING)) FROM d.t")
	w.restart()
	hit, second := run("SELECT MD5(CAST(n AS STRING)) FROM d.t")
	w.same([]any{hit, second}, []any{true, first})
	w.sql("INSERT d.t VALUES (2)")
	hit, _ = run("SELECT MD5(CAST(n AS STRING)) FROM d.t")
	w.same(hit, false)
	run("SELECT RAND()")
	hit, _ = run("SELECT RAND()")
	w.same(hit, false)
}

func TestQueryDestinations(t *testing.T) {
	w := newWorld(t)
	into := func(disposition, sql string) error {
		w.clock.Advance(10 * time.Second)
		config := queryOf(sql)
		config.Query.DestinationTable, config.Query.WriteDisposition = table("t"), disposition
		return errorOf(w.finish(config))
	}
	w.sql("CREATE TABLE d.t (n INT64, day DATE) PARTITION BY day")
	created := must(w.raw.Tables.Get("local", "d", "t").Do()).CreationTime
	w.ok(into("", "SELECT 1 AS n"))
	w.refused(into("", "SELECT 2 AS n"), "duplicate")
	w.refused(into("WRITE_APPEND", "SELECT 2 AS m"), "Cannot add fields")
	w.ok(into("WRITE_APPEND", "SELECT DATE '2024-01-01' AS day, 2 AS N"))
	w.ok(into("WRITE_TRUNCATE", "SELECT * REPLACE (CAST(n AS STRING) || '!' AS n) FROM d.t"))
	w.same(w.sql("SELECT * FROM d.t ORDER BY n"), "1!, NULL | 2!, 2024-01-01")
	after := must(w.raw.Tables.Get("local", "d", "t").Do())
	w.same([]any{after.CreationTime, after.TimePartitioning.Field}, []any{created, "day"})
	w.refused(into("WRITE_APPEND", "SELECT 1; SELECT 2"), "cannot be set for scripts")

	copier := w.client.Dataset("d").Table("u").CopierFrom(w.client.Dataset("d").Table("t$20240101"))
	w.ok(must(must(copier.Run(w.ctx)).Wait(w.ctx)).Err())
	w.same(w.sql("SELECT * FROM d.u"), "2!, 2024-01-01")
}

func TestLocations(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE SCHEMA oslo OPTIONS (location = 'europe-north1'); CREATE TABLE oslo.t AS SELECT 1 AS n")
	w.sql("CREATE TABLE d.t AS SELECT 1 AS n")
	job := w.finish(queryOf("SELECT * FROM oslo.t"))
	w.same(job.JobReference.Location, "europe-north1")
	_, err := w.raw.Jobs.Get("local", job.JobReference.JobId).Do()
	w.refused(err, "404")
	w.refused(
		errorOf(w.finish(queryOf("SELECT 1 FROM oslo.t, d.t AS u"))),
		"notFound",
		"local:d was not found in location europe-north1",
	)
}

func TestBytesAreBilledByColumnAndPartition(t *testing.T) {
	w := newWorld(t)
	// Each of 10 partitions has 100 rows, with 800 bytes of day, 800 of n and 500 of s.
	w.sql(`CREATE TABLE d.t PARTITION BY day AS SELECT DATE '2024-01-01' + MOD(n, 10) AS day, n, 'abc' AS s
			FROM UNNEST(GENERATE_ARRAY(1, 1000)) n;
		CREATE VIEW d.v AS SELECT day AS d, n, s FROM d.t;
		CREATE TABLE d.e_1 AS SELECT 1 AS n; CREATE TABLE d.e_2 AS SELECT 1 AS n`)
	const merge = "MERGE d.t USING (SELECT 1 AS k) ON n = k "
	for sql, want := range map[string]int64{
		"SELECT COUNT(*) FROM d.t":                                                                0,
		"SELECT * FROM d.t LIMIT 0":                                                               0,
		"SELECT * FROM d.t LIMIT 1":                                                               21000,
		"SELECT s FROM (SELECT * FROM d.t)":                                                       5000,
		"SELECT a.s FROM d.t a JOIN d.t b USING (n)":                                              13000,
		"SELECT s FROM d.t WHERE day = @day":                                                      1300,
		"SELECT s FROM d.v WHERE d BETWEEN @day AND @day + 1 OR d > '2024-01-09'":                 3900,
		"SELECT s FROM d.t WHERE day = @day OR n = 1":                                             21000,
		"SELECT s FROM d.t WHERE day IN (SELECT @day)":                                            13000,
		"WITH w AS (SELECT * FROM d.t) SELECT (SELECT MAX(s) FROM w WHERE day IN UNNEST([@day]))": 1300,
		"SELECT s FROM (SELECT s, day FROM d.t UNION ALL SELECT '', NULL) WHERE day = @day":       1300,
		"SELECT s FROM d.t LEFT JOIN (SELECT 1) ON day = @day":                                    13000,
		"SELECT n FROM `d.e_*` WHERE _TABLE_SUFFIX = '2'":                                         8,
		"INSERT d.t (s) SELECT s FROM d.t":                                                        5000,
		"UPDATE d.t SET n = 1 WHERE day = @day":                                                   2100,
		merge + "WHEN NOT MATCHED THEN INSERT (n) VALUES (k)":                                     8000,
		merge + "AND day = @day WHEN MATCHED THEN DELETE":                                         2100,
		merge + "AND day = @day WHEN NOT MATCHED BY SOURCE THEN DELETE":                           21000,
		merge +
			"AND FALSE WHEN NOT MATCHED BY SOURCE AND day < @day THEN DELETE WHEN NOT MATCHED THEN INSERT (n) " +
			"VALUES (k)": 4200,
		"DECLARE v DATE DEFAULT @day; SELECT s FROM d.t WHERE day = v; DROP TABLE d.t": 1300,
	} {
		config := queryOf(sql)
		config.DryRun = true
		config.Query.QueryParameters = []*bq.QueryParameter{
			{
				Name:           "day",
				ParameterType:  &bq.QueryParameterType{Type: "DATE"},
				ParameterValue: &bq.QueryParameterValue{Value: "2024-01-03"},
			},
		}
		if got := w.finish(config).Statistics.TotalBytesProcessed; got != want {
			t.Errorf("%s: %d bytes, want %d", sql, got, want)
		}
	}
	config := queryOf("SELECT SUM(n) FROM d.t")
	config.Query.MaximumBytesBilled = 1 << 20
	w.refused(errorOf(w.finish(config)), "bytesBilledLimitExceeded")
	config.Query.MaximumBytesBilled = 10 << 20
	w.same(w.finish(config).Statistics.Query.TotalBytesBilled, 10<<20)
	w.same(w.sql("SELECT COUNT(*) FROM d.t"), 1000)
}

func TestRateLimitsFollowTheClock(t *testing.T) {
	w := newWorld(t)
	for sql, allowed := range map[string]int{"CREATE OR REPLACE TABLE d.t (n INT64)": 5, "INSERT d.t VALUES (1)": 25} {
		w.sql("CREATE TABLE IF NOT EXISTS d.t (n INT64)")
		w.clock.Advance(10 * time.Second)
		for range allowed {
			w.ok(errorOf(w.finish(queryOf(sql))))
		}
		w.refused(errorOf(w.finish(queryOf(sql))), "jobRateLimitExceeded")
		w.clock.Advance(10 * time.Second)
		w.ok(errorOf(w.finish(queryOf(sql))))
	}
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t AS SELECT 0 AS n")
	var group sync.WaitGroup
	for range 12 {
		group.Go(func() { w.same(errorOf(w.finish(queryOf("UPDATE d.t SET n = n + 1 WHERE TRUE"))), nil) })
	}
	group.Wait()
	w.same(w.sql("SELECT n FROM d.t"), 12)
}

func TestATransactionHoldsItsTable(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t AS SELECT 0 AS n")
	must(w.insert("holder", queryOf("BEGIN TRANSACTION; UPDATE d.t SET n = 100 WHERE TRUE; "+endless)))
	for len(w.children("holder")) < 2 {
		must(w.raw.Jobs.Get("local", "holder").Do())
	}
	w.refused(
		errorOf(w.finish(queryOf("BEGIN TRANSACTION; DELETE d.t WHERE TRUE; COMMIT"))),
		"aborted due to concurrent update",
	)
	queued := must(w.insert("queued", queryOf("UPDATE d.t SET n = n + 1 WHERE TRUE")))
	w.same(w.sql("INSERT d.t VALUES (10); SELECT SUM(n) FROM d.t"), 10)
	must(w.raw.Jobs.Cancel("local", "holder").Do())
	w.ok(errorOf(w.await(queued)))
	w.same(w.sql("SELECT n FROM d.t ORDER BY n"), "1 | 11")
}
