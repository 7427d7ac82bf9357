package format

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/avro"
	"github.com/bqsluice/sluice/shared/format/lines"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/format/parquet"
	"github.com/bqsluice/sluice/shared/format/workbook"
)

// NewWriter writes rows with these columns to w, which it does not close. A value that the format
// cannot hold is a *rows.Unreadable.
func NewWriter(w io.Writer, columns schema.Schema, options output.Options) (rows.Writer, error) {
	options.Compression = strings.ToLower(options.Compression)
	switch options.Format {
	case "csv":
		return opened(lines.NewCSV(w, columns, options))
	case "jsonl":
		return opened(lines.NewJSON(w, columns, options))
	case "parquet":
		return opened(parquet.NewWriter(w, columns, options))
	case "avro":
		return opened(avro.NewWriter(w, columns, options))
	case "xlsx":
		return opened(workbook.NewWriter(w, columns, options))
	}
	return nil, fmt.Errorf("cannot write the format %q: use csv, jsonl, parquet, avro or xlsx", options.Format)
}

func opened(writer rows.Writer, err error) (rows.Writer, error) {
	if err != nil {
		return nil, err
	}
	return writer, nil
}

// Extension is the end of the name of a file written with these options, such as ".csv.gz".
func Extension(options output.Options) string {
	extension := "." + options.Format
	if options.Format == "csv" || options.Format == "jsonl" {
		extension += map[string]string{"gzip": ".gz", "zstd": ".zst"}[strings.ToLower(options.Compression)]
	}
	return extension
}

// OutputFor tells the format and compression from a file's name.
func OutputFor(name string) (output.Options, error) {
	rest := strings.ToLower(name)
	compression := map[string]string{".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}[path.Ext(rest)]
	if compression != "" {
		rest = strings.TrimSuffix(rest, path.Ext(rest))
	}
	options := output.Options{Compression: compression}
	switch extension := path.Ext(rest); extension {
	case ".csv":
		options.Format = "csv"
	case ".tsv":
		options.Format, options.Delimiter = "csv", "\t"
	case ".jsonl", ".ndjson", ".json":
		options.Format = "jsonl"
	case ".parquet", ".avro", ".xlsx":
		if options.Format = extension[1:]; compression != "" {
			return options, fmt.Errorf(
				"%s: %s files are compressed inside: end the name in %s",
				name,
				options.Format,
				extension,
			)
		}
	default:
		return options, fmt.Errorf(
			"%s: cannot tell the format to write: end the name in .csv, .tsv, .jsonl, .parquet, .avro or .xlsx",
			name,
		)
	}
	return options, nil
}
