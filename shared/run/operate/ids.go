package operate

import (
	"context"
	"regexp"
	"strings"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
)

var startOfID = regexp.MustCompile(`^[0-9a-f]{6,23}$`)

// CompleteID gives the whole ID of the one run whose ID starts with six or more given characters.
func (h History) CompleteID(ctx context.Context, given string) (string, error) {
	start := strings.ToLower(strings.TrimSpace(given))
	if run.IsID(start) {
		return start, nil
	}
	var ids []string
	folder := h.runs.Root + strings.TrimSuffix(ledger.RunFolder(""), "/")
	// Each listing leaps over the records of the run before.
	for from := ""; startOfID.MatchString(start) && len(ids) < 2; from = folder + ids[len(ids)-1] + "~" {
		found, err := h.runs.Store.List(ctx, folder+start, from, 1)
		if err != nil {
			return "", err
		}
		if len(found) == 0 {
			break
		}
		id, _, _ := strings.Cut(strings.TrimPrefix(found[0].URI, folder), "/")
		ids = append(ids, id)
	}
	switch len(ids) {
	case 0:
		return "", failure.NotFound("there is no run %q", given)
	case 1:
		return ids[0], nil
	}
	return "", failure.Invalid("%s could be run %s or run %s; give more of the ID", given, ids[0], ids[1])
}
