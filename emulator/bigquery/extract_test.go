package bigquery_test

import (
	"fmt"
	"strings"
	"testing"

	client "cloud.google.com/go/bigquery"
	"github.com/apache/arrow-go/v18/parquet/file"
	bq "google.golang.org/api/bigquery/v2"
)

func TestParquetExtractsHaveTheDocumentedTypes(t *testing.T) {
	w := newWorld(t)
	w.sql(`CREATE TABLE d.t (i INT64 NOT NULL, n NUMERIC, p NUMERIC(5, 2), b BIGNUMERIC, q BIGNUMERIC(39, 1), f FLOAT64,
		j JSON, y BYTES, d DATE, dt DATETIME, t TIME, ts TIMESTAMP, g GEOGRAPHY, r ARRAY<STRUCT<s STRING>>);
		INSERT d.t (i, p, q, g) VALUES (1, -1.25, -0.5, ST_GEOGPOINT(1, 2))`)
	w.ok(w.extract("t", bq.JobConfigurationExtract{DestinationFormat: "PARQUET"}, "gs://files/t"))
	footer := must(file.NewParquetReader(strings.NewReader(w.get("t")))).MetaData()
	var got []string
	for i := range footer.Schema.NumColumns() {
		leaf := footer.Schema.Column(i)
		logical, _, _ := strings.Cut(leaf.LogicalType().String(), ", is_from")
		got = append(got, fmt.Sprint("\n", leaf.Path(), " ", leaf.MaxDefinitionLevel(), " ",
			leaf.PhysicalType(), " ", logical))
	}
	w.same(strings.Join(got, ""), `
i 0 INT64 None
n 1 FIXED_LEN_BYTE_ARRAY Decimal(precision=38, scale=9)
p 1 FIXED_LEN_BYTE_ARRAY Decimal(precision=5, scale=2)
b 1 FIXED_LEN_BYTE_ARRAY Decimal(precision=76, scale=38)
q 1 FIXED_LEN_BYTE_ARRAY Decimal(precision=39, scale=1)
f 1 DOUBLE None
j 1 BYTE_ARRAY String
y 1 BYTE_ARRAY None
d 1 INT32 Date
dt 1 INT64 Timestamp(isAdjustedToUTC=false, timeUnit=microseconds
t 1 INT64 Time(isAdjustedToUTC=true, timeUnit=microseconds)
ts 1 INT64 Timestamp(isAdjustedToUTC=false, timeUnit=microseconds
g 1 BYTE_ARRAY Geography(crs=OGC:CRS84, algorithm=spherical)
r.list.element.s 2 BYTE_ARRAY String`)
	geo := *footer.KeyValueMetadata().FindValue("geo")
	w.same(strings.Contains(geo, `"g":{"edges":"spherical","encoding":"WKB"`), true)
	w.ok(w.load("back", bq.JobConfigurationLoad{SourceFormat: "PARQUET", Schema: w.schemaOf("t"),
		ParquetOptions: &bq.ParquetOptions{EnableListInference: true}}, "gs://files/t"))
	w.same(w.sql("SELECT p, q, g FROM d.back"), "-1.25, -0.5, POINT(1 2)")
}

func TestSpansSurviveTextExtractsAndParameters(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t AS SELECT RANGE<TIMESTAMP> '[1970-01-01 00:00:01.5, NULL)' AS r, " +
		"INTERVAL '1 -2 3' MONTH TO HOUR AS i")
	const want = "[1500000, UNBOUNDED), 0-1 -2 3:0:0"
	for _, format := range []string{"CSV", "NEWLINE_DELIMITED_JSON"} {
		uri := "gs://files/" + format
		w.ok(w.extract("t", bq.JobConfigurationExtract{DestinationFormat: format, PrintHeader: new(false)}, uri))
		w.ok(w.load(format, bq.JobConfigurationLoad{SourceFormat: format, Schema: w.schemaOf("t")}, uri))
		w.same(w.sql("SELECT * FROM d."+format), want)
	}

	var row []client.Value
	w.ok(w.client.Dataset("d").Table("t").Read(w.ctx).Next(&row))
	query := w.client.Query("CREATE TABLE d.bound AS SELECT @r AS r, @i AS i")
	timestamps := client.StandardSQLDataType{
		TypeKind: "RANGE", RangeElementType: &client.StandardSQLDataType{TypeKind: "TIMESTAMP"},
	}
	query.Parameters = []client.QueryParameter{
		{Name: "r", Value: &client.QueryParameterValue{Type: timestamps, Value: row[0]}},
		{Name: "i", Value: row[1]},
	}
	w.ok(must(must(query.Run(w.ctx)).Wait(w.ctx)).Err())
	w.same(w.sql("SELECT * FROM d.bound"), want)
}

// Google's client decodes the Arrow struct by itself.
func TestTheReadAPIGivesRangesAsGooglesClientExpects(t *testing.T) {
	w := newWorld(t)
	w.sql(`CREATE TABLE d.t AS SELECT RANGE<DATE> '[2024-01-01, NULL)' AS d,
		RANGE<DATETIME> '[NULL, 2024-01-01 01:02:03)' AS dt, RANGE<TIMESTAMP> '[2024-01-01, 2024-01-02)' AS ts`)
	w.ok(w.client.EnableStorageReadClient(w.ctx, w.grpc...))
	rows := w.client.Dataset("d").Table("t").Read(w.ctx)
	var row []client.Value
	w.ok(rows.Next(&row))
	w.same(rows.IsAccelerated(), true)
	w.same(fmt.Sprintf("%v %v %v", row[0], row[1], row[2]),
		"&{2024-01-01 <nil>} &{<nil> 2024-01-01T01:02:03} &{2024-01-01 00:00:00 +0000 UTC 2024-01-02 00:00:00 "+
			"+0000 UTC}")
}
