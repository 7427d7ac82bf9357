package query

import (
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// setters applies OPTIONS by name. Each tells whether the value had the right type. NULL unsets.
type setters map[string]func(v any) bool

// lackingOptions are those of tables, datasets and exports that BigQuery has and the stand-in does not.
var lackingOptions = strings.Fields(`
	default_kms_key_name default_rounding_mode default_collation is_case_insensitive is_primary primary_replica
	failover_reservation tags enable_change_history enable_fine_grained_mutations max_staleness privacy_policy
	storage_uri file_format table_format bigtable_options spanner_options alloydb_options truncate
	auto_create_column_families
`)

func (s *statement) options(options []*gsql.ResolvedOption, known setters) {
	for _, option := range options {
		name := must(option.Name())
		set := known[strings.ToLower(name)]
		if set == nil {
			if slices.Contains(lackingOptions, strings.ToLower(name)) {
				unsupported("the option %s", name)
			}
			refuse("Unknown option: %s", name)
		}
		if !set(s.constant(must(option.Value()))) {
			refuse("The value of option %s has the wrong type", name)
		}
	}
}

func into[T any](field *T) func(any) bool {
	return func(v any) (ok bool) {
		*field, ok = v.(T)
		return ok || v == nil
	}
}

func daysInto(milliseconds *int64) func(any) bool { return spanInto(milliseconds, 24*time.Hour) }

func spanInto(milliseconds *int64, unit time.Duration) func(any) bool {
	return func(v any) bool {
		count, isFloat := v.(float64)
		whole, isInteger := v.(int64)
		*milliseconds = int64((count + float64(whole)) * float64(unit.Milliseconds()))
		return isFloat || isInteger || v == nil
	}
}

func labelsInto(labels *map[string]string) func(any) bool {
	return func(v any) bool {
		pairs, ok := v.([]any)
		*labels = map[string]string{}
		for _, pair := range pairs {
			var key, text string
			parts, _ := pair.([]any)
			ok = ok && len(parts) == 2 && into(&key)(parts[0]) && into(&text)(parts[1])
			(*labels)[key] = text
		}
		return ok || v == nil
	}
}

func tableOptions(meta *bq.Table) setters {
	options := commonOptions(meta)
	if view := meta.MaterializedView; view != nil {
		options["enable_refresh"] = into(&view.EnableRefresh)
		options["allow_non_incremental_definition"] = into(&view.AllowNonIncrementalDefinition)
		options["refresh_interval_minutes"] = spanInto(&view.RefreshIntervalMs, time.Minute)
		options["max_staleness"] = func(v any) bool {
			staleness, ok := v.(value.Interval)
			meta.MaxStaleness = ""
			if ok {
				meta.MaxStaleness = staleness.String()
			}
			return ok || v == nil
		}
	}
	return options
}

func commonOptions(meta *bq.Table) setters {
	return setters{
		"description":              into(&meta.Description),
		"friendly_name":            into(&meta.FriendlyName),
		"labels":                   labelsInto(&meta.Labels),
		"require_partition_filter": into(&meta.RequirePartitionFilter),
		"expiration_timestamp": func(v any) bool {
			at, ok := v.(time.Time)
			if meta.ExpirationTime = 0; ok {
				meta.ExpirationTime = at.UnixMilli()
			}
			return ok || v == nil
		},
		"partition_expiration_days": func(v any) bool {
			if meta.TimePartitioning == nil {
				refuse("partition_expiration_days needs a table that is partitioned by time")
			}
			return daysInto(&meta.TimePartitioning.ExpirationMs)(v)
		},
		"kms_key_name": func(v any) bool {
			meta.EncryptionConfiguration = &bq.EncryptionConfiguration{}
			return into(&meta.EncryptionConfiguration.KmsKeyName)(v)
		},
	}
}

func datasetOptions(dataset *bq.Dataset) setters {
	return setters{
		"description":                       into(&dataset.Description),
		"friendly_name":                     into(&dataset.FriendlyName),
		"labels":                            labelsInto(&dataset.Labels),
		"location":                          into(&dataset.Location),
		"max_time_travel_hours":             into(&dataset.MaxTimeTravelHours),
		"storage_billing_model":             into(&dataset.StorageBillingModel),
		"default_table_expiration_days":     daysInto(&dataset.DefaultTableExpirationMs),
		"default_partition_expiration_days": daysInto(&dataset.DefaultPartitionExpirationMs),
	}
}
