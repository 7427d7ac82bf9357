package config

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/bqsluice/sluice/shared/failure"
)

// Secret is a setting that is never stored, logged or shown. A run's order says only that it had one, and
// WithSecrets takes it from the config again.
type Secret string

// withheld is what is stored and printed in a secret's place.
const withheld = "(withheld)"

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return withheld
}

// GoString is String, for %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalJSON says only whether there is a secret.
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(s.String()) }

// Reveal gives the secret of a setting. It fails if a run had one which the config no longer has.
func (s Secret) Reveal(setting string) (string, error) {
	if s == withheld {
		return "", failure.New("%s: secrets are not stored with a run, and the config no longer has this one", setting)
	}
	return string(s), nil
}

// Line gives a password or the like. One that was stored with echo ends in a line end that nobody meant.
func (s Secret) Line() string { return strings.TrimRight(string(s), "\r\n") }

// WithSecrets gives stored settings with the secrets that the same settings have in the config now.
func WithSecrets[T any](stored, current T) T {
	restore(reflect.ValueOf(&stored).Elem(), reflect.ValueOf(current))
	return stored
}

// restore copies what it changes, since stored settings may be shared.
func restore(stored, current reflect.Value) {
	switch stored.Kind() {
	case reflect.String:
		if stored.Type() == reflect.TypeFor[Secret]() && current.String() != "" {
			stored.Set(current)
		}
	case reflect.Struct:
		for i := range stored.NumField() {
			restore(stored.Field(i), current.Field(i))
		}
	case reflect.Pointer:
		if stored.IsNil() || current.IsNil() {
			return
		}
		own := reflect.New(stored.Type().Elem())
		own.Elem().Set(stored.Elem())
		restore(own.Elem(), current.Elem())
		stored.Set(own)
	case reflect.Slice:
		restoreByKey(stored, current)
	}
}

// restoreByKey matches the entries of an ordered mapping, which may have moved since they were stored.
func restoreByKey(stored, current reflect.Value) {
	entry := stored.Type().Elem()
	if entry.Kind() != reflect.Struct || stored.Len() == 0 {
		return
	}
	key, isMapping := fieldWithRole(entry, "key")
	if !isMapping {
		return
	}
	stored.Set(reflect.AppendSlice(reflect.Zero(stored.Type()), stored))
	for _, own := range stored.Seq2() {
		for _, other := range current.Seq2() {
			if own.FieldByIndex(key.Index).Equal(other.FieldByIndex(key.Index)) {
				restore(own, other)
			}
		}
	}
}
