package bigquery_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestSQL runs the files in testdata, each on a stand-in of its own. A statement or script is
// followed by a line "=> ROWS" with what it gives, or "!! TEXT" with a part of its error.
func TestSQL(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			w, sql := newWorld(t), ""
			for number, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
				if !strings.HasPrefix(line, "=>") && !strings.HasPrefix(line, "!!") {
					sql += line + "\n"
					continue
				}
				want := strings.TrimSpace(line[2:])
				got, err := w.try(strings.TrimSpace(sql))
				if err != nil {
					got = describe(err)
				}
				wantsError := line[0] == '!'
				if wantsError != (err != nil) || wantsError && !strings.Contains(got, want) ||
					!wantsError && got != want {
					t.Errorf("%s:%d: %s\ngot  %s\nwant %s", path, number+1, strings.TrimSpace(sql), got, want)
				}
				sql = ""
			}
		})
	}
}

func TestEveryTypeKeepsItsValue(t *testing.T) {
	w := newWorld(t)
	w.same(w.sql(everyType), everyValue)
	w.sql(
		"CREATE TABLE d.t AS " + everyType + "; MERGE d.t USING (SELECT 1) ON TRUE WHEN MATCHED THEN UPDATE SET b = b",
	)
	w.restart()
	w.same(w.sql("SELECT * FROM d.t"), everyValue)
	w.same(w.sql("DECLARE v DEFAULT (SELECT t FROM d.t AS t); SELECT v.*"), everyValue)
}

func TestLargeStatements(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t (n INT64, s STRING); INSERT d.t VALUES (0, '')" + strings.Repeat(", (1, 'a')", 5000))
	w.same(w.sql("SELECT COUNT(*) FROM d.t WHERE n = 0"+strings.Repeat(" OR n BETWEEN 5 AND 6", 1000)), 1)
	w.same(w.sql("SELECT MAX(n"+strings.Repeat(" + 0.5", 100)+") FROM d.t"), 51)
	w.same(w.sql(strings.Repeat("SELECT * FROM (", 60)+"SELECT 1"+strings.Repeat(")", 60)), 1)
	_, err := w.try("SELECT " + strings.Repeat("ABS(", 5000) + "1" + strings.Repeat(")", 5000))
	w.refused(err, "nested too deeply")
	_, err = w.try("SELECT '" + strings.Repeat("x", 1<<20) + "'")
	w.refused(err, "too large")
}

// The analyzer converts a literal itself, and the stand-in converts a column.
func TestCastsOfLiteralsAndColumnsAgree(t *testing.T) {
	w := newWorld(t)
	numbers := []string{"INT64", "FLOAT64", "NUMERIC", "BIGNUMERIC", "STRING"}
	times := []string{"DATE", "DATETIME", "TIMESTAMP", "STRING"}
	for _, c := range []struct{ literals, types []string }{
		{
			[]string{
				"-7", "9007199254740993", "-2.5", "1e15", "0.125", "1e21", "NUMERIC '-0.5'", "NUMERIC '1e20'",
				"BIGNUMERIC '1.0000000005'",
			},
			numbers,
		},
		{[]string{"' 12 '", "'1.5e3'", "'.5'", "'+inf'", "'NaN'", "''", "'1,000'", "'1e400'"}, numbers},
		{
			[]string{
				"DATE '0001-01-01'",
				"DATETIME '1969-12-31 23:59:59.999'",
				"TIMESTAMP '2024-06-01 00:30:00.000001+01'",
			},
			times,
		},
		{
			[]string{
				"'2024-2-9'", "'2024-02-09 1:2:3'", "'2024-02-09T01:02:03.5Z'", "'2024-02-09 01:02:03-01:30'",
				"'2024-02-09 01:02'", "'20240209'", "'2024-02-09 01:02:03.1234567'",
			},
			times,
		},
		{[]string{"'1:2:3'", "'23:59:59.999999'", "'01:02'", "TIMESTAMP '1900-01-01 01:02:03'"}, []string{"TIME"}},
		{[]string{"'TRUE'", "'1'", "0", "-3"}, []string{"BOOL"}},
		{[]string{`b'\xc3\xa9'`, `b'\xff'`, "TRUE", "TIME '01:02:03.04'"}, []string{"STRING"}},
	} {
		for _, literal := range c.literals {
			casts := "SAFE_CAST(x AS " + strings.Join(c.types, "), SAFE_CAST(x AS ") + ")"
			ofColumn := w.sql("SELECT " + casts + " FROM UNNEST([" + literal + "]) x")
			ofLiteral := w.sql("SELECT " + strings.ReplaceAll(casts, "(x ", "("+literal+" "))
			if ofColumn != ofLiteral {
				t.Errorf("%s as %v: a column gives %s, the literal %s", literal, c.types, ofColumn, ofLiteral)
			}
		}
	}
}
