package rest

import (
	"net/http"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// commitTable commits a change, and returns the table as the change left it.
func commitTable(s *engine.Session, name catalog.Name, change catalog.Change) (resource *bq.Table) {
	s.Commit(change, func(d *catalog.Draft) error {
		table, err := d.Table(name)
		if err != nil {
			return failure.Invalid.New("The expiration time of table %s must be in the future", name)
		}
		resource = table.Resource(d.Now)
		return nil
	})
	return resource
}

func (a *api) insertTable(r *request) (resource any) {
	meta, name := decode[bq.Table](parse(r.body())), r.name()
	if meta.TableReference != nil {
		name.Table = meta.TableReference.TableId
	}
	a.do(r, func(s *engine.Session) {
		table := s.NewTable(name, meta)
		resource = commitTable(s, name, func(d *catalog.Draft) error { return d.CreateTable(table) })
	})
	return resource
}

func (a *api) getTable(r *request) any {
	state := a.engine.Store.Current()
	name, partition := r.name().Undecorated()
	table := must(state.Table(name))
	resource := table.Resource(state.Now)
	if part := table.Live(state.Now)[partition]; partition != "" {
		resource.NumRows, resource.NumBytes = uint64(part.Rows), part.Size()
	}
	if streamed := table.LastStreamed(); state.Now.Sub(streamed) < catalog.StreamingBuffer {
		resource.StreamingBuffer = &bq.Streamingbuffer{OldestEntryTime: uint64(streamed.UnixMilli())}
	}
	return resource
}

func (a *api) listTables(r *request) any {
	state := a.engine.Store.Current()
	must(state.Dataset(r.name()))
	all := state.Tables(r.name())
	tables, next := page(r, all, func(t *catalog.Table) string { return t.Name.Table })
	list := &bq.TableList{Kind: "bigquery#tableList", NextPageToken: next, TotalItems: int64(len(all))}
	for _, table := range tables {
		t := table.Resource(state.Now)
		list.Tables = append(list.Tables, &bq.TableListTables{
			Kind:              t.Kind,
			Id:                t.Id,
			TableReference:    t.TableReference,
			Type:              t.Type,
			FriendlyName:      t.FriendlyName,
			Labels:            t.Labels,
			CreationTime:      t.CreationTime,
			ExpirationTime:    t.ExpirationTime,
			TimePartitioning:  t.TimePartitioning,
			RangePartitioning: t.RangePartitioning,
			Clustering:        t.Clustering,
		})
	}
	return list
}

func (a *api) patchTable(r *request) (resource any) {
	body := r.body()
	a.do(r, func(s *engine.Session) {
		s.Retry(func(bool) {
			base := must(s.State.Table(r.name()))
			r.checkEtag(base.Resource(s.State.Now).Etag)
			meta := patched(base.Meta, parse(body))
			meta.CreationTime, meta.Location = base.Meta.CreationTime, base.Meta.Location
			changesType := catalog.TypeOfTable(meta) != base.Meta.Type
			if changesType || catalog.Partitioning(meta) != catalog.Partitioning(base.Meta) {
				refuse("Cannot change the partitioning or the type of table %s", base.Name)
			}
			if updated := (&catalog.Table{Meta: meta}).Columns(); !base.IsView() && len(base.Columns()) > 0 {
				failure.Check(catalog.CheckEvolution(base.Name, base.Columns(), updated, true, true))
				checkNotNarrowed(base.Columns(), updated)
			}
			s.CountUpdate(base)
			resource = commitTable(s, base.Name, engine.Replace(base, s.Reshape(base, meta)))
		})
	})
	return resource
}

// checkNotNarrowed keeps a patch from rounding the values that a table has.
func checkNotNarrowed(old, updated schema.Schema) {
	for _, was := range old {
		now, _ := updated.Find(was.Name)
		if now.Precision != was.Precision || now.Scale != was.Scale || now.MaxLength != was.MaxLength {
			refuse("Field %s has changed type from %s to %s; use ALTER COLUMN SET DATA TYPE",
				was.Name, was.TypeName(), now.TypeName())
		}
		checkNotNarrowed(was.Fields, now.Fields)
	}
}

func (a *api) deleteTable(r *request) any {
	name, partition := r.name().Undecorated()
	a.do(r, func(s *engine.Session) {
		s.Retry(func(bool) {
			if table := must(s.State.Table(name)); partition != "" {
				s.Commit(s.DropPartition(table, partition))
			} else {
				s.Commit(func(d *catalog.Draft) error { d.DropTable(name); return nil })
			}
		})
	})
	r.status = http.StatusNoContent
	return nil
}

// listRowAccessPolicies lists none, since the stand-in refuses to create any.
func (a *api) listRowAccessPolicies(r *request) any {
	must(a.engine.Store.Current().Table(r.name()))
	return &bq.ListRowAccessPoliciesResponse{}
}
