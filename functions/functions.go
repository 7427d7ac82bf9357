// Package functions lists Sluice's functions by the names under which they are deployed.
package functions

import (
	"net/http"

	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/functions/export"
	"github.com/bqsluice/sluice/functions/finalize"
	"github.com/bqsluice/sluice/functions/lookup"
	"github.com/bqsluice/sluice/functions/read"
	"github.com/bqsluice/sluice/functions/shard"
	"github.com/bqsluice/sluice/functions/write"
	"github.com/bqsluice/sluice/shared/engine"
)

// All gives the makers of the functions.
func All() map[string]func(*engine.Engine) http.HandlerFunc {
	return map[string]func(*engine.Engine) http.HandlerFunc{
		"write":        write.HTTP,
		"read":         read.HTTP,
		"lookup":       lookup.HTTP,
		"export":       export.HTTP,
		"write-event":  write.Event,
		"read-event":   read.Event,
		"lookup-event": lookup.Event,
		"export-event": export.Event,
		"shard":        shard.HTTP,
		"finalize":     finalize.HTTP,
		"console":      func(engine *engine.Engine) http.HandlerFunc { return console.New(engine).ServeHTTP },
	}
}

// Mux serves the functions in one process, each at /NAME. It leaves the root to the console.
func Mux(engine *engine.Engine) *http.ServeMux {
	mux := http.NewServeMux()
	for name, function := range All() {
		if name != "console" {
			mux.Handle("/"+name, function(engine))
		}
	}
	return mux
}
