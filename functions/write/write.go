// Package write is the function that takes files or rows into a table.
package write

import (
	"net/http"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/trigger"
)

// HTTP takes files, rows, or a raw CSV or JSON Lines body.
func HTTP(engine *engine.Engine) http.HandlerFunc { return trigger.Serve(engine, config.KindWrite) }

// Event takes the arrival of an object, or a Pub/Sub message.
func Event(engine *engine.Engine) http.HandlerFunc { return trigger.Events(engine, config.KindWrite) }
