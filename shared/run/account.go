package run

import (
	"context"

	"github.com/bqsluice/sluice/shared/source"
)

// Account is all that an audit is told of a run.
type Account struct {
	Report
	// Fates are those of the files that the run decided. Messages that shared it have none.
	Fates []Fate
	// Manual says that an operator started it.
	Manual bool
}

// Fate is what became of a file.
type Fate struct {
	source.File
	Status Status
}

// accountOf needs the whole of the run's plan.
func accountOf(ctx context.Context, r *Run, report Report, parted parting) (Account, error) {
	work, err := r.plan.read(ctx, r.Journal, PlanStep)
	if err != nil {
		return Account{}, err
	}
	last, err := r.lastRound.read(ctx, r.Journal, LastRoundStep(r.Journal))
	if err != nil {
		return Account{}, err
	}
	wasTaken := map[string]bool{}
	for _, file := range last.Taken(work) {
		wasTaken[file.ID()] = true
	}
	account := Account{Report: report, Manual: r.Order.Manual}
	for _, file := range own(parted.decided) {
		fate := Fate{file, report.Status}
		if report.Status == Succeeded && report.SharedWith == "" && !wasTaken[file.ID()] {
			fate.Status = Skipped
		}
		if len(file.Messages) == 0 || !r.Order.Batch {
			account.Fates = append(account.Fates, fate)
		}
	}
	return account, nil
}
