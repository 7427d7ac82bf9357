package config_test

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/bqsluice/sluice/shared/config"
)

func parse(text string, set ...string) (*config.Config, error) {
	env := func(name string) (string, bool) {
		value, set := map[string]string{"KEY": `{"a": "b"}`, "N": "4"}[name]
		return value, set
	}
	return config.Parse("conf/sluice.yaml", []byte(text), config.Options{Env: env, Pipeline: "p", Set: set})
}

func mustParse(t *testing.T, text string, set ...string) *config.Config {
	t.Helper()
	cfg, err := parse(text, set...)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

const everyShorthand = `
x-merge: &merge {mode: MERGE, keys: id, table: d.other}
connections:
  default: {credentials: {json: ${KEY}}, dataset: "${MISSING:-shop}"}
  file: {credentials: {file: key.json}}
staging: {bucket: gs://stage/, prefix: /mine}
pipelines:
  p:
    kind: write
    description: $${KEPT}
    parallelism: ${N}
    shard_size: 64KiB
    timeout: 1d
    params: {day: date, n: {type: INT64, default: 0}}
    from: {delimiter: '\t', header: [a, b], nulls: [NULL, ""], format: jsonl}
    columns:
      rename: "z:-:y, b:-:a"
      cast: "y:-:NUMERIC(5,2),a:-:float"
      add: {s: {value: "1"}, i: {value: 1}, zip: {value: 007}, n: {value: 1.50}, f: {value: 1e3}, b: {value: true}}
    errors: {policy: reject, limit: 1.5%, to: gs://out/bad}
    to: {<<: *merge, table: t, reload: true, partition: day, schema: {zip: string, id: {type: INT64, required: yes}}}
  who:
    kind: lookup
    lookup: {table: c, match: {id: c, tier: {op: <>, input: t}}, return: [name], defaults: {name: 0}}
    to: {files: gs://out/who/, name: who.jsonl.gz}
`

func TestShorthands(t *testing.T) {
	cfg := mustParse(t, everyShorthand)
	p, who := cfg.Pipelines["p"], cfg.Pipelines["who"]
	same(
		t,
		cfg.Connections["default"],
		config.Connection{Dataset: "shop", Credentials: config.Credentials{JSON: `{"a": "b"}`}},
	)
	same(t, cfg.Connections["file"].Credentials.File, "conf/key.json")
	same(t, cfg.Staging, config.Staging{Bucket: "stage", Prefix: "mine/"})
	same(
		t,
		[]any{p.Description, p.Parallelism, p.ShardSize, p.Timeout, p.Reload},
		[]any{"${KEPT}", 4, config.Size(65536), 24 * time.Hour, true},
	)
	same(t, p.Params, map[string]config.Param{"day": {Type: "DATE"}, "n": {Type: "INT64", Default: new("0")}})
	same(
		t,
		p.From.Files,
		config.Files{
			Format:    "json",
			Delimiter: "\t",
			Nulls:     []string{"NULL", ""},
			Header:    config.Header{Absent: true, Names: []string{"a", "b"}},
		},
	)
	same(t, p.Columns.Rename, config.Pairs{{Key: "z", Value: "y"}, {Key: "b", Value: "a"}})
	same(t, p.Columns.Cast, config.Pairs{{Key: "y", Value: "NUMERIC(5, 2)"}, {Key: "a", Value: "FLOAT64"}})
	var added []string
	for _, add := range p.Columns.Add {
		added = append(added, add.Name+" "+add.Value.Type+" "+add.Value.Text)
	}
	same(t, added, []string{"s STRING 1", "i INT64 1", "zip STRING 007", "n NUMERIC 1.50", "f FLOAT64 1e3",
		"b BOOL true"})
	same(t, p.Errors, config.Errors{Policy: "reject", Limit: &config.ErrorLimit{Value: 1.5, Percent: true},
		To: "gs://out/bad/"})
	same(t, p.To, config.To{Table: "t", Mode: "merge", Keys: config.Names{"id"},
		Partition: &config.Partition{Column: "day"},
		Schema:    config.Declarations{{Name: "zip", Type: "STRING"}, {Name: "id", Type: "INT64", Required: true}}})
	same(t, who.Lookup.Match, config.Conditions{{Column: "id", Input: "c"}, {Column: "tier", Op: "!=", Input: "t"}})
	same(t, who.Lookup.Return, config.Returns{{Key: "name", Value: "name"}})
	same(t, who.Lookup.Defaults, map[string]config.Default{"name": {Value: new("0")}})
	same(t, []string{who.To.Format, who.To.Compression}, []string{"jsonl", "gzip"})
	same(t, cfg.Buckets(), []string{"out", "stage"})
}

func TestAsEditorsSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyShorthand)
	for _, text := range []string{"\ufeff" + everyShorthand, strings.ReplaceAll(everyShorthand, "\n", "\r\n"), utf16,
		"---" + everyShorthand + "---\n"} {
		same(t, mustParse(t, text), mustParse(t, everyShorthand))
	}
}

func TestSetOverridesOnePipeline(t *testing.T) {
	const text = "pipelines:\n  q: &q {kind: write, to: {table: d.t}}\n  p: *q\n"
	cfg := mustParse(t, text, "from.delimiter=|", "to.cluster=a,b", "from.header=[x, y]", "from.quote=", "to.table=d.u")
	same(t, cfg.Pipelines["p"].To, config.To{Table: "d.u", Cluster: config.Names{"a", "b"}})
	same(
		t,
		cfg.Pipelines["p"].From.Files,
		config.Files{Delimiter: "|", Quote: new(""), Header: config.Header{Absent: true, Names: []string{"x", "y"}}},
	)
	same(t, cfg.Pipelines["q"].To, config.To{Table: "d.t"})
	_, err := parse(text, "from.delimter=;")
	same(t, err.Error(), "from.delimter: unknown key; did you mean delimiter?")
	_, err = config.Settings([]string{"from.sheet=a", "to.mode=merge"}, "from")
	same(t, strings.Contains(err.Error(), "to.mode: this command takes only from"), true)
}

func TestSetAddsToAShortForm(t *testing.T) {
	const text = `pipelines: {p: {kind: read, from: {table: d.t, cursor: id}, params: {n: INT64},
  columns: {rename: "a:-:x"}}}`
	p := mustParse(t, text, "from.cursor.start=5", "params.n.default=1", "columns.rename.b=y").Pipelines["p"]
	same(t, p.From.Cursor.Column, "id")
	same(t, p.Params["n"], config.Param{Type: "INT64", Default: new("1")})
	same(t, p.Columns.Rename, config.Pairs{{Key: "a", Value: "x"}, {Key: "b", Value: "y"}})
}

func TestMistakesInTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"pipelines:\n  p:\n    kind: write\n    to:\n      table: d.t\n      mdoe: merge\n": "conf/sluice.yaml:6: " +
			"pipelines.p.to.mdoe: unknown key; did you mean mode?",
		"pipelines:\n  p:\n    kind: write\n    keys: [id]\n": "sluice.yaml:4: " +
			"pipelines.p.keys: unknown key; keys belongs under to",
		"pipelines:\n  p: {kind: write}\n  p: {kind: read}\n": "sluice.yaml:3: " +
			"pipelines.p: this key is given twice",
		"pipelines:\n  p:\n    kind: write\n    to: {table: d.t_{x}}\n": "put quotes around",
		"pipelines:\n\tp: {}\n":           "indent with spaces",
		"staging: {bucket: ${NOPE}}":      "sluice.yaml:1: staging.bucket: the environment variable NOPE is not set",
		"pipelines: [a]":                  "expected a mapping",
		"pipelines: {}\n---\nstaging: {}": "one YAML document",
		"x-a: &a {<<: *a}\nstaging: *a":   "aliases expand without end",
		"staging: {bucket: drop}\npipelines: {p: {kind: write, trigger: {files: 'gs://drop/**'}, to: {table: " +
			"d.t}}}": "Sluice's own files",
		"connections: {default: {access: read_only}}\npipelines: {p: {kind: write, to: {table: " +
			"d.t}}}": "is read_only",
		"connections: {w: {access: write_only}}\npipelines: {p: {kind: read, from: {table: d.t, connection: " +
			"w}}}": "is write_only",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSettingsTogether(t *testing.T) {
	const (
		write  = "kind: write, to: {table: d.t}, "
		to     = "kind: write, to: {table: d.t, "
		read   = "kind: read, from: {table: d.t}, "
		lookup = "kind: lookup, lookup: {table: d.t, match: {a: b}, return: [c], "
	)
	for pipeline, want := range map[string]string{
		"to: {table: d.t}":                    "kind: is missing",
		to + "mode: upsert}":                  "did you mean merge?",
		write + "columns: {select: [a.*]}":    "a.* is not a column",
		"kind: wirte":                         "did you mean write?",
		"kind: write":                         "to.table: is missing",
		"kind: write, to: {table: t}":         "has no dataset",
		"kind: export, to: {table: d.t}":      "from.folder: is missing",
		to + "mode: merge}":                   "to.keys: is missing",
		to + "keys: [a]}":                     "to.keys: applies only with mode",
		to + "mode: stream, action: replace}": "to.action",
		to + "mode: statement, sql: 'SELECT 1 -- TEMP_EXTERNAL_TABLE'}": "must name " +
			"TEMP_EXTERNAL_TABLE",
		to + "cluster: [a, b, c, d, e]}":                                     "at most 4",
		to + "schema: {a: NUMBER}}":                                          "to.schema.a",
		to + "action: truncate}, trigger: {files: 'gs://drop/*', batch: {}}": "trigger.batch",
		to + "mode: merge, keys: [a]}, columns: {rename: {a: b}}":            "a is renamed; write b",
		to + "strategy: mirror}":                                             "from.folder",
		write + "timeout: 30":                                                "with its unit",
		write + "sync: full":                                                 "kind: export",
		write + "from: {query: x}":                                           "kind: read",
		write + "from: {format: hive_text}":                                  "to.schema",
		write + "errors: {limit: 1}":                                         "errors.policy",
		write + "post_sql: 'SELECT @dya', params: {day: DATE}":               "did you mean day?",
		write + "params: {n: {type: INT64, default: many}}":                  "params.n.default",
		write + "lookups: [p]":                                               "no lookup pipeline p",
		write + "labels: {Team: a}":                                          "lower-case",
		write + "trigger: {files: 'gs://drop/**'}, archive: {succeeded: 'gs://drop/done'}": "archive.succeeded: " +
			"p would start itself",
		write + "trigger: {files: 'gs://drop/{a}/*'}, errors: {policy: reject, to: 'gs://drop/x'}": "errors.to: " +
			"p would start itself",
		write + "trigger: {files: 'gs://drop/**/*.csv'}, errors: {policy: reject, to: 'gs://drop/x'}": "",
		write + "trigger: {files: 'gs://drop/*.csv'}, archive: {failed: 'gs://drop/failed/'}":         "",
		write + "trigger: {files: 'gs://drop/in/{shop}/*'}, archive: {failed: 'gs://drop/{shop}x/'}":  "",
		write + "trigger: {topic: in}, notify: {topic: " +
			"in}": "notify.topic: p would start itself",
		write + "trigger: {files: 'gs://drop/{a}/*', marker: 'gs://drop/{b}/_DONE'}": "{b} is " +
			"not a capture",
		read + "to: {files: 'gs://out/{day}'}": "{day} is not " +
			"under params",
		read + "to: {files: 'gs://out/', format: parquet, delimiter: ';'}": "format: csv",
		read + "to: {files: 'gs://out/', topic: rows}": "only one of " +
			"files and topic",
		read + "to: {table: d.u}, trigger: {after: p}":                          "p -> p",
		read + "to: {table: d.u}, trigger: {schedule: '@daily'}":                "five fields",
		read + "to: {table: d.u}, trigger: {schedule: '0 0 30 2 *'}":            "never comes",
		read + "to: {table: d.u}, trigger: {timezone: Oslo}":                    "time zone",
		"kind: read, from: {query: 'SELECT 1 /* [[node-number]] */', nodes: 3}": "node-number",
		"kind: read, from: {table: d.t, cursor: {column: a, lag: 1h}}, to: {table: " +
			"d.u}": "from.cursor.lag",
		"kind: read, from: {table: d.t, cursor: a, limit: 5}": "from.limit",
		lookup + "multiple: first}":                           "needs order_by",
		lookup + "defaults: {x: 1}}": "is " +
			"not returned",
		lookup + "cache: memory}, lookups: [p]": "look itself up",
		"kind: lookup, lookup: {query: 'SELECT @c AS n', return: n, cache: " +
			"memory}": "cannot be cached",
		"kind: lookup, lookup: {query: 'SELECT @c AS n', return: n}": "",
	} {
		_, err := parse("pipelines: {p: {" + pipeline + "}}")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot %v, want %q", pipeline, err, want)
		}
	}
}

func TestCron(t *testing.T) {
	monday := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	for weekdays, want := range map[string]int{"*": 2, "7": 7, "6-7": 6, "7,3": 3, "SUN": 7} {
		schedule, err := config.Trigger{Schedule: "0 6 * * " + weekdays, Timezone: "Europe/Oslo"}.Cron()
		if err != nil {
			t.Fatal(err)
		}
		same(t, schedule.Next(monday), time.Date(2024, 1, want, 5, 0, 0, 0, time.UTC))
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	same(t, mustParse(t, strings.TrimPrefix(strings.Split(string(page), "```")[1], "yaml")).Names(), []string{"orders"})
}

func FuzzParse(f *testing.F) {
	f.Add(everyShorthand)
	f.Fuzz(func(t *testing.T, text string) {
		if cfg, err := parse(text); (cfg == nil) == (err == nil) {
			t.Errorf("got %v and %v", cfg, err)
		}
	})
}
