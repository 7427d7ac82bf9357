// Package lookup is the function that enriches rows from BigQuery.
package lookup

import (
	"encoding/json"
	"net/http"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/trigger"
)

// HTTP answers rows at once, and starts a run for files.
func HTTP(engine *engine.Engine) http.HandlerFunc {
	return trigger.Bounded(engine, func(w http.ResponseWriter, r *http.Request) {
		call, err := trigger.Read(engine, config.KindLookup, w, r)
		if err == nil && call.Body == nil {
			trigger.Run(engine, call, w, r)
			return
		}
		var body []byte
		if err == nil {
			body, err = answer(engine, call, r)
		}
		if err != nil {
			trigger.Problem(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = w.Write(body) // a caller that has gone needs no answer
	})
}

// answer gives {"rows": [...]}, with "rejected" if any were.
func answer(engine *engine.Engine, call trigger.Call, r *http.Request) ([]byte, error) {
	body := []byte(`{"rows":[`)
	separator := ""
	begin := func(columns schema.Schema) func(arrow.RecordBatch) error {
		objects := render.NewObject(columns, "")
		return func(record arrow.RecordBatch) error {
			rendered := objects.Render(record.Columns(), 0, int(record.NumRows()))
			for row := range int(record.NumRows()) {
				body = append(append(body, separator...), rendered.At(row)...)
				separator = ","
			}
			if len(body) > trigger.MaxBodyBytes {
				return failure.TooLarge("the answer is past the limit of 32 MiB: " +
					"send fewer rows at once, or send files")
			}
			return nil
		}
	}
	rejected, err := engine.Answer(r.Context(), call.Request, begin)
	body = append(body, ']')
	if err == nil && len(rejected) > 0 {
		var listed []byte
		listed, err = json.Marshal(rejected)
		body = append(append(body, `,"rejected":`...), listed...)
	}
	return append(body, "}\n"...), err
}

// Event takes the arrival of an object, or a Pub/Sub message.
func Event(engine *engine.Engine) http.HandlerFunc { return trigger.Events(engine, config.KindLookup) }
