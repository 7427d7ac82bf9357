// Package files is the source of files that are delivered: those that a request names, those that a marker
// announces, or all in a folder. Other sources read their files through its Reader.
package files

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

// ListStep holds the Listing of a run that looked for its files.
const ListStep = "files"

// Source reads files, and keeps a table from taking one twice.
type Source struct {
	source.Defaults
	Reader
	// The input is Given, or what Marked finds, or what is in Folder.
	Given  []source.File
	Marked *Marked
	Folder string
	// Batch lets each file fail alone.
	Batch bool
	// Memory is set if loading a file again would double its rows.
	Memory *Memory
}

// Marked finds the files that a marker announces: those of the trigger that have the marker's captures.
type Marked struct {
	Trigger  config.Trigger
	Captures map[string]string
}

// Plan leaves out the files that are known to be loaded, and cuts the others into slices.
func (s Source) Plan(ctx context.Context, planning source.Planning) (source.Plan, error) {
	all, err := s.find(ctx, planning.Steps)
	if err != nil {
		return source.Plan{}, err
	}
	if !s.Batch && slices.ContainsFunc(all, s.isControl) {
		return s.planControlled(ctx, planning, all)
	}
	return s.planData(ctx, planning, all)
}

func (s Source) planData(ctx context.Context, planning source.Planning, all []source.File) (source.Plan, error) {
	fresh, notes, err := s.unloaded(ctx, planning, all)
	var plan source.Plan
	switch {
	case err != nil:
	case len(fresh) == 0 && len(all) > 0:
		plan.Idle = true
	case s.Batch || slices.ContainsFunc(fresh, func(file source.File) bool { return len(file.Messages) > 0 }):
		plan, err = s.planMany(ctx, fresh, planning)
	default:
		plan, err = s.Probe(ctx, fresh, planning)
	}
	plan.Notes = append(plan.Notes, notes...)
	return plan, err
}

// Open reads a slice.
func (s Source) Open(ctx context.Context, request source.Request) (input.Reader, error) {
	return s.forFile(request.Input.File).Open(ctx, request)
}

func (s Source) find(ctx context.Context, steps *step.Runner) ([]source.File, error) {
	if len(s.Given) > 0 || (s.Marked == nil && s.Folder == "") {
		return s.Given, nil
	}
	listing, err := step.Do(ctx, steps, ListStep, func() (Listing, error) {
		found, err := s.list(ctx)
		return Listing{Files: found, Count: len(found)}, err
	})
	return listing.Files, err
}

func (s Source) list(ctx context.Context) ([]source.File, error) {
	if s.Marked == nil {
		return InFolder(ctx, s.Store, s.Folder)
	}
	glob, badGlob := pattern.Compile(s.Marked.Trigger.Files, s.Marked.Captures)
	marker, badMarker := pattern.Compile(s.Marked.Trigger.Marker, nil)
	if err := cmp.Or(badGlob, badMarker); err != nil {
		return nil, failure.New("trigger: %w", err)
	}
	isMarker := func(file source.File) bool {
		_, matches := marker.Match(file.URI)
		return matches
	}
	found, err := Matching(ctx, s.Store, glob)
	found = slices.DeleteFunc(found, isMarker)
	if err != nil || s.Options.Control == nil {
		return found, err
	}
	return s.withMarkers(ctx, found)
}

// unloaded only spares the shards some work. The answer that counts is that of Loaded once the run has its turn.
func (s Source) unloaded(
	ctx context.Context, planning source.Planning, all []source.File,
) (fresh []source.File, notes []string, err error) {
	if len(all) == 1 && all[0].Size < blob.Small {
		return all, nil, nil // Reading it costs less than asking twice.
	}
	priors, err := s.Loaded(ctx, planning.Table, all)
	if err != nil {
		return nil, nil, err
	}
	for i, file := range all {
		// A batch of format 1 may hold two uploads of one file.
		hasTwin := i+1 < len(all) && all[i+1].URI == file.URI && sameContent(all[i+1].Object, file.Object)
		switch prior := priors[i]; {
		case prior.Differs && !s.Batch:
			return nil, nil, prior.Refusal(file)
		case prior.Run != "" && !prior.Differs:
			notes = append(notes, prior.Note(file))
		case !hasTwin || isBody(file):
			fresh = append(fresh, file)
		}
	}
	return fresh, notes[:min(len(notes), ledger.Many)], nil
}

// Loaded asks the Memory, if there is one.
func (s Source) Loaded(ctx context.Context, into source.TableLook, files []source.File) ([]source.Prior, error) {
	if s.Memory == nil {
		return s.Defaults.Loaded(ctx, into, files)
	}
	return s.Memory.recall(ctx, into, files)
}

// Checkpoint tells the Memory, if there is one.
func (s Source) Checkpoint(ctx context.Context, taken source.Taken) error {
	if s.Memory == nil || !taken.Committed || taken.Table == nil {
		return nil
	}
	return s.Memory.remember(ctx, taken)
}

// Listing is the files that a run found.
type Listing struct {
	Files []source.File `json:"files"`
	// Count is how many there were. A brief has only the first.
	Count int `json:"count"`
}

// Brief keeps the first files, for the console.
func (l Listing) Brief() any {
	if len(l.Files) <= ledger.Many {
		return nil
	}
	return Listing{Files: l.Files[:ledger.Many], Count: l.Count}
}

// UnmarshalJSON also takes format 1, which is the files alone.
func (l *Listing) UnmarshalJSON(encoded []byte) error {
	type plain Listing
	if encoded[0] == '{' {
		return json.Unmarshal(encoded, (*plain)(l))
	}
	err := json.Unmarshal(encoded, &l.Files)
	l.Count = len(l.Files)
	return err
}
