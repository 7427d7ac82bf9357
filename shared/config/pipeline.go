package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// ReadsBigQuery reports whether the pipeline's rows come from a table or a query, so that it takes no others.
func (p Pipeline) ReadsBigQuery() bool { return p.Kind == KindRead }

// FollowsFolder reports whether the input is always a whole folder, so that a file can only be its signal to start.
func (p Pipeline) FollowsFolder() bool { return p.Kind == KindExport || p.To.Strategy == Mirror }

// FindsOwnInput reports whether each run works out for itself what there is to read.
func (p Pipeline) FindsOwnInput() bool { return p.ReadsBigQuery() || p.FollowsFolder() }

// ToCaller reports whether the rows go to whoever starts the pipeline.
func (p Pipeline) ToCaller() bool {
	return p.To.Table == "" && p.To.SQL == "" && p.To.Files == "" && p.To.Topic == ""
}

// CheckChoices refuses settings that hold a choice which this build does not know. Only a newer build can have
// stored such settings.
func (p Pipeline) CheckChoices() error { return checkChoices(reflect.ValueOf(p), "") }

func checkChoices(value reflect.Value, allowed string) error {
	switch value.Kind() {
	case reflect.Pointer:
		return checkChoices(value.Elem(), allowed)
	case reflect.Slice:
		for i := range value.Len() {
			if err := checkChoices(value.Index(i), allowed); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			if err := checkChoices(member, field.Tag.Get("enum")); err != nil {
				return err
			}
		}
	case reflect.String:
		choice := value.String()
		if allowed != "" && choice != "" && !slices.Contains(strings.Split(allowed, ","), choice) {
			return fmt.Errorf("%q is not one of %s", choice, allowed)
		}
	}
	return nil
}

// Adds reports whether a run leaves what earlier ones wrote, as far as its own rows do not change that.
func (t To) Adds() bool {
	return !t.replacesRows() && !t.Missing.Matters() && t.Files == ""
}

// replacesRows reports whether a run overwrites the table, or some of its partitions.
func (t To) replacesRows() bool {
	return t.overwrites() || (t.Strategy != "" && t.Strategy != AppendNewer)
}
