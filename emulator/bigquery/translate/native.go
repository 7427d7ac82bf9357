package translate

import (
	"cmp"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/scalar"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// natives are the calls that DuckDB computes as BigQuery does, and far faster than Go is called.
// A key is a name, alone or with the types of its arguments. $go takes the cases that are errors.
var natives = map[string]string{
	"$not":                  "(NOT $0)",
	"$is_null":              "($0 IS NULL)",
	"$is_true":              "($0 IS TRUE)",
	"$is_false":             "($0 IS FALSE)",
	"$is_distinct_from":     "($0 IS DISTINCT FROM $1)",
	"$is_not_distinct_from": "($0 IS NOT DISTINCT FROM $1)",
	"is_nan":                "isnan($0)",
	"is_inf":                "isinf($0)",
	"array_length":          "len($0)",
	"array_reverse":         "list_reverse($0)",

	"$add INT64 INT64":           "($0 + $1)",
	"$subtract INT64 INT64":      "($0 - $1)",
	"$multiply INT64 INT64":      "($0 * $1)",
	"$add NUMERIC NUMERIC":       "($0 + $1)",
	"$subtract NUMERIC NUMERIC":  "($0 - $1)",
	"$unary_minus INT64":         "(- $0)",
	"$unary_minus NUMERIC":       "(- $0)",
	"$unary_minus FLOAT64":       "(- $0)",
	"abs INT64":                  "abs($0)",
	"abs NUMERIC":                "abs($0)",
	"abs FLOAT64":                "abs($0)",
	"$add FLOAT64 FLOAT64":       "CASE WHEN isinf($0 + $1) THEN $go ELSE $0 + $1 END",
	"$subtract FLOAT64 FLOAT64":  "CASE WHEN isinf($0 - $1) THEN $go ELSE $0 - $1 END",
	"$multiply FLOAT64 FLOAT64":  "CASE WHEN isinf($0 * $1) THEN $go ELSE $0 * $1 END",
	"$divide FLOAT64 FLOAT64":    "CASE WHEN NOT isfinite($0 / $1) THEN $go ELSE $0 / $1 END",
	"div INT64 INT64":            "CASE WHEN $1 <= 0 THEN $go ELSE $0 // $1 END",
	"mod INT64 INT64":            "CASE WHEN $1 <= 0 THEN $go ELSE $0 % $1 END",
	"floor FLOAT64":              "floor($0)",
	"ceil FLOAT64":               "ceil($0)",
	"$bitwise_and INT64 INT64":   "($0 & $1)",
	"$bitwise_or INT64 INT64":    "($0 | $1)",
	"$bitwise_xor INT64 INT64":   "xor($0, $1)",
	"$bitwise_not INT64":         "(~ $0)",
	"generate_array INT64 INT64": "CASE WHEN $1 - $0 > 1 << 25 THEN $go ELSE generate_series($0, $1) END",

	"length STRING":             "length($0)",
	"char_length STRING":        "length($0)",
	"byte_length STRING":        "strlen($0)",
	"length BYTES":              "octet_length($0)",
	"byte_length BYTES":         "octet_length($0)",
	"starts_with STRING STRING": "starts_with($0, $1)",
	"ends_with STRING STRING":   "ends_with($0, $1)",
	"$like STRING STRING":       `CASE WHEN contains($1, '\') THEN $go ELSE $0 LIKE $1 END`,
	"lower STRING":              "CASE WHEN strlen($0) > length($0) THEN $go ELSE lower($0) END",
	"upper STRING":              "CASE WHEN strlen($0) > length($0) THEN $go ELSE upper($0) END",
	"st_astext GEOGRAPHY":       "$0",

	"date TIMESTAMP":          "CAST($0 AS DATE)",
	"date DATETIME":           "CAST($0 AS DATE)",
	"$extract_date TIMESTAMP": "CAST($0 AS DATE)",
	"unix_date DATE":          "($0 - DATE '1970-01-01')",
	"unix_micros TIMESTAMP":   "epoch_us($0)",
}

// nativeTemplate is the template for a call that DuckDB can compute, or nothing.
func nativeTemplate(s scalar.Signature, args []string) string {
	if len(args) == 2 && value.Is(s.Args[0], schema.Date, schema.DateTime, schema.Timestamp) {
		for _, part := range []string{"YEAR", "QUARTER", "MONTH", "DAY", "HOUR", "MINUTE"} {
			switch {
			case args[1] != duck.Literal(part, value.Of(schema.String)):
			case s.Name == "$extract":
				return "date_part('" + part + "', $0)"
			case strings.HasSuffix(s.Name, "_trunc"):
				return duck.Cast("date_trunc('"+part+"', $0)", s.Result)
			}
		}
	}
	key := s.Name
	for _, arg := range s.Args {
		key += " " + arg.TypeName()
	}
	return cmp.Or(natives[key], natives[s.Name])
}
