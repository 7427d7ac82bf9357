package config_test

import (
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
)

func TestMasksThatWouldNotHold(t *testing.T) {
	const (
		write = "kind: write, to: {table: d.t, mode: merge, keys: [a]}, columns: "
		read  = "kind: read, columns: {rename: {b: a}, mask: {a: {hash: sesame}}}, from: "
	)
	for want, pipeline := range map[string]string{
		"needs hash or keep_last": write + "{mask: {a: {}}}",
		"give only one of":        write + "{mask: {b: {hash: sesame, keep_last: 1}}}",
		"expected a mapping":      write + "{mask: {a: sesame}}",
		"hash: is empty":          write + `{mask: {a: {hash: ""}}}`,
		"would become one row":    write + "{mask: {a: {keep_last: 4}}}",
		"remove its cast":         write + "{mask: {a: {hash: sesame}}, cast: {a: INT64}}",
		"is renamed; write c":     write + "{mask: {b: {hash: sesame}}, rename: {b: c}}",
		"and b is added":          write + "{mask: {b: {hash: sesame}}, add: {b: {meta: file}}}",
		"an extract would stage":  read + "{table: d.t, via: staging}",
		"a cursor stores":         read + "{table: d.t, cursor: b}",
	} {
		_, err := config.Parse("sluice.yaml", []byte("pipelines: {p: {"+pipeline+"}}"), config.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
