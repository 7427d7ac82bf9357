package rest

import (
	"net/http"
	"slices"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	bq "google.golang.org/api/bigquery/v2"
)

func (a *api) insertDataset(r *request) any {
	dataset, name := decode[bq.Dataset](parse(r.body())), r.name()
	if dataset.DatasetReference != nil {
		name.Dataset = dataset.DatasetReference.DatasetId
	}
	failure.Check(a.engine.Store.Commit(func(d *catalog.Draft) error {
		if _, err := d.Dataset(name); err == nil {
			return failure.Duplicate.New("Already Exists: Dataset %s", name)
		}
		return d.PutDataset(name, dataset)
	}))
	return dataset
}

func (a *api) getDataset(r *request) any { return must(a.engine.Store.Current().Dataset(r.name())) }

func (a *api) listDatasets(r *request) any {
	if r.param("filter") != "" {
		failure.Check(failure.Unsupported("filtering a list of datasets"))
	}
	state := a.engine.Store.Current()
	all := slices.DeleteFunc(state.Datasets(r.name().Project), func(name catalog.Name) bool {
		return name.Hidden() && !r.flag("all")
	})
	names, next := page(r, all, func(name catalog.Name) string { return name.Dataset })
	list := &bq.DatasetList{Kind: "bigquery#datasetList", NextPageToken: next}
	for _, name := range names {
		d := must(state.Dataset(name))
		list.Datasets = append(list.Datasets, &bq.DatasetListDatasets{
			Kind:             d.Kind,
			Id:               d.Id,
			DatasetReference: d.DatasetReference,
			FriendlyName:     d.FriendlyName,
			Labels:           d.Labels,
			Location:         d.Location,
		})
	}
	return list
}

func (a *api) patchDataset(r *request) any {
	patch := parse(r.body())
	var dataset *bq.Dataset
	failure.Check(a.engine.Store.Commit(func(d *catalog.Draft) error {
		old := must(d.Dataset(r.name()))
		r.checkEtag(old.Etag)
		dataset = patched(old, patch)
		return d.PutDataset(r.name(), dataset)
	}))
	return dataset
}

func (a *api) deleteDataset(r *request) any {
	failure.Check(a.engine.Store.Commit(func(d *catalog.Draft) error {
		return d.DropDataset(r.name(), r.flag("deleteContents"))
	}))
	r.status = http.StatusNoContent
	return nil
}
