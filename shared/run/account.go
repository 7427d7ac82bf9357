package run

import (
	"context"

	"github.com/bqsluice/sluice/shared/pipe"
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
	var work pipe.Work
	var last pipe.Round
	if _, err := r.Journal.ReadWhole(ctx, PlanStep, &work); err != nil {
		return Account{}, err
	}
	if _, err := r.Journal.ReadWhole(ctx, LastRoundStep(r.Journal), &last); err != nil {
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
