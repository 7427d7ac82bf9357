// Package mirror is the source for strategy mirror: the files of a folder that a table does not hold yet. It asks
// the table itself, so that there is no saved state to drift from it.
package mirror

import (
	"context"
	"maps"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Source reads the files that a table lacks, and names those whose rows must leave it.
type Source struct {
	source.Defaults
	files.Reader
	Folder string
	// Client reaches the table.
	Client *bq.Client
	// Force reads every file again.
	Force bool
	// AllowEmpty lets an empty folder empty the table.
	AllowEmpty bool
	// Columns are the pipeline's settings, which may rename, drop or make the column of a folder's key.
	Columns config.Columns
}

// Traits make the run wait for those before it.
func (Source) Traits() source.Traits { return source.Traits{FollowsSink: true} }

// Plan compares the folder with the table.
func (s Source) Plan(ctx context.Context, planning source.Planning) (source.Plan, error) {
	mirror, err := step.Do[*table.Info](ctx, planning.Steps, "mirror", planning.Table)
	if err != nil {
		return source.Plan{}, err
	}
	held, err := s.held(ctx, planning, mirror)
	if err != nil {
		return source.Plan{}, err
	}
	all, err := files.InFolder(ctx, s.Store, s.Folder)
	if err == nil {
		err = s.readKeys(all, mirror)
	}
	if err != nil {
		return source.Plan{}, err
	}
	fresh, gone := s.compare(all, held)
	isGuarded := len(all) == 0 && !s.AllowEmpty
	if isGuarded || len(fresh)+len(gone) == 0 {
		return source.Plan{Idle: true}, nil
	}
	plan, err := s.Probe(ctx, fresh, planning)
	if len(fresh) > 0 {
		plan.Keys = files.KeyEvidence(all)
	}
	plan.Incremental = len(fresh) < len(all)
	plan.Scope = source.Scope{Gone: gone, Partial: plan.Incremental}
	return plan, err
}

// readKeys makes columns of key=value folders: all of them for a new table, and otherwise those that it has.
func (s Source) readKeys(all []source.File, mirror *table.Info) error {
	err := files.ReadKeys(s.Folder, all)
	isUnwanted := func(key source.FolderKey) bool { return !s.wants(key.Name, mirror) }
	for i := range all {
		all[i].Keys = slices.DeleteFunc(all[i].Keys, isUnwanted)
	}
	return err
}

func (s Source) wants(key string, mirror *table.Info) bool {
	renames := func(pair config.Pair) bool { return schema.SameName(pair.Key, key) }
	if i := slices.IndexFunc(s.Columns.Rename, renames); i >= 0 {
		key = s.Columns.Rename[i].Value
	}
	makes := func(addition config.Addition) bool { return schema.SameName(addition.Name, key) }
	hasUse := mirror == nil || mirror.Schema.Named(key) >= 0 || schema.Among(s.Columns.Drop, key)
	return hasUse && !slices.ContainsFunc(s.Columns.Add, makes)
}

// held gives the IDs of the files whose rows the table has. Rows from no file stand under the empty ID.
func (s Source) held(ctx context.Context, planning source.Planning, mirror *table.Info) ([]string, error) {
	if mirror == nil || mirror.Schema.Index(sqlgen.SourceColumn) < 0 {
		return nil, nil
	}
	job := bq.QueryJob(sqlgen.Statement{SQL: sqlgen.Sources(*mirror)}, mirror.Location)
	found, err := jobs.Runner{Steps: planning.Steps, Client: s.Client}.Fetch(ctx, "mirrored files", job)
	ids := make([]string, len(found))
	for i, row := range found {
		ids[i] = row[0]
	}
	return ids, err
}

func (s Source) compare(all []source.File, held []string) (fresh []source.File, gone []string) {
	unmatched := map[string]bool{}
	for _, id := range held {
		unmatched[id] = true
	}
	for _, file := range all {
		if unmatched[file.ID()] && !s.Force {
			delete(unmatched, file.ID())
		} else {
			fresh = append(fresh, file)
		}
	}
	return fresh, slices.Sorted(maps.Keys(unmatched))
}
