// Package extract writes a table's rows to Cloud Storage, spelled as BigQuery's extracts are.
package extract

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/bqsluice/sluice/emulator/bigquery/columnar"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/objects"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

const (
	// fileRows is how many rows go in each file of a wildcard.
	fileRows     = 1 << 20
	maxFileBytes = 1 << 30
)

// part is the rows of one file.
type part struct {
	columnar.Rows
	start, end int64
	config     *bq.JobConfigurationExtract
}

type format struct {
	write        func(ctx context.Context, out io.Writer, p part) error
	compressions []string
}

var formats = map[string]format{
	"CSV":                    {gzipped(writeCSV), []string{"NONE", "GZIP"}},
	"NEWLINE_DELIMITED_JSON": {gzipped(writeJSON), []string{"NONE", "GZIP"}},
	"AVRO":                   {writeAvro, []string{"NONE", "DEFLATE", "SNAPPY"}},
	"PARQUET":                {writeParquet, []string{"NONE", "GZIP", "SNAPPY", "ZSTD"}},
}

// Check refuses an extract that BigQuery would, and fills in the defaults of config.
func Check(columns schema.Schema, config *bq.JobConfigurationExtract) error {
	config.DestinationFormat = cmp.Or(config.DestinationFormat, "CSV")
	config.Compression = cmp.Or(strings.ToUpper(config.Compression), "NONE")
	f, known := formats[config.DestinationFormat]
	uris := config.DestinationUris
	nested := slices.IndexFunc(columns, func(f schema.Field) bool { return f.Repeated || f.Type == schema.Struct })
	isRange := func(f schema.Field) bool { return value.IsRange(f.Type) }
	switch {
	case !known:
		return failure.Invalid.New("Invalid destination format: %s", config.DestinationFormat)
	case !slices.Contains(f.compressions, config.Compression):
		return failure.Invalid.New("%s cannot be compressed with %s", config.DestinationFormat, config.Compression)
	case len(uris) == 0 || slices.ContainsFunc(uris, func(uri string) bool {
		return strings.Count(uri, "*") > 1 || len(uris) > 1 && !strings.Contains(uri, "*")
	}):
		return failure.Invalid.New("An extract needs one URI, or several with one * each")
	case config.DestinationFormat == "CSV" && nested >= 0:
		return failure.Invalid.New("Operation cannot be performed on a nested schema. Field: %s", columns[nested].Name)
	case config.DestinationFormat == "AVRO" && value.Contains(schema.Field{Fields: columns}, isRange):
		return failure.Invalid.New("RANGE types are not supported in Avro export")
	}
	return nil
}

// Write writes rows as config says, and returns how many files each of its URIs got. It never
// deletes a file.
func Write(
	ctx context.Context, client *storage.Client, rows columnar.Rows, config *bq.JobConfigurationExtract, overwrite bool,
) ([]int64, error) {
	if err := Check(rows.Columns, config); err != nil {
		return nil, err
	}
	f, uris := formats[config.DestinationFormat], config.DestinationUris
	counts, total, size := make([]int64, len(uris)), rows.Count(), int64(fileRows)
	if !strings.Contains(uris[0], "*") {
		size = max(total, 1)
	}
	for n := int64(0); n*size < total || n < int64(len(uris)); n++ {
		which := int(n) % len(uris)
		uri := strings.Replace(uris[which], "*", fmt.Sprintf("%012d", counts[which]), 1)
		err := objects.Write(ctx, client, uri, overwrite, func(out io.Writer) error {
			return f.write(ctx, &limited{out, maxFileBytes}, part{rows, n * size, (n + 1) * size, config})
		})
		if err != nil {
			return nil, err
		}
		counts[which]++
	}
	return counts, nil
}

// limited refuses a file that grows past BigQuery's limit.
type limited struct {
	out  io.Writer
	left int
}

func (l *limited) Write(p []byte) (int, error) {
	if l.left -= len(p); l.left < 0 {
		return 0, failure.Invalid.New(
			"Table too large to be exported to a single file. Specify a uri including a * to shard export.",
		)
	}
	return l.out.Write(p)
}

func gzipped(write func(context.Context, io.Writer, part) error) func(context.Context, io.Writer, part) error {
	return func(ctx context.Context, out io.Writer, p part) error {
		if p.config.Compression != "GZIP" {
			return write(ctx, out, p)
		}
		zipped := gzip.NewWriter(out)
		return cmp.Or(write(ctx, zipped, p), zipped.Close())
	}
}
