package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// Check refuses a table that BigQuery would, and fills in what BigQuery fills in.
func (t *Table) Check() error {
	meta := t.Meta
	if err := cmp.Or(t.Name.checkTable(), CheckLabels(meta.Labels)); err != nil {
		return err
	}
	if meta.ExternalDataConfiguration != nil {
		return failure.Unsupported("external tables")
	}
	meta.Type = TypeOfTable(meta)
	if meta.Schema != nil {
		if _, err := checkFields(meta.Schema.Fields, 1); err != nil {
			return err
		}
	}
	return cmp.Or(t.checkPartitioning(), t.checkClustering())
}

func (t *Table) checkPartitioning() error {
	byTime, byRange := t.Meta.TimePartitioning, t.Meta.RangePartitioning
	place := t.PartitionColumn()
	switch {
	case byTime == nil && byRange == nil:
		if t.Meta.RequirePartitionFilter {
			return failure.Invalid.New("Cannot require a partition filter on table %s, which is not partitioned",
				t.Name)
		}
		return nil
	case byTime != nil && byRange != nil:
		return failure.Invalid.New("A table cannot have both time and range partitioning")
	case place < 0:
		return failure.Invalid.New("The field specified for partitioning cannot be found in the schema of %s", t.Name)
	}
	column := t.Stored()[place]
	if byRange != nil {
		if r := byRange.Range; !value.Is(column, schema.Int64) || r == nil || r.Interval <= 0 || r.End <= r.Start {
			return failure.Invalid.New(
				"Range partitioning needs an INT64 field, a start below its end and a positive interval",
			)
		}
		return nil
	}
	byTime.Type = cmp.Or(byTime.Type, "DAY")
	t.Meta.RequirePartitionFilter = t.Meta.RequirePartitionFilter || byTime.RequirePartitionFilter
	byTime.RequirePartitionFilter = false
	switch {
	case !value.Is(column, schema.Date, schema.DateTime, schema.Timestamp):
		return failure.Invalid.New(
			"The field specified for time partitioning can only be of type TIMESTAMP, DATE or DATETIME. "+
				"The type found is: %s.",
			column.TypeName(),
		)
	case PartitionLayout(byTime.Type) == "" || byTime.Type == "HOUR" && column.Type == schema.Date:
		return failure.Invalid.New("A field of type %s cannot be partitioned by %s", column.Type, byTime.Type)
	}
	return nil
}

func (t *Table) checkClustering() error {
	if t.Meta.Clustering == nil {
		return nil
	}
	if count := len(t.Meta.Clustering.Fields); count > 4 {
		return failure.Invalid.New("%d clustering fields specified, exceeding the limit of 4", count)
	}
	for _, name := range t.Meta.Clustering.Fields {
		column, ok := t.Columns().Find(name)
		if !ok {
			return failure.Invalid.New(
				"The field specified for clustering cannot be found in the schema. Invalid field: %s",
				name,
			)
		}
		if column.Repeated || value.Is(column, schema.Float64, schema.Bytes, schema.Time, schema.JSON, schema.Struct) ||
			column.Type == value.IntervalType {
			return failure.Invalid.New("Field %s has type %s, which is not supported for clustering",
				name, column.TypeName())
		}
	}
	return nil
}

// Partitioning describes how a table is partitioned; equal descriptions mean equal partitioning.
func Partitioning(meta *bq.Table) string {
	if by := meta.TimePartitioning; by != nil {
		return strings.ToLower(fmt.Sprintf("interval(type:%s,field:%s)", cmp.Or(by.Type, "DAY"), by.Field))
	}
	if by := meta.RangePartitioning; by != nil && by.Range != nil {
		return strings.ToLower(fmt.Sprintf("range(field:%s,start:%d,end:%d,interval:%d)",
			by.Field, by.Range.Start, by.Range.End, by.Range.Interval))
	}
	return "none"
}

// Clustering describes how a table is clustered, as Partitioning does.
func Clustering(meta *bq.Table) string {
	if meta.Clustering == nil || len(meta.Clustering.Fields) == 0 {
		return ""
	}
	return " clustering(" + strings.ToLower(strings.Join(meta.Clustering.Fields, ",")) + ")"
}

var (
	labelKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\pN_-]*$`)
	})
	labelValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\p{Ll}\p{Lo}\pN_-]*$`) })
)

// CheckLabels refuses labels that BigQuery would.
func CheckLabels(labels map[string]string) error {
	if len(labels) > 64 {
		return failure.Invalid.New("Too many labels: %d, where the limit is 64", len(labels))
	}
	for key, text := range labels {
		if !labelKey().MatchString(key) || !labelValue().MatchString(text) ||
			max(utf8.RuneCountInString(key), utf8.RuneCountInString(text)) > 63 {
			return failure.Invalid.New(
				"Label %q: %q is invalid: use at most 63 lowercase letters, digits, _ and -, "+
					"and start a key with a letter",
				key,
				text,
			)
		}
	}
	return nil
}
