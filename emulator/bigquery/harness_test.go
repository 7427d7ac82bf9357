package bigquery_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	"cloud.google.com/go/storage"
	"github.com/bqsluice/sluice/emulator/bigquery"
	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/gcs"
	"github.com/bqsluice/sluice/emulator/loopback"
	"github.com/bqsluice/sluice/emulator/statedb"
	"go.etcd.io/bbolt"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// world is a stand-in with a dataset d and a bucket, files, and Google's clients for it.
type world struct {
	testing.TB
	ctx     context.Context
	dir     string
	clock   *clock.Virtual
	fault   string
	storage *storage.Client

	stop   func()
	client *client.Client
	raw    *bq.Service
	grpc   []option.ClientOption
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newWorld(t testing.TB) *world {
	w := &world{
		TB:    t,
		ctx:   t.Context(),
		dir:   t.TempDir(),
		clock: clock.Stopped(time.Date(2024, 6, 15, 12, 30, 45, 0, time.UTC)),
	}
	db := must(statedb.Open(t.TempDir()))
	objects := must(gcs.Open(db, gcs.Options{
		Dir:       t.TempDir(),
		Now:       time.Now,
		Finalized: func(*bbolt.Tx, string, string, int64, any) error { return nil },
	}))
	files := httptest.NewServer(objects)
	t.Cleanup(func() { w.stop(); files.Close(); objects.Close(); w.ok(statedb.Close(db)) })
	w.storage = must(storage.NewClient(
		w.ctx,
		option.WithEndpoint(files.URL+"/storage/v1/"),
		option.WithoutAuthentication(),
		storage.WithJSONReads(),
	))
	w.start()
	w.ok(w.storage.Bucket("files").Create(w.ctx, "local", nil))
	w.ok(w.client.Dataset("d").Create(w.ctx, nil))
	return w
}

func (w *world) start() {
	server := must(bigquery.Open(bigquery.Options{
		Dir:      w.dir,
		Storage:  w.storage,
		Now:      w.clock.Now,
		JobFault: func() string { return w.fault },
	}))
	rest := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		server.ServeHTTP(rw, r.WithContext(bigquery.WithFaults(r.Context())))
	}))
	listener, streams := must(loopback.Listen(0)), loopback.NewGRPC()
	server.RegisterGRPC(streams)
	stopStreams := loopback.ServeGRPC(listener, streams)
	w.stop = func() { stopStreams(); rest.Close(); w.ok(server.Close()) }
	options := []option.ClientOption{option.WithEndpoint(rest.URL + "/bigquery/v2/"), option.WithoutAuthentication()}
	w.client, w.raw = must(client.NewClient(w.ctx, "local", options...)), must(bq.NewService(w.ctx, options...))
	w.grpc = []option.ClientOption{option.WithEndpoint(listener.Addr().String()), option.WithoutAuthentication(),
		option.WithGRPCDialOption(grpc.WithTransportCredentials(insecure.NewCredentials()))}
}

func (w *world) restart() { w.stop(); w.start() }

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// same compares values as they print.
func (w *world) same(got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("got  %v\nwant %v", got, want)
	}
}

func (w *world) refused(err error, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(describe(err), part) {
			w.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func describe(err error) string {
	if api, ok := errors.AsType[*googleapi.Error](err); ok && len(api.Errors) > 0 {
		return fmt.Sprintf("%d %s: %s", api.Code, api.Errors[0].Reason, api.Message)
	}
	return err.Error()
}

// try runs SQL once rate limits have lapsed, and spells its rows as "1, a | 2, [b, c]".
func (w *world) try(sql string) (string, error) {
	w.clock.Advance(10 * time.Second)
	reply, err := w.raw.Jobs.Query("local", &bq.QueryRequest{Query: sql, UseLegacySql: new(false), TimeoutMs: 100_000,
		FormatOptions: &bq.DataFormatOptions{UseInt64Timestamp: true}}).Do()
	if err != nil {
		return "", err
	}
	if counts := reply.DmlStats; counts != nil {
		return fmt.Sprintf(
			"inserted %d, updated %d, deleted %d",
			counts.InsertedRowCount,
			counts.UpdatedRowCount,
			counts.DeletedRowCount,
		), nil
	}
	var rows []string
	for _, row := range reply.Rows {
		var cells []string
		for i, cell := range row.F {
			cells = append(cells, spell(cell.V, *reply.Schema.Fields[i]))
		}
		rows = append(rows, strings.Join(cells, ", "))
	}
	return strings.Join(rows, " | "), nil
}

func spell(v any, f bq.TableFieldSchema) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "NULL"
	case []any:
		for _, element := range v {
			parts = append(parts, spell(element.(map[string]any)["v"], f))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for i, member := range v["f"].([]any) {
			parts = append(parts, spell(member.(map[string]any)["v"], *f.Fields[i]))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	if f.Type == "TIMESTAMP" {
		micros, _ := new(big.Int).SetString(v.(string), 10)
		return time.UnixMicro(micros.Int64()).UTC().Format(time.RFC3339Nano)
	}
	return cmp.Or(v.(string), `""`)
}

func (w *world) sql(sql string) string {
	w.Helper()
	rows, err := w.try(sql)
	w.ok(err)
	return rows
}

// finish inserts a job and returns its record once it has ended.
func (w *world) finish(config *bq.JobConfiguration) *bq.Job {
	w.Helper()
	job, err := w.raw.Jobs.Insert("local", &bq.Job{Configuration: config}).Do()
	w.ok(err)
	return w.await(job)
}

func (w *world) await(job *bq.Job) *bq.Job {
	for job.Status.State != "DONE" {
		job = must(w.raw.Jobs.Get("local", job.JobReference.JobId).Location(job.JobReference.Location).Do())
	}
	return job
}

func queryOf(sql string) *bq.JobConfiguration {
	return &bq.JobConfiguration{Query: &bq.JobConfigurationQuery{Query: sql, UseLegacySql: new(false)}}
}

func errorOf(job *bq.Job) error {
	if failed := job.Status.ErrorResult; failed != nil {
		return errors.New(failed.Reason + ": " + failed.Message)
	}
	return nil
}

func table(name string) *bq.TableReference {
	return &bq.TableReference{ProjectId: "local", DatasetId: "d", TableId: name}
}

func (w *world) put(name string, content []byte) string {
	out := w.storage.Bucket("files").Object(name).NewWriter(w.ctx)
	must(out.Write(content))
	w.ok(out.Close())
	return "gs://files/" + name
}

func (w *world) get(name string) string {
	in := must(w.storage.Bucket("files").Object(name).NewReader(w.ctx))
	defer in.Close()
	return string(must(io.ReadAll(in)))
}

const everyType = `SELECT -9223372036854775808 AS i, CAST('-inf' AS FLOAT64) AS f,
	NUMERIC '-99999999999999999999999999999.999999999' AS n,
	BIGNUMERIC '-12345678901234567890123456789012345678.12345678901234567890123456789012345678' AS big,
	FALSE AS b, '' AS s, CAST(NULL AS STRING) AS missing,
	b'\x00\xff' AS y, DATE '0001-01-01' AS da, TIME '23:59:59.000001' AS ti,
	DATETIME '9999-12-31 23:59:59.999999' AS dt,
	TIMESTAMP '0001-01-01 00:00:00+00' AS ts, JSON '{"k":[1,null]}' AS j, ST_GEOGFROMTEXT('POINT(1 2)') AS g,
	[STRUCT(1 AS a, [BIGNUMERIC '1.5'] AS l, STRUCT(TIMESTAMP '2262-04-12' AS t) AS inner_)] AS r`

const everyValue = `-9223372036854775808, -Infinity, -99999999999999999999999999999.999999999, ` +
	`-12345678901234567890123456789012345678.12345678901234567890123456789012345678, false, "", NULL, AP8=, ` +
	`0001-01-01, 23:59:59.000001, ` +
	`9999-12-31T23:59:59.999999, 0001-01-01T00:00:00Z, {"k":[1,null]}, POINT(1 2), [(1, [1.5], (2262-04-12T00:00:00Z))]`
