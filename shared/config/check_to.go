package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const maxClustering = 4

var direction = regexp.MustCompile(`(?i)\s(asc|desc)$`)

func (t To) runsSQL() bool    { return t.Mode == ModeStatement || t.Mode == ModeProcedure }
func (t To) isTable() bool    { return t.Table != "" || t.runsSQL() }
func (t To) isSet() bool      { return t.isTable() || t.Files != "" || t.Topic != "" }
func (t To) overwrites() bool { return t.Action == ActionTruncate || t.Action == ActionReplace }

func keyedModes() []Mode {
	return []Mode{ModeMerge, ModeUpdate, ModeDelete, ModeDeleteInsert, ModeHistory}
}

func (c checker) checkDestination() {
	t := c.To
	if c.Kind == KindWrite || c.Kind == KindExport {
		c.only(false, "to kind: read or lookup", "to.files", "to.topic")
		c.need(t.isTable(), "to.table", "is missing; name the table as dataset.table")
	}
	c.oneOf("to", "table", "files", "topic")
	writeKeys := under("to", "mode", "keys", "order_by", "delete_when", "sql", "action", "strategy", "partitions",
		"allow_empty")
	c.only(c.Kind != KindExport, "to the kinds other than export, which has sync and to.disposition",
		append(writeKeys, "allow_empty", "from.allow_empty")...)
	c.only(t.isTable(), "with to.table", append(writeKeys, under("to", "partition", "cluster", "on_mismatch")...)...)
	c.only(t.isTable() || c.From.Format == "hive_text", "with to.table", "to.schema")
	c.only(t.Topic != "", "with to.topic", "to.batch_size")
	c.checkExtract()
	if t.isTable() {
		c.need(t.Files == "" && t.Topic == "", "to.mode", "applies only to tables")
		c.checkTable("to.table", t.Table, t.Connection)
		c.checkTable("to.view", t.View, t.Connection)
		c.checkMode()
		c.checkLayout()
	}
	c.checkDeliveries()
}

func (c checker) checkCodec(key, format, codec string) {
	codecs := map[string][]string{
		"csv": {
			"gzip",
			"zstd",
		},
		"jsonl":   {"gzip", "zstd"},
		"json":    {"gzip"},
		"parquet": {"snappy", "gzip", "zstd"},
		"avro":    {"snappy", "deflate", "zstd"},
	}
	choices := append(codecs[format], "none")
	c.need(codec == "" || slices.Contains(choices, codec), key, "%s takes %s", format, list(choices, "or"))
}

func (c checker) checkTable(key, name, connection string) {
	if name == "" {
		return
	}
	plain := pattern.Blank(name, "x")
	c.need(
		!strings.Contains(plain, "*"),
		key,
		"a table's name takes no *; tables: {dataset, glob} reads sharded tables",
	)
	_, err := table.Parse(plain, "project", c.config.Connections[c.connectionName(connection)].Dataset)
	c.need(err == nil, key, "%v", err)
}

func (c checker) checkMode() {
	t, mode := c.To, cmp.Or(c.To.Mode, ModeInsert)
	onlyWith := func(key string, modes ...Mode) {
		c.only(slices.Contains(modes, mode), "with mode: "+list(modes, "or"), key)
	}
	onlyWith("to.keys", keyedModes()...)
	onlyWith("to.order_by", ModeMerge, ModeUpdate, ModeDelete, ModeHistory)
	onlyWith("to.delete_when", ModeMerge, ModeHistory)
	onlyWith("to.sql", ModeStatement, ModeProcedure)
	onlyWith("to.strategy", ModeInsert)
	if t.overwrites() {
		c.need(
			slices.Contains([]Mode{ModeInsert, ModeMerge, ModeDeleteInsert}, mode),
			"to.action",
			"%s does not go with mode: %s",
			t.Action,
			mode,
		)
		c.only(false, "with action: append", "to.strategy")
	}
	c.need(
		len(t.Keys) > 0 || !slices.Contains(keyedModes(), mode),
		"to.keys",
		"is missing; mode: %s needs the columns that identify a row",
		mode,
	)
	c.need(t.SQL != "" || !t.runsSQL(), "to.sql", "is missing; mode: %s runs it", mode)
	c.need(
		mode != ModeStatement || sqltext.Names(t.SQL, sqltext.InputTable),
		"to.sql",
		"must name %s, which holds the input rows",
		sqltext.InputTable,
	)
	c.only(t.Strategy == OverwritePartitions, "with strategy: overwrite_partitions", "to.partitions")
	if t.Strategy == Mirror {
		c.need(c.Kind == KindWrite, "to.strategy", "mirror follows a folder, so it applies only to kind: write")
		c.need(
			c.From.Folder != "" || c.Kind != KindWrite,
			"from.folder",
			"is missing; strategy: mirror needs the gs:// folder that it follows",
		)
		c.only(false, "without strategy: mirror, which would delete the rows of each file that moves", "archive")
	}
	c.checkOrder("to.order_by", t.OrderBy)
}

func (c checker) checkOrder(key string, columns Names) {
	c.need(!slices.ContainsFunc(columns, direction.MatchString), key, "takes columns' names alone, with no ASC or DESC")
}

func (c checker) checkLayout() {
	t := c.To
	c.need(len(t.Cluster) <= maxClustering, "to.cluster", "BigQuery clusters by at most %d columns", maxClustering)
	c.only(t.Partition != nil && t.Partition.IngestionTime, "with partition.ingestion_time", "to.view")
	c.need(t.View == "" || t.View != t.Table, "to.view", "must differ from the table")
	written := map[string]Names{"to.keys": t.Keys, "to.cluster": t.Cluster}
	if t.Partition != nil {
		c.need(t.Partition.Column != "" || t.Partition.IngestionTime, "to.partition.column", "is missing")
		written["to.partition"] = Names{t.Partition.Column}
	}
	var declared Names
	for _, column := range t.Schema {
		c.need(
			!declared.has(column.Name),
			"to.schema."+column.Name,
			"is declared twice; BigQuery ignores the case of names",
		)
		declared = append(declared, column.Name)
	}
	for key, columns := range written {
		for i, column := range columns {
			c.need(!columns[:i].has(column), key, "names %s twice", column)
			c.need(!c.Columns.Drop.has(column), key, "%s is in columns.drop, so the table will not have it", column)
			c.checkNewName(key, column)
		}
	}
}

func (n Names) has(name string) bool {
	return slices.ContainsFunc(n, func(other string) bool { return strings.EqualFold(other, name) })
}
