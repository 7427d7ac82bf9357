// Package load runs load jobs.
package load

import (
	"cmp"
	"os"
	"slices"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/objects"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

const maxURIs = 10000

// source is a file to load, copied to the local disk.
type source struct{ uri, path, pattern string }

// loader runs one job.
type loader struct {
	*engine.Session
	job     *bq.Job
	config  *bq.JobConfigurationLoad
	sources []source
}

// reader reads the files of one format.
type reader interface {
	// detect finds the columns that the files have.
	detect() schema.Schema
	// read gives the files' rows, with those of these columns that they have.
	read(columns schema.Schema) []translate.Rows
}

func must[T any](v T, err error) T { return failure.Must(v, err) }

func refuse(format string, args ...any) { failure.Check(failure.Invalid.New(format, args...)) }

// Run runs a load job, and ends its record in the commit that adds its rows. upload is the path
// of a file that came with the request, if one did.
func Run(s *engine.Session, job *bq.Job, upload string) {
	c := job.Configuration.Load
	l := &loader{Session: s, job: job, config: c}
	if c.HivePartitioningOptions != nil || c.ReferenceFileSchemaUri != "" || c.TimeZone != "" ||
		c.DateFormat+c.DatetimeFormat+c.TimeFormat+c.TimestampFormat != "" {
		failure.Check(failure.Unsupported(
			"Hive partitioning, a reference file, a time zone or custom time formats in a load job",
		))
	}
	format, describesItself := l.format()
	s.CheckLocation(catalog.NameOf(c.DestinationTable))
	l.fetch(upload)
	s.Retry(func(bool) {
		definition := &bq.Table{
			Schema:            l.schema(format, describesItself),
			TimePartitioning:  c.TimePartitioning,
			RangePartitioning: c.RangePartitioning,
			Clustering:        c.Clustering,
		}
		if p := c.DestinationTableProperties; p != nil {
			definition.Description, definition.FriendlyName, definition.Labels = p.Description, p.FriendlyName, p.Labels
		}
		change, file := s.Deliver(engine.Delivery{
			To:            catalog.NameOf(c.DestinationTable),
			Create:        c.CreateDisposition,
			Write:         cmp.Or(c.WriteDisposition, engine.WriteAppend),
			SchemaUpdates: c.SchemaUpdateOptions,
			Definition:    definition,
		}, func() []translate.Rows { return format.read(catalog.Columns(definition.Schema.Fields)) })
		statistics := job.Statistics.Load
		statistics.OutputRows, statistics.OutputBytes = file.Rows(), 0
		for _, part := range file.Parts {
			statistics.OutputBytes += part.Size()
		}
		s.Commit(change, catalog.Finish(job, nil))
	})
}

func (l *loader) format() (_ reader, describesItself bool) {
	switch cmp.Or(l.config.SourceFormat, "CSV") {
	case "PARQUET":
		return parquetReader{l}, true
	case "AVRO":
		return avroReader{l}, true
	case "CSV":
		return csvReader{l}, false
	case "NEWLINE_DELIMITED_JSON":
		return jsonReader{l}, false
	}
	failure.Check(failure.Unsupported("loading the format %s", l.config.SourceFormat))
	return nil, false
}

func (l *loader) fetch(upload string) {
	uris := l.config.SourceUris
	if upload != "" {
		l.sources = []source{{uri: "the uploaded file", path: upload}}
	} else if len(uris) == 0 || len(uris) > maxURIs {
		refuse("A load needs from 1 to %d source URIs, but has %d", maxURIs, len(uris))
	}
	for _, pattern := range uris {
		for _, uri := range must(objects.Expand(l.Context, l.Storage, pattern)) {
			l.sources = append(l.sources, source{uri, l.ScratchPath(), pattern})
			failure.Check(objects.Download(l.Context, l.Storage, uri, l.sources[len(l.sources)-1].path))
		}
	}
	l.job.Statistics.Load = &bq.JobStatistics3{
		InputFiles:      int64(len(l.sources)),
		ForceSendFields: []string{"OutputRows", "BadRecords"},
	}
	for _, source := range l.sources {
		l.job.Statistics.Load.InputFileBytes += must(os.Stat(source.path)).Size()
	}
}

// schema is the job's own, or else the files', or else the table's.
func (l *loader) schema(format reader, describesItself bool) *bq.TableSchema {
	if given := l.config.Schema; given != nil && len(given.Fields) > 0 {
		return given
	}
	name, _ := catalog.NameOf(l.config.DestinationTable).Undecorated()
	table, err := l.State.Table(name)
	hasSchema := err == nil && len(table.Columns()) > 0
	keepsSchema := hasSchema && l.config.WriteDisposition != engine.WriteTruncate &&
		len(l.config.SchemaUpdateOptions) == 0
	if describesItself || l.config.Autodetect && !keepsSchema {
		return catalog.Schema(format.detect())
	}
	if !hasSchema {
		refuse("No schema specified on job or table.")
	}
	return table.Meta.Schema
}

// last is the file that BigQuery takes a schema from: the last by name.
func (l *loader) last() source {
	return slices.MaxFunc(l.sources, func(a, b source) int { return cmp.Compare(a.uri, b.uri) })
}

// decimalType is the first of the job's target types that holds these digits, or else the widest.
func (l *loader) decimalType(precision, scale int) schema.Type {
	allows := func(t schema.Type) bool { return slices.Contains(l.config.DecimalTargetTypes, string(t)) }
	switch {
	case allows(schema.Numeric) && precision-scale <= 29 && scale <= schema.NumericScale:
		return schema.Numeric
	case allows(schema.BigNumeric) &&
		(precision-scale <= 38 && scale <= schema.BigNumericScale || !allows(schema.String)):
		return schema.BigNumeric
	case allows(schema.String):
		return schema.String
	}
	return schema.Numeric
}

// fromDecimal converts a file's decimal, which must lose no digit.
func fromDecimal(d value.Decimal, to schema.Type) (any, error) {
	if to == schema.String {
		return d.String(), nil
	}
	converted, err := d.As(to)
	if err != nil || d.Scale > converted.Scale && converted.Rescale(d.Scale, value.Down).Units.Cmp(d.Units) != 0 {
		return nil, failure.Worded("Invalid %s value: %s", to, d)
	}
	return converted, nil
}
