package run

import (
	"context"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

// A poll's copy of a remote file goes when the last run that has it expires. The first run needs no record of that.
// A retry or a replay stores a claim. If the last run did not succeed the copy stays, as it may be the only one.

func claimsOn(file source.File) string { return "claims/" + ledger.Key(file.URI) + "/" }

func (s *Service) copiesAmong(all []source.File) []source.File {
	isOther := func(file source.File) bool { return !strings.HasPrefix(file.URI, s.Root+files.FetchedFolder) }
	return slices.DeleteFunc(slices.Clone(all), isOther)
}

func (s start) claimCopies(ctx context.Context) error {
	if !s.request.Manual {
		return nil
	}
	return blob.Each(ctx, s.copiesAmong(s.request.Files), func(ctx context.Context, _ int, file source.File) error {
		_, err := s.Ledger.Put(ctx, claimsOn(file)+s.journal.Run, true)
		return err
	})
}

// DropCopies removes the copies of remote files that an expired run had, unless a later one has a claim on them.
func (s *Service) DropCopies(ctx context.Context, expired *ledger.Journal) error {
	r, err := hold(s, expired)
	if err != nil || len(s.copiesAmong(r.Order.Files)) == 0 {
		return err
	}
	all, err := r.OwnFiles(ctx)
	if err != nil {
		return err
	}
	report, err := r.Report()
	if err != nil {
		return err
	}
	isLater := func(claim ledger.Record) bool { return claim.Created.After(r.Started()) }
	return blob.Each(ctx, s.copiesAmong(all), func(ctx context.Context, _ int, file source.File) error {
		if r.Order.Manual {
			if err := s.Ledger.Remove(ctx, claimsOn(file)+r.ID); err != nil {
				return err
			}
		}
		if report.Status != Succeeded {
			return nil
		}
		claims, err := s.Ledger.List(ctx, claimsOn(file), "", 0)
		if err != nil || slices.ContainsFunc(claims, isLater) {
			return err
		}
		return s.Store.Delete(ctx, file.Object)
	})
}
