package config_test

import (
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
)

func TestMistakesWithRemotesAndExtracts(t *testing.T) {
	const (
		server = `{host: h.example, user: u, password: sesame, host_key: "ssh-ed25519 AAAAC3"}`
		write  = "kind: write, to: {table: d.t}, trigger: "
		lookup = "kind: lookup, lookup: {table: d.t, match: {a: a}, return: [b]}, "
		read   = "kind: read, from: {table: d.t}, to: "
	)
	for want, c := range map[string]struct{ remote, pipeline string }{
		"host_key: is missing":       {remote: "{host: h.example, user: u, password: sesame}"},
		"expected a public key such": {remote: "{host: h.example, user: u, password: x, host_key: sesame}"},
		"needs a key or a password":  {remote: "{host: h.example, user: u}"},
		"keys of their own":          {remote: `{host: "u:sesame@h.example"}`},
		"is either an SFTP server":   {remote: "{host: h.example, region: r}"},
		"both key_id and secret":     {remote: "{region: r, secret: sesame}"},
		"a URL with no path":         {remote: `{endpoint: "https://u:sesame@h.example"}`},
		"none called q":              {server, write + `{files: "sftp://q/*"}`},
		"NAME is one of remotes":     {server, write + `{files: "sftp://u:sesame@h.example/*"}`},
		"takes sftp:// URIs":         {server, write + `{files: "s3://r/*"}`},
		"trigger.poll: applies only": {server, write + `{files: "gs://drop/*", poll: 5m}`},
		"in the same place":          {server, write + `{files: "sftp://r/*.csv", marker: "gs://drop/done"}`},
		"finds its own input":        {server, read + `{table: d.u}, trigger: {files: "sftp://r/*"}`},
		"written to gs:// or sftp":   {"{region: r}", read + `{files: "s3://r/out/"}`},
		"start itself again":         {server, lookup + `trigger: {files: "sftp://r/*"}, to: {files: "sftp://r/"}`},
		"to.name: needs {k}":         {server, read + "{files: gs://out/a/, split_by: k, name: a.csv}"},
		"one of the units":           {server, read + `{files: gs://out/a/, name: "{run_time-1x}"}`},
		"would not be encrypted":     {server, read + "{files: gs://out/a/, name: a.csv.pgp}"},
		"expected a public key, as":  {server, read + "{files: gs://out/a/, pgp: {recipient: sesame}}"},
	} {
		text := "remotes: {r: " + c.remote + "}\npipelines: {p: {" + c.pipeline + "}}"
		_, err := config.Parse("sluice.yaml", []byte(text), config.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
