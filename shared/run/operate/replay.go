package operate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Replay asks for the inputs of a period to be run again, in order, under today's config.
type Replay struct {
	Pipeline string
	// Since and Until bound the start of the inputs' runs. Until may be zero.
	Since, Until time.Time
	// Force takes any Risk. Nothing lets a replay double a table's rows.
	Force  bool
	DryRun bool
	// Key makes one replay of requests that have the same. With none, the replay is a new one.
	Key string
}

// Replayed lists the runs that a replay has started, or would.
type Replayed struct {
	Runs []ReplayedRun `json:"runs"`
}

// ReplayedRun takes the Files, if it has any, Of an earlier run.
type ReplayedRun struct {
	Run   string   `json:"run,omitempty"`
	Of    string   `json:"replay_of"`
	Files []string `json:"files"`
}

// Replayer runs past inputs again.
type Replayer struct{ runs *run.Service }

// Replay checks all of a period's inputs before it starts a run for each. With a Risk it still lists them.
func (p Replayer) Replay(ctx context.Context, asked Replay) (Replayed, error) {
	asked.Key = cmp.Or(asked.Key, rand.Text())
	if err := p.checkPipeline(asked); err != nil {
		return Replayed{}, err
	}
	past, err := readPast(ctx, p.runs, asked)
	if err != nil {
		return Replayed{}, err
	}
	inputs := past.inputs()
	if len(inputs) > maxReplayed {
		return Replayed{}, tooMany()
	}
	tables := &tables{runs: p.runs, known: map[table.Name]*table.Info{}}
	err = blob.Each(ctx, inputs, func(ctx context.Context, _ int, in *input) error {
		return in.examine(ctx, past, tables)
	})
	if err != nil {
		return Replayed{}, err
	}
	risk := riskOf(inputs)
	inputs = slices.DeleteFunc(inputs, func(in *input) bool { return in.gone != "" || in.isSuperseded })
	replayed := Replayed{Runs: make([]ReplayedRun, len(inputs))}
	for i, in := range inputs {
		replayed.Runs[i] = ReplayedRun{Of: in.of.ID, Files: in.names()}
	}
	if risk != "" && !asked.Force {
		return replayed, risk.refusal()
	}
	// One at a time, since runs commit in the order in which they start.
	for i := 0; i < len(inputs) && !asked.DryRun; i++ {
		report, err := p.runs.Start(ctx, inputs[i].request)
		if err != nil {
			return replayed, fmt.Errorf("%d of the replay's %d runs have started: %w", i, len(inputs), err)
		}
		replayed.Runs[i].Run = report.Run
	}
	return replayed, nil
}

func (p Replayer) checkPipeline(asked Replay) error {
	settings, err := order.Find(p.runs.Config(), asked.Pipeline, "")
	switch {
	case err != nil:
		return err
	case asked.Since.IsZero():
		return failure.Invalid("a replay needs the start of its period: give since, such as 7d or 2024-03-01")
	case settings.FollowsFolder() || settings.From.Cursor != nil:
		const format = "pipeline %s finds for itself what is new, so it has no inputs to replay; " +
			"to take everything again: sluice run %[1]s --force"
		return failure.Invalid(format, asked.Pipeline)
	case settings.ToCaller():
		const format = "pipeline %s sends its rows to its caller, so only the caller can ask again"
		return failure.Invalid(format, asked.Pipeline)
	}
	return nil
}

// riskOf is empty if there is none.
func riskOf(inputs []*input) Risk {
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return in.isSuperseded })
	var risks []string
	if i := slices.IndexFunc(inputs, func(in *input) bool { return in.risk != "" }); i >= 0 {
		risks = append(risks, inputs[i].risk)
	}
	// The input of a run that failed was never loaded, so nothing is lost without it.
	gone := slices.DeleteFunc(inputs, func(in *input) bool { return in.gone == "" || len(in.loadedBy) == 0 })
	if len(gone) > 0 {
		const format = "%s would be left out, being neither in place nor in the archive (the first is %s, of run %s)"
		risks = append(risks, fmt.Sprintf(format, english.Plural(len(gone), "input", ""), gone[0].gone, gone[0].of.ID))
	}
	return Risk(english.WordSeries(risks, "and"))
}

func isReplacing(p config.Pipeline) bool { return p.To.Resent == config.ResentReplace }
