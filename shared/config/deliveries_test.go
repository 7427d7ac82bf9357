package config

import (
	"errors"
	"strings"
	"testing"
)

func TestSettingsThatWouldLoseRowsAreRefused(t *testing.T) {
	const (
		merge  = "to: {table: d.t, mode: merge, keys: id, "
		cursor = "kind: read, from: {table: d.s, cursor: n}, "
		batch  = "kind: write, trigger: {files: gs://drop/*, batch: {window: 1m}}, "
	)
	for settings, want := range map[string]string{
		cursor + merge + "missing: delete}":                          "without a cursor",
		cursor + "to: {table: d.t, strategy: overwrite_partitions}":  "only the rows that are new",
		batch + merge + "missing: delete}":                           "not the whole truth",
		batch + "expect: {max_shrink: 1%}, to: {table: d.t}":         "trigger.marker",
		"kind: write, to: {table: d.t, missing: delete}":             "mode: merge or history",
		"kind: write, to: {table: d.t, as_of: day}":                  "to.as_of",
		"kind: write, " + merge + "as_of: '{day}'}":                  "{day} is not under params",
		"kind: write, " + merge + "insert_only: id}":                 "to.insert_only",
		"kind: write, " + merge + "missing: {flag: id}}":             "another use",
		"kind: read, from: {table: d.s}, where: n > 0":               "from.filter",
		"kind: write, checks: {a: n > @least}, to: {table: d.t}":     "checks.a: @least",
		"kind: write, expect: {sql: {a: n > 0}}, to: {table: d.t}":   "needs a query",
		"kind: write, checks: {a: {warn: true}}, to: {table: d.t}":   "needs a SQL condition",
		"kind: write, checks: {a: a syntax error}, to: {table: d.t}": "sluice.yaml:1: pipelines.p.checks.a: no",
	} {
		parse := func(script string) error {
			if strings.Contains(script, "syntax") {
				return errors.New("no")
			}
			return nil
		}
		_, err := Parse("sluice.yaml", []byte("pipelines: {p: {"+settings+"}}"), Options{Parse: parse})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
