package console

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bqsluice/sluice/shared/config"
)

// setting is one key of a pipeline, as --set would name it.
type setting struct{ Key, Value string }

// listSettings lists what is set, as a run would store it, and so with no secret.
func listSettings(p config.Pipeline) ([]setting, error) {
	var stored config.Pipeline
	encoded, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal(encoded, &stored)
	}
	return flatten("", reflect.ValueOf(stored)), err
}

func flatten(key string, value reflect.Value) (settings []setting) {
	under := func(name string) string { return strings.TrimPrefix(key+"."+name, ".") }
	if text, isWhole := spellWhole(value); isWhole {
		return []setting{{key, text}}
	}
	switch value.Kind() {
	case reflect.Pointer:
		return flatten(key, value.Elem())
	case reflect.Slice:
		for i := range value.Len() {
			settings = append(settings, flatten(key, value.Index(i))...)
		}
	case reflect.Map:
		for name, item := range value.Seq2() {
			settings = append(settings, flatten(under(name.String()), item)...)
		}
		slices.SortStableFunc(settings, func(a, b setting) int { return strings.Compare(a.Key, b.Key) })
	case reflect.Struct:
		for field, member := range value.Fields() {
			switch name := field.Tag.Get("yaml"); {
			case field.Tag.Get("role") == "key":
				key = under(member.String())
			case member.IsZero() || !field.IsExported():
			case field.Anonymous || name == "-":
				settings = append(settings, flatten(key, member)...)
			default:
				settings = append(settings, flatten(under(name), member)...)
			}
		}
	}
	if len(settings) == 0 && key != "" {
		return []setting{{key, ""}}
	}
	return settings
}

// spellWhole spells a value that has no keys under it.
func spellWhole(value reflect.Value) (text string, isWhole bool) {
	switch value := value.Interface().(type) {
	case config.Size:
		return humanize.IBytes(uint64(value)), true
	case config.Literal:
		return value.Text, true
	case config.Header:
		if len(value.Names) == 0 {
			return fmt.Sprint(value.Present), true
		}
		return strings.Join(value.Names, ", "), true
	case config.ErrorLimit:
		if value.Percent {
			return humanize.Ftoa(value.Value) + "%", true
		}
		return humanize.Ftoa(value.Value), true
	}
	switch value.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Struct:
		return "", false
	case reflect.Slice:
		var items []string
		for i := range value.Len() {
			items = append(items, value.Index(i).String())
		}
		return strings.Join(items, ", "), value.Type().Elem().Kind() == reflect.String
	}
	return fmt.Sprint(value.Interface()), true
}
