package files

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/counts"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

// isControl spots a file that counts the rows of the others, and is not data.
func (s Source) isControl(file source.File) bool { return s.Options.Control.Names(file.Name()) }

// withMarkers adds the run's markers that are control files too.
func (s Source) withMarkers(ctx context.Context, found []source.File) ([]source.File, error) {
	glob, err := pattern.Compile(s.Marked.Trigger.Marker, s.Marked.Captures)
	if err != nil {
		return nil, failure.New("trigger: %w", err)
	}
	markers, err := Matching(ctx, s.Store, glob)
	isOther := func(file source.File) bool { return !s.isControl(file) }
	return append(found, slices.DeleteFunc(markers, isOther)...), err
}

// planControlled plans for files of which some are control files, and holds the others' parts to their counts.
func (s Source) planControlled(ctx context.Context, planning source.Planning, all []source.File) (source.Plan, error) {
	var control counts.Control
	var data []source.File
	var names []string
	for _, file := range all {
		if !s.isControl(file) {
			data = append(data, file)
			names = append(names, file.Name())
		} else if err := s.readControl(ctx, &control, file); err != nil {
			return source.Plan{}, err
		}
	}
	assigned, err := control.Assign(names)
	if err != nil {
		return source.Plan{}, err
	}
	stated := make(map[string]*input.Stated, len(names))
	for i, name := range names {
		stated[name] = assigned[i]
	}
	s.Options.Control = nil // An archive among the files needs none of its own.
	plan, err := s.planData(ctx, planning, data)
	for i, part := range plan.Parts {
		plan.Parts[i].Controlled = stated[plan.Inputs[part.Input].File.Name()]
	}
	return plan, err
}
