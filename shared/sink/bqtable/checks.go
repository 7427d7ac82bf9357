package bqtable

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/jsonnum"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/stage"
)

const (
	keyless = "the row has no key: every column of to.keys is empty"
	undated = "the row has no moment: the column of to.as_of is empty"
)

func checksOf(staging sink.Staging) (checks []stage.Check) {
	if len(staging.Keys) > 0 {
		checks = append(checks, checkKeys(staging))
	}
	if staging.Dated != "" {
		checks = append(checks, checkDated(staging.Columns.Index(staging.Dated), staging.Dated))
	}
	if staging.Only != nil && len(staging.Columns) > 0 {
		checks = append(checks, checkPartitions(staging.Columns.Index(staging.Only.Column), *staging.Only))
	}
	for i, column := range staging.Columns {
		if sqlgen.Holds(column, schema.JSON) {
			checks = append(checks, checkNumbers(i, column))
		}
	}
	return checks
}

// checkKeys refuses the rows whose keys are all NULL.
func checkKeys(staging sink.Staging) stage.Check {
	return func(columns []arrow.Array, reject func(int, string, string)) {
		var keys []arrow.Array
		for _, key := range staging.Keys {
			values := columns[staging.Columns.Index(key)]
			if values.NullN() == 0 {
				return
			}
			keys = append(keys, values)
		}
		for row := range keys[0].Len() {
			if !slices.ContainsFunc(keys, func(key arrow.Array) bool { return key.IsValid(row) }) {
				reject(row, staging.Keys[0], keyless)
			}
		}
	}
}

// checkDated refuses the rows that have no moment in the column at a place.
func checkDated(place int, name string) stage.Check {
	return func(columns []arrow.Array, reject func(int, string, string)) {
		for row := 0; columns[place].NullN() > 0 && row < columns[place].Len(); row++ {
			if columns[place].IsNull(row) {
				reject(row, name, undated)
			}
		}
	}
}

// checkPartitions refuses the rows that the column at a place puts outside to.partitions.
func checkPartitions(place int, only sink.Partitions) stage.Check {
	const reason = "the row belongs in partition %s, which is not in to.partitions"
	return func(columns []arrow.Array, reject func(int, string, string)) {
		for row := range columns[place].Len() {
			partition := only.Partitioning.Of(columns[place], row)
			if !slices.Contains(only.List, partition) {
				reject(row, only.Column, fmt.Sprintf(reason, only.Partitioning.ID(partition)))
			}
		}
	}
}

// checkNumbers refuses the rows whose JSON, in the column at a place, has a number that BigQuery would round.
func checkNumbers(place int, column schema.Field) stage.Check {
	const reason = "BigQuery's JSON type would change the number %.60s; send it in quotes, or make the column a STRING"
	return func(columns []arrow.Array, reject func(int, string, string)) {
		for row := range columns[place].Len() {
			if number := changedNumber(columns[place], column, row); number != nil {
				reject(row, column.Name, fmt.Sprintf(reason, number))
			}
		}
	}
}

func changedNumber(values arrow.Array, f schema.Field, row int) (number []byte) {
	switch {
	case values.IsNull(row) || !sqlgen.Holds(f, schema.JSON):
	case f.Repeated:
		offsets := rows.Offsets(values)
		for i := offsets[row]; i < offsets[row+1] && number == nil; i++ {
			number = changedNumber(values.(*array.List).ListValues(), f.Element(), int(i))
		}
	case f.Type == schema.Struct:
		for i := 0; i < len(f.Fields) && number == nil; i++ {
			number = changedNumber(values.(*array.Struct).Field(i), f.Fields[i], row)
		}
	default:
		offsets := rows.Offsets(values)
		number = jsonnum.FirstChanged(rows.Bytes(values)[offsets[row]:offsets[row+1]])
	}
	return number
}
