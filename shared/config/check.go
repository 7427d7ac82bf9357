package config

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bqsluice/sluice/shared/config/pattern"
)

const (
	maxParallelism = 1000
	maxLabelLength = 63
	maxLabels      = 60 // BigQuery takes 64, and Sluice adds its own.
	// Staged work expires after a week.
	maxTimeout = 72 * time.Hour
)

var datasetName = regexp.MustCompile(`^\w+$`)

// madeOf reports whether a text has only _, - and characters of these kinds.
func madeOf(text string, kinds ...*unicode.RangeTable) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '_' && r != '-' && !unicode.In(r, kinds...) })
}

func isLabel(text string) bool {
	return madeOf(text, unicode.Ll, unicode.Lo, unicode.N) && utf8.RuneCountInString(text) <= maxLabelLength
}

// check finds settings that make no sense together.
func (d *decoder) check(config *Config) {
	for name, connection := range config.Connections {
		if key := "connections." + name; connection.Credentials.File != "" && connection.Credentials.JSON != "" {
			d.refuse(key+".credentials", "give file or json, not both")
		} else if connection.Dataset != "" && !datasetName.MatchString(connection.Dataset) {
			d.refuse(key+".dataset", "a dataset's name has only letters, digits and _")
		}
	}
	if dataset := config.Staging.Dataset; dataset != "" && !datasetName.MatchString(dataset) {
		d.refuse("staging.dataset", "a dataset's name has only letters, digits and _")
	}
	for name, remote := range config.Remotes {
		d.checkRemote(name, remote)
	}
	for _, name := range config.Names() {
		d.checkerOf(config, name).checkPipeline()
	}
	d.checkCycles(config)
}

// checker checks one pipeline. Its keys start below the pipeline's name.
type checker struct {
	Pipeline
	name    string
	config  *Config
	decoder *decoder
}

func (d *decoder) checkerOf(config *Config, name string) checker {
	return checker{config.Pipelines[name], name, config, d}
}

func (c checker) key(key string) string { return strings.TrimSuffix("pipelines."+c.name+"."+key, ".") }

func (c checker) given(key string) bool { return c.decoder.given(c.key(key)) }

// need refuses a key unless a condition holds.
func (c checker) need(ok bool, key, format string, args ...any) {
	if !ok {
		c.decoder.refuse(c.key(key), format, args...)
	}
}

// only refuses each of the keys that is given, unless they apply.
func (c checker) only(apply bool, where string, keys ...string) {
	for _, key := range keys {
		c.need(apply || !c.given(key), key, "applies only %s", where)
	}
}

// oneOf returns the one key of a section that is given, or "".
func (c checker) oneOf(section string, names ...string) string {
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !c.given(section + "." + name) })
	c.need(len(given) < 2, section, "give only one of %s", list(given, "and"))
	return cmp.Or(given...)
}

func under(section string, names ...string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = section + "." + name
	}
	return keys
}

// FileKeys lists the keys that say how input files are read.
func FileKeys() []string {
	return under("from", slices.Sorted(maps.Keys(keysOf(reflect.TypeFor[Files]())))...)
}

func (c checker) checkPipeline() {
	c.need(
		c.name != "" && madeOf(c.name, unicode.L, unicode.M, unicode.N) && len(c.name) <= 200,
		"",
		"a pipeline's name has up to 200 letters, digits, _ and -",
	)
	if c.need(c.Kind != "", "kind", "is missing; add kind: write, read, lookup or export"); c.Kind == "" {
		return
	}
	queryKeys := keysOf(reflect.TypeFor[Query]())
	delete(queryKeys, "connection")
	c.only(c.Kind == KindRead, "to kind: read", under("from", slices.Collect(maps.Keys(queryKeys))...)...)
	c.only(
		c.Kind != KindRead,
		"to the kinds that read files",
		append(FileKeys(), "archive", "reload", "from.reload", "to.reload")...)
	c.only(c.Kind == KindLookup, "to kind: lookup; lookups: [NAME] uses one in another pipeline", "lookup")
	c.only(c.Kind == KindExport, "to kind: export", "sync", "to.disposition", "to.view", "to.partition.ingestion_time")
	switch c.Kind {
	case KindRead:
		c.checkQuery("from", c.From.Query)
		c.checkCursor()
	case KindLookup:
		c.checkLookup()
	case KindExport:
		c.need(c.From.Folder != "", "from.folder", "is missing; an export needs the gs:// folder that it follows")
	}
	c.checkFiles()
	c.checkDestination()
	c.checkPGP()
	c.checkRemoteUse()
	c.checkTrigger()
	c.checkColumns()
	c.checkMasks()
	c.checkRules()
	c.checkParameters()
	c.checkConnections()
	c.checkTuning()
}

func (c checker) checkTrigger() {
	t := c.Trigger
	c.only(t.Files != "", "with trigger.files", "trigger.batch", "trigger.due")
	c.only(t.Topic != "", "with trigger.topic", "trigger.message")
	takesRows := !c.ReadsBigQuery() && !c.FollowsFolder()
	c.only(takesRows || t.Message != MessageData, "to a pipeline that takes rows", "trigger.message")
	c.only(
		t.Files != "",
		"with trigger.files, which are the files that it waits for; to start an export or a read, "+
			"put the marker in trigger.files",
		"trigger.marker",
	)
	c.only(c.Kind == KindWrite, "to kind: write", "trigger.batch")
	c.only(t.Marker == "", "without a marker, which already makes one run of many files", "trigger.batch")
	c.only(!c.To.replacesRows(),
		"to writes that do not overwrite, since each batch would replace the last; use trigger.marker", "trigger.batch")
	for _, capture := range capturesOf(t.Marker) {
		c.need(
			slices.Contains(capturesOf(t.Files), capture),
			"trigger.marker",
			"{%s} is not a capture of trigger.files",
			capture,
		)
	}
	if t.After != "" {
		_, found := c.config.Pipelines[t.After]
		c.need(found, "trigger.after", "there is no pipeline %s; %s", t.After, Suggest(t.After, c.config.Names()))
	}
	needsInput := c.Kind != KindRead && c.From.Folder == "" && t.Files == "" && !c.To.runsSQL()
	c.only(!needsInput, "where the pipeline knows its input; add from.folder", "trigger.schedule", "trigger.after")
	hasEffect := c.To.isSet() || c.From.KeepResults || c.PreSQL != "" || c.PostSQL != "" || c.given("notify")
	c.only(
		hasEffect,
		"where the rows have somewhere to go; add to",
		"trigger.files",
		"trigger.topic",
		"trigger.schedule",
		"trigger.after",
	)
}

func capturesOf(glob string) []string {
	compiled, err := pattern.Compile(glob, nil)
	if err != nil {
		return nil
	}
	return compiled.Captures
}

func (c checker) checkTuning() {
	rejects := c.Errors.Policy == PolicyReject || c.Lookup.Missing == "reject" ||
		slices.ContainsFunc(
			c.lookupsUsed(),
			func(name string) bool { return c.config.Pipelines[name].Lookup.Missing == "reject" },
		)
	c.only(rejects || c.Errors.Policy == PolicyDiscard, "with errors.policy: reject or discard", "errors.limit")
	c.only(rejects, "with errors.policy: reject", "errors.to")
	c.only(c.given("notify.topic") || c.given("notify.url"), "with notify.topic or notify.url", "notify.on")
	c.need(c.Parallelism <= maxParallelism, "parallelism", "is at most %d", maxParallelism)
	c.need(c.Timeout <= maxTimeout, "timeout", "is at most 3d")
	c.need(len(c.Labels) <= maxLabels, "labels", "there may be at most %d", maxLabels)
	for key, value := range c.Labels {
		c.need(
			strings.IndexFunc(key, unicode.IsLetter) == 0 && isLabel(key) && isLabel(value),
			"labels."+key,
			"a label's key and value have up to 63 lower-case letters, digits, _ and -, "+
				"and the key starts with a letter",
		)
	}
}

// connectionName gives the connection of a section that may name its own.
func (c checker) connectionName(own string) string {
	return cmp.Or(own, c.Connection, DefaultConnection)
}

func (c checker) checkConnections() {
	known := append(slices.Collect(maps.Keys(c.config.Connections)), DefaultConnection)
	for key, name := range map[string]string{
		"connection": c.Connection, "from.connection": c.From.Connection, "to.connection": c.To.Connection,
		"lookup.connection": c.Lookup.Connection,
	} {
		c.need(
			name == "" || slices.Contains(known, name),
			key,
			"there is no connection %s; %s",
			name,
			Suggest(name, distinct(slices.Clone(known))),
		)
	}
	bar := func(access, own string, keys ...string) {
		name := c.connectionName(own)
		for _, key := range keys {
			c.need(
				!c.given(key) || c.config.Connections[name].Access != access,
				key,
				"the connection %s is %s; use another, or change its access",
				name,
				access,
			)
		}
	}
	for section, query := range map[string]Query{"from": c.From.Query, "lookup": c.Lookup.Query} {
		bar("write_only", query.Connection, under(section, "query", "table", "tables")...)
		bar("read_only", query.Connection, section+".results_table")
	}
	bar("read_only", c.To.Connection, "to.table", "to.sql")
	scripts := cmp.Or(c.From.Connection, c.Lookup.Connection)
	if c.To.isTable() {
		scripts = c.To.Connection
	}
	bar("read_only", scripts, "pre_sql", "post_sql")
}
