package bqtable

import (
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// findKeys finds the table's columns that the settings of a write by key name.
func (f *fitting) findKeys() (err error) {
	change := &f.change
	if len(f.offered) == 0 {
		f.findKeysOfNothing()
		return nil
	}
	change.Keys, err = f.comparable("to.keys", f.To.Keys)
	if err != nil {
		return err
	}
	change.OrderBy, err = f.comparable("to.order_by", f.To.OrderBy)
	if err != nil {
		return err
	}
	for _, name := range f.To.InsertOnly {
		i := change.After.Schema.Named(name)
		if i < 0 {
			advice := config.Suggest(name, change.After.Schema.Names())
			return failure.New("to.insert_only: there is no column %s; %s", name, advice)
		}
		change.InsertOnly = append(change.InsertOnly, change.After.Schema[i].Name)
	}
	return f.findAsOf()
}

// findKeysOfNothing lets an input with no columns, such as an empty JSON array, say that every key is missing.
func (f *fitting) findKeysOfNothing() {
	columns := f.change.After.Schema
	var keys []string
	for _, name := range f.To.Keys {
		if i := columns.Named(name); i >= 0 {
			keys = append(keys, columns[i].Name)
		}
	}
	hasFlag := f.To.Missing.Flag == "" || columns.Named(f.To.Missing.Flag) >= 0
	if f.To.Missing.Matters() && hasFlag && len(keys) == len(f.To.Keys) {
		f.change.Keys = keys
		f.change.Written = keys
	}
}

func (f *fitting) findAsOf() error {
	change, name := &f.change, f.To.AsOfColumn()
	if name == "" {
		return nil
	}
	found, err := f.comparable("to.as_of", []string{name})
	if err != nil {
		return err
	}
	change.AsOf = found[0]
	if column, _ := change.After.Schema.Find(change.AsOf); !column.Type.IsInstant() {
		return failure.New("to.as_of: column %s is %s, not a DATE, DATETIME or TIMESTAMP; "+
			"give it a type in columns.cast or to.schema", column.Name, column.TypeName())
	}
	if len(change.Keys) > 0 && !f.op.isDated && !slices.Contains(change.OrderBy, change.AsOf) {
		change.OrderBy = append(found, change.OrderBy...)
	}
	return nil
}

// comparable finds the written columns that a setting names.
func (f *fitting) comparable(setting string, names []string) (found []string, err error) {
	columns := f.change.After.Schema
	for _, name := range names {
		i := columns.Named(name)
		switch {
		case i < 0 || !f.writes(columns[i].Name):
			advice := config.Suggest(name, f.change.Written)
			return nil, failure.New("%s: the input does not write a column %s; %s", setting, name, advice)
		case !sqlgen.Sortable(columns[i]):
			return nil, failure.New("%s: column %s is %s, which BigQuery cannot compare",
				setting, name, columns[i].TypeName())
		}
		found = append(found, columns[i].Name)
	}
	return found, nil
}
