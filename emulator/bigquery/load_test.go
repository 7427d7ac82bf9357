package bigquery_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"
)

func batchOf(rows string, fields ...arrow.Field) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(
		memory.DefaultAllocator,
		arrow.NewSchema(fields, nil),
		strings.NewReader(rows),
	)
	return must(batch, err)
}

func column(name string, kind arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: kind, Nullable: true}
}

func (w *world) putParquet(name string, batch arrow.RecordBatch) string {
	var file bytes.Buffer
	out := must(pqarrow.NewFileWriter(batch.Schema(), &file, nil, pqarrow.DefaultWriterProps()))
	w.ok(out.Write(batch))
	w.ok(out.Close())
	return w.put(name, file.Bytes())
}

func (w *world) load(to string, config bq.JobConfigurationLoad, uris ...string) error {
	w.clock.Advance(10 * time.Second)
	config.DestinationTable, config.SourceUris = table(to), uris
	return errorOf(w.finish(&bq.JobConfiguration{Load: &config}))
}

func (w *world) types(name string) string {
	return w.sql(
		"SELECT STRING_AGG(column_name || ' ' || data_type, ', ' ORDER BY ordinal_position) " +
			"FROM d.INFORMATION_SCHEMA.COLUMNS WHERE table_name = '" + name + "'",
	)
}

func (w *world) schemaOf(name string) *bq.TableSchema {
	return must(w.raw.Tables.Get("local", "d", name).Do()).Schema
}

var (
	int64Type = arrow.PrimitiveTypes.Int64
	textType  = arrow.BinaryTypes.String
)

func TestParquetTypes(t *testing.T) {
	w := newWorld(t)
	uri := w.putParquet("a", batchOf(
		`[{"small": 1, "d": "1.25", "fine": "0.00000000000000000001", "wide": "-1e40",
		"naive": "2024-01-01 01:02:03.004", "nanos": 5, "clock": "01:02:03.004",
		"l": [1, 2], "m": [{"key": "k", "value": 1}]}]`,
		column("small", arrow.PrimitiveTypes.Uint8),
		column("d", &arrow.Decimal128Type{Precision: 5, Scale: 2}),
		column("fine", &arrow.Decimal128Type{Precision: 30, Scale: 20}),
		column("wide", &arrow.Decimal256Type{Precision: 50}),
		column("naive", &arrow.TimestampType{Unit: arrow.Millisecond}),
		column("nanos", arrow.FixedWidthTypes.Timestamp_ns),
		column("clock", arrow.FixedWidthTypes.Time32ms),
		column("l", arrow.ListOf(int64Type)),
		column("m", arrow.MapOf(textType, int64Type)),
	))
	config := bq.JobConfigurationLoad{SourceFormat: "PARQUET"}
	w.refused(w.load("t", config, uri), "Invalid NUMERIC value")

	config.DecimalTargetTypes = []string{"STRING", "NUMERIC", "BIGNUMERIC"}
	w.ok(w.load("t", config, uri))
	const scalars = "small INT64, d NUMERIC, fine BIGNUMERIC, wide STRING, naive TIMESTAMP, nanos INT64, clock TIME, "
	w.same(
		w.types("t"),
		scalars+
			"l STRUCT<list ARRAY<STRUCT<element INT64>>>, m STRUCT<key_value ARRAY<STRUCT<key STRING, value INT64>>>",
	)
	w.same(
		w.sql("SELECT * FROM d.t"),
		"1, 1.25, 0.00000000000000000001, -1"+strings.Repeat("0", 40)+
			", 2024-01-01T01:02:03.004Z, 5, 01:02:03.004000, ([(1), (2)]), ([(k, 1)])",
	)

	config.ParquetOptions = &bq.ParquetOptions{EnableListInference: true, MapTargetType: "ARRAY_OF_STRUCT"}
	w.ok(w.load("u", config, uri))
	w.same(w.types("u"), scalars+"l ARRAY<INT64>, m ARRAY<STRUCT<key STRING, value INT64>>")
	config.ParquetOptions, config.Schema = nil, w.schemaOf("u")
	w.ok(w.load("u", config, uri))
	w.same(w.sql("SELECT l, m FROM d.u ORDER BY ARRAY_LENGTH(l)"), "[], [] | [1, 2], [(k, 1)]")
}

func TestLoadDispositionsAndChecks(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t (id INT64 NOT NULL OPTIONS (description = 'key'), v STRING(3), w STRING DEFAULT 'dflt')")
	file := func(name, rows string) string {
		return w.putParquet(name, batchOf(rows, column("V", textType), column("id", int64Type)))
	}
	one, two := file("in/1.parquet", `[{"id": 1, "V": "a"}]`), file("in/2.parquet", `[{"id": 2}]`)
	inferred := bq.JobConfigurationLoad{SourceFormat: "PARQUET"}
	given := inferred
	given.Schema = w.schemaOf("t")
	w.refused(w.load("t", inferred, one), "Field id has changed mode from REQUIRED to NULLABLE")
	w.refused(w.load("t", given, one, file("null", `[{"V": "a"}]`)), "Required field id")
	w.refused(w.load("t", given, file("long", `[{"id": 1, "V": "long"}]`)), "maximum length 3")
	w.refused(
		w.load("t", given, w.putParquet("extra", batchOf(`[]`, column("x", textType)))),
		"'x' is not in the schema",
	)
	w.refused(
		w.load("t", given, w.putParquet("retyped", batchOf(`[]`, column("id", textType)))),
		"does not match the type INT64",
	)
	w.refused(w.load("t", given, w.put("text", []byte("id\n1\n"))), "not in Parquet format")
	w.refused(w.load("t", given, one, "gs://files/absent"), "notFound")
	w.refused(
		w.load("t", given, one, w.putParquet("mode", batchOf(`[]`, arrow.Field{Name: "id", Type: int64Type}))),
		"the mode of id",
	)
	w.putParquet("in/3.swapped", batchOf(`[]`, column("id", int64Type), column("v", textType)))
	w.refused(w.load("t", given, "gs://files/in/*"), "column order")
	w.ok(w.load("t", given, "gs://files/in/*.parquet"))
	w.same(w.sql("SELECT * FROM d.t ORDER BY id"), "1, a, dflt | 2, NULL, dflt")

	given.WriteDisposition = "WRITE_EMPTY"
	w.refused(w.load("t", given, one), "duplicate")
	given.WriteDisposition, given.Schema.Fields[0].Description = "WRITE_TRUNCATE_DATA", ""
	w.ok(w.load("t", given, two))
	w.same([]any{w.sql("SELECT id FROM d.t"), w.schemaOf("t").Fields[0].Description}, "[2 key]")
	inferred.SchemaUpdateOptions = []string{"ALLOW_FIELD_ADDITION", "ALLOW_FIELD_RELAXATION"}
	w.ok(w.load(
		"t",
		inferred,
		w.putParquet("more", batchOf(`[{"x": "new"}]`, column("id", int64Type), column("x", textType))),
	))
	w.same(w.sql("SELECT id, x FROM d.t ORDER BY id"), "NULL, new | 2, NULL")
	w.ok(w.load("t", bq.JobConfigurationLoad{SourceFormat: "PARQUET", WriteDisposition: "WRITE_TRUNCATE"}, one))
	w.same(w.types("t"), "V STRING, id INT64")
	w.refused(
		w.load("none", bq.JobConfigurationLoad{SourceFormat: "PARQUET", CreateDisposition: "CREATE_NEVER"}, one),
		"notFound",
	)
}

func TestLoadIntoOnePartition(t *testing.T) {
	w := newWorld(t)
	w.sql(
		"CREATE TABLE d.t PARTITION BY day AS SELECT DATE '2024-01-01' + n AS day, n FROM UNNEST([0, 1]) n; " +
			"CREATE TABLE d.i (day DATE, n INT64) PARTITION BY _PARTITIONDATE",
	)
	uri, config := w.put("a.csv", []byte("2024-01-02,7\n")), bq.JobConfigurationLoad{WriteDisposition: "WRITE_TRUNCATE"}
	w.refused(w.load("t$20240101", config, uri), "belong to different partitions")
	w.ok(w.load("t$20240102", config, uri))
	w.same(w.sql("SELECT n FROM d.t ORDER BY day"), "0 | 7")
	w.ok(w.load("i$20200101", config, uri))
	w.same(w.sql("SELECT n FROM d.i WHERE _PARTITIONDATE = '2020-01-01'"), 7)
	config.TimePartitioning = &bq.TimePartitioning{Field: "day", Type: "MONTH"}
	w.refused(w.load("t", config, uri), "Incompatible table partitioning")
}

func TestTextLoads(t *testing.T) {
	w := newWorld(t)
	csv := w.put(
		"a.csv",
		[]byte("\ufeffid,note,seen\r\n1,\"two\nlines, \"\"quoted\"\"\",2024/01/02 03:04\r\n2,\"\",\r\n3.5,,\r\n"),
	)
	config := bq.JobConfigurationLoad{Autodetect: true, AllowQuotedNewlines: true}
	w.ok(w.load("t", config, csv))
	w.same(w.types("t"), "id FLOAT64, note STRING, seen TIMESTAMP")
	w.same(
		w.sql("SELECT * FROM d.t ORDER BY id"),
		"1, two\nlines, \"quoted\", 2024-01-02T03:04:00Z | 2, \"\", NULL | 3.5, NULL, NULL",
	)
	w.refused(w.load("t", bq.JobConfigurationLoad{SkipLeadingRows: 1}, csv), "Missing close quote")
	w.refused(w.load("new", bq.JobConfigurationLoad{}, csv), "No schema specified")
	w.ok(w.load(
		"t",
		bq.JobConfigurationLoad{MaxBadRecords: 1, AllowJaggedRows: true, FieldDelimiter: ";"},
		w.put("b.csv", []byte("x\n4;a\n")),
	))
	w.same(w.sql("SELECT note FROM d.t WHERE id = 4"), "a")

	for name, chunk := range map[string]int{"multipart": 0, "resumable": googleapi.MinUploadChunkSize} {
		source := client.NewReaderSource(
			strings.NewReader(strings.Repeat(`{"a": 1, "r": {"l": ["x", "y"]}, "z": null}`+"\n", 10000)),
		)
		source.SourceFormat, source.AutoDetect = client.JSON, true
		loader := w.client.Dataset("d").Table(name).LoaderFrom(source)
		loader.MediaOptions = []googleapi.MediaOption{googleapi.ChunkSize(chunk)}
		status := must(must(loader.Run(w.ctx)).Wait(w.ctx))
		w.ok(status.Err())
		w.same(status.Statistics.Details.(*client.LoadStatistics).OutputRows, 10000)
		w.same(w.types(name), "a INT64, r STRUCT<l ARRAY<STRING>>, z STRING")
	}
}

func (w *world) extract(from string, config bq.JobConfigurationExtract, uri string) error {
	config.SourceTable, config.DestinationUris = table(from), []string{uri}
	return errorOf(w.finish(&bq.JobConfiguration{Extract: &config}))
}

func TestExtractsLoadBackUnchanged(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t AS " + everyType)
	for format, compression := range map[string]string{
		"PARQUET":                "ZSTD",
		"AVRO":                   "DEFLATE",
		"NEWLINE_DELIMITED_JSON": "GZIP",
	} {
		uri := "gs://files/" + format + "/*"
		w.ok(w.extract(
			"t",
			bq.JobConfigurationExtract{DestinationFormat: format, Compression: compression, UseAvroLogicalTypes: true},
			uri,
		))
		w.ok(w.load(format, bq.JobConfigurationLoad{
			SourceFormat:        format,
			Schema:              w.schemaOf("t"),
			UseAvroLogicalTypes: true,
			ParquetOptions:      &bq.ParquetOptions{EnableListInference: true},
		}, uri))
		w.same(w.sql("SELECT * FROM d."+format), everyValue)
	}
	w.ok(w.load(
		"bare",
		bq.JobConfigurationLoad{SourceFormat: "AVRO", DecimalTargetTypes: []string{"BIGNUMERIC"}},
		"gs://files/AVRO/000000000000",
	))
	w.same(
		w.sql("SELECT da, ti, dt, j FROM d.bare"),
		`-719162, 86399000001, 9999-12-31T23:59:59.999999, {"k":[1,null]}`,
	)
	w.refused(w.extract("t", bq.JobConfigurationExtract{}, "gs://files/a.csv"), "nested schema")
}

func TestExtractSpelling(t *testing.T) {
	w := newWorld(t)
	const query = `SELECT 1 AS i, 'a,"b"' AS s, '' AS e, NULL AS z, TIMESTAMP '2024-01-02 03:04:05.5' AS t`
	w.sql("CREATE TABLE d.t AS " + query)
	w.ok(w.extract("t", bq.JobConfigurationExtract{Compression: "GZIP"}, "gs://files/a.gz"))
	w.same(
		string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(w.get("a.gz"))))))),
		"i,s,e,z,t\n"+`1,"a,""b""","",,2024-01-02 03:04:05.5 UTC`+"\n",
	)
	export := "EXPORT DATA OPTIONS (uri = 'gs://files/x*.json', format = 'JSON') AS " + query
	w.sql(export)
	w.same(w.get("x000000000000.json"), `{"i":"1","s":"a,\"b\"","e":"","t":"2024-01-02 03:04:05.5 UTC"}`+"\n")
	_, err := w.try(export)
	w.refused(err, "overwrite")
	w.refused(w.extract("t", bq.JobConfigurationExtract{}, "gs://nowhere/a"), "notFound")
}
