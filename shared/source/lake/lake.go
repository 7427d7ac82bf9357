// Package lake is the source of an export: a folder of files, compared with what earlier runs took of it.
package lake

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Source reads what has changed in a folder.
type Source struct {
	source.Defaults
	files.Reader
	Folder string
	// States holds what the last run took.
	States ledger.Series
	// Incremental says that the last run counts. Otherwise every file is read.
	Incremental bool
	// Appends says that the table only gains rows.
	Appends bool
	// Drops says that a partition goes once all its files have.
	Drops bool
	// PartitionColumn is the input's name for the column that partitions the table, if one does, and
	// PartitionBy is the span of a partition.
	PartitionColumn, PartitionBy string
}

// state is the files of a folder whose rows are in a table.
type state struct {
	// Created is the table's. The state is void for a later table of the same name.
	Created time.Time `json:"created"`
	// Files are by name within the folder.
	Files map[string]noted `json:"files"`
}

// noted is one file of a state.
type noted struct {
	Generation int64  `json:"generation"`
	Size       int64  `json:"size"`
	CRC        uint32 `json:"crc32c"`
	// Partition is the table's partition that its folder feeds, if the folder says.
	Partition table.Partition `json:"partition,omitempty"`
	// Gone marks an appended file that has since left the folder.
	Gone bool `json:"gone,omitempty"`
}

// Traits make the run wait for those before it.
func (Source) Traits() source.Traits { return source.Traits{FollowsSink: true} }

// Plan chooses the files that bring the table up to date.
func (s Source) Plan(ctx context.Context, planning source.Planning) (source.Plan, error) {
	folder, err := s.survey(ctx)
	if err != nil {
		return source.Plan{}, err
	}
	folder.before, err = s.taken(ctx, planning)
	if err != nil {
		return source.Plan{}, err
	}
	changed, scope, err := s.choose(folder)
	if err != nil || len(changed)+len(scope.Partitions) == 0 {
		return source.Plan{Idle: true}, err
	}
	plan, err := s.Probe(ctx, changed, planning)
	if err != nil {
		return plan, err
	}
	// All the folders decide a key's type, so that it is the same whichever have changed.
	if len(changed) > 0 {
		plan.Keys = files.KeyEvidence(folder.files)
	}
	plan.Incremental = len(changed) < len(folder.files)
	plan.Scope = scope
	plan.Scope.Partitions = slices.Sorted(slices.Values(append(scope.Partitions, folder.partitionsOf(changed)...)))
	for _, partition := range plan.Scope.Partitions {
		plan.Partitions = append(plan.Partitions, folder.partitioning.ID(partition))
	}
	plan.Memory, err = json.Marshal(state{Files: folder.now})
	return plan, err
}

func (s Source) survey(ctx context.Context) (comparison, error) {
	all, err := files.InFolder(ctx, s.Store, s.Folder)
	if err == nil {
		err = files.ReadKeys(s.Folder, all)
	}
	if err != nil {
		return comparison{}, err
	}
	return compare(s.Folder, all, s.PartitionColumn, cmp.Or(s.PartitionBy, table.Day))
}

// taken gives the files that the table is known to hold, or nil if it must be loaded afresh.
func (s Source) taken(ctx context.Context, planning source.Planning) (map[string]noted, error) {
	into, err := planning.Table()
	if err != nil || into == nil || !s.Incremental {
		return nil, err
	}
	var earlier state
	_, err = s.States.Latest(ctx, &earlier)
	if !earlier.Created.Equal(into.Created) {
		return nil, err
	}
	return earlier.Files, err
}

func (s Source) choose(folder comparison) (changed []source.File, scope source.Scope, err error) {
	switch {
	case len(folder.files) == 0:
	case s.Appends:
		changed, err = folder.added()
	case folder.partitioning != nil:
		changed = folder.inChangedPartitions()
		scope.Partial = len(changed) < len(folder.files)
		if s.Drops {
			scope.Partitions = folder.vanished()
		}
	case !maps.Equal(folder.before, folder.now):
		// Only the rows can say which partitions a file feeds, so all are read and compared.
		changed = folder.files
		if folder.before != nil && s.PartitionColumn != "" {
			scope.Strategy = config.MergePartitions
		}
	}
	return changed, scope, err
}

// Checkpoint stores the folder as the plan found it. Files with no rows count as appended all the same.
func (s Source) Checkpoint(ctx context.Context, taken source.Taken) error {
	if taken.Table == nil || (!taken.Committed && !s.Appends) {
		return nil
	}
	return taken.Remember(ctx, func() error {
		var next state
		if err := json.Unmarshal(taken.Memory, &next); err != nil {
			return err
		}
		next.Created = taken.Table.Created
		return s.States.Supersede(ctx, taken.Ticket, next)
	})
}
