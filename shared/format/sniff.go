package format

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/delimited"
	"github.com/bqsluice/sluice/shared/format/fixed"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/jsonrows"
	"github.com/bqsluice/sluice/shared/format/unpack"
	"github.com/bqsluice/sluice/shared/format/xmlrows"
)

// extension is the end of a file's name that tells its format, in lower case and without the dot.
func extension(name string) string {
	name, _ = config.CutPGPEnding(strings.ToLower(name))
	if slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd", ".bz2"}, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.TrimPrefix(path.Ext(name), ".")
}

func formatNamed(name string) string {
	switch name = strings.ToLower(name); name {
	case "tsv", "tab":
		return delimited.CSV
	case "jsonl", "ndjson":
		return jsonrows.Format
	case "xlsm":
		return delimited.XLSX
	case delimited.CSV, delimited.Hive, delimited.XLSX, jsonrows.Format, fixed.Format, xmlrows.Format,
		zipFormat, "parquet", "avro", "orc":
		return name
	}
	return ""
}

// formatOf tells a file's format from the setting, its first bytes and its name. It gives none for text
// that must be decoded first to tell.
func formatOf(name string, head []byte, options input.Options) (string, error) {
	setting := options.Format
	chosen, hinted := formatNamed(setting), formatNamed(extension(name))
	// A header may well start with ORCID, but has no control characters.
	binary := slices.ContainsFunc(
		head[:min(len(head), 64)],
		func(c byte) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' },
	)
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case setting != "" && chosen == "":
		const formats = "csv, json, xml, fixed, parquet, avro, orc, xlsx or hive_text"
		return "", &rows.Unreadable{Reason: fmt.Sprintf("from.format %q is not one of %s", setting, formats)}
	case len(head) == 0 && (chosen == "" || needsSeeking(chosen)):
		return textFormatOf("", nil, options), nil
	case unpack.IsTar(head):
		return tarFormat, nil
	case unpack.IsZip(head):
		return zipFormat, nil
	case input.MayBePGP(head) && (head[0] == '-' || binary && options.Encoding == ""): // EBCDIC may look the same.
		return "", &rows.Unreadable{Reason: "the file is a PGP message; give its key in from.pgp"}
	case starts("\xd0\xcf\x11\xe0"):
		return "", &rows.Unreadable{
			Reason: "the file is an old .xls workbook, or one with a password; save it as xlsx with none, or as CSV",
		}
	case starts("\xfd7zXZ"), starts("7z\xbc\xaf"), starts("Rar!\x1a"), starts("\x04\x22\x4d\x18"), starts("\x1f\x8b"):
		return "", &rows.Unreadable{
			Reason: "the file is packed in a way that Sluice does not open; use gzip, zstd, zip or tar, once",
		}
	case starts("%PDF-"), isPage(head) && options.Records == "", starts("<?xml") && chosen == delimited.CSV:
		return "", &rows.Unreadable{Reason: "the file is PDF, XML or HTML, not a table; save it as CSV or xlsx"}
	case chosen != "":
		return chosen, nil
	case binary && (starts("PAR1") || starts("PARE")):
		return "parquet", nil
	case starts("Obj\x01"):
		return "avro", nil
	case binary && starts("ORC"):
		return "orc", nil
	case needsSeeking(hinted) && (binary || hinted != delimited.XLSX):
		return hinted, nil
	}
	return "", nil
}

func isPage(head []byte) bool {
	start := strings.ToLower(string(head[:min(len(head), 20)]))
	return strings.HasPrefix(start, "<!doctype html") || strings.HasPrefix(start, "<html")
}

// textFormatOf tells XML, JSON and delimited text apart.
func textFormatOf(name string, text []byte, options input.Options) string {
	hinted := formatNamed(extension(name))
	mayBeXML, isXML := xmlrows.Resembles(text)
	switch {
	case options.Envelope != "", jsonrows.Resembles(text):
		return jsonrows.Format
	case isXML, mayBeXML && (options.Records != "" || hinted == xmlrows.Format):
		return xmlrows.Format
	case options.Records != "":
		return jsonrows.Format
	case hinted == jsonrows.Format, hinted == delimited.Hive, hinted == xmlrows.Format:
		return hinted
	}
	return delimited.CSV
}

// checkSettings refuses those that a format with no lines would pass over in silence.
func checkSettings(format string, options input.Options) error {
	if options.Trailer+options.Records+options.Envelope == "" {
		return nil
	}
	const reason = "the file is %s, and from.trailer, from.records and from.envelope apply only to text"
	return &rows.Unreadable{Reason: fmt.Sprintf(reason, format)}
}
