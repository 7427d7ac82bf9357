// Package export is the function that keeps a table in step with a Hive-style folder.
package export

import (
	"net/http"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/trigger"
)

// HTTP takes parameters.
func HTTP(engine *engine.Engine) http.HandlerFunc { return trigger.Serve(engine, config.KindExport) }

// Event takes the arrival of an object, or a Pub/Sub message.
func Event(engine *engine.Engine) http.HandlerFunc { return trigger.Events(engine, config.KindExport) }
