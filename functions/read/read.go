// Package read is the function that takes a query or a table out of BigQuery.
package read

import (
	"net/http"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/trigger"
)

// HTTP takes parameters. With no destination it streams the rows, as JSON Lines or, by Accept, as CSV.
func HTTP(engine *engine.Engine) http.HandlerFunc { return trigger.Serve(engine, config.KindRead) }

// Event takes the arrival of an object, or a Pub/Sub message.
func Event(engine *engine.Engine) http.HandlerFunc { return trigger.Events(engine, config.KindRead) }
