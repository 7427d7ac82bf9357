package bq

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	generated "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/iterator"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const defaultLocation = "US"

func (c *Client) table(name table.Name) *bigquery.Table {
	return c.rest.DatasetInProject(name.Project, name.Dataset).Table(name.Table)
}

// Find describes a table, or gives nil if there is none.
func (c *Client) Find(ctx context.Context, name table.Name) (*table.Info, error) {
	meta, err := c.table(name).Metadata(ctx)
	if gcp.HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, gcp.Wrap(err, "reading the schema of %s", name)
	}
	columns := fromREST(meta.Schema)
	info := &table.Info{
		Name: name, Location: meta.Location, Schema: columns, Partitioning: partitioningOf(meta, columns),
		Derived: meta.Type != bigquery.RegularTable && meta.Type != bigquery.Snapshot,
		Created: meta.CreationTime.UTC(), Modified: meta.LastModifiedTime.UTC(), Expires: meta.ExpirationTime,
		Rows: int64(meta.NumRows), Bytes: meta.NumBytes, Streaming: meta.StreamingBuffer != nil,
		Guarded: meta.TableConstraints != nil || meta.EncryptionConfig != nil || guarded(meta.Schema),
	}
	if meta.Clustering != nil {
		info.Cluster = meta.Clustering.Fields
	}
	info.Keyed = meta.TableConstraints != nil && meta.TableConstraints.PrimaryKey != nil
	if meta.EncryptionConfig != nil {
		info.EncryptionKey = meta.EncryptionConfig.KMSKeyName
	}
	info.Collations = map[string]string{}
	for _, column := range meta.Schema {
		if column.Collation != "" {
			info.Collations[column.Name] = column.Collation
		}
	}
	return info, nil
}

// Settings reads those of a table that exists.
func (c *Client) Settings(ctx context.Context, name table.Name) (table.Settings, error) {
	meta, err := c.table(name).Metadata(ctx)
	if err != nil {
		return table.Settings{}, gcp.Wrap(err, "reading the settings of %s", name)
	}
	settings := table.Settings{
		Description:     meta.Description,
		FriendlyName:    meta.Name,
		Labels:          meta.Labels,
		Collation:       meta.DefaultCollation,
		Expires:         meta.ExpirationTime,
		PartitionFilter: meta.RequirePartitionFilter,
	}
	if meta.TimePartitioning != nil {
		settings.PartitionLife = meta.TimePartitioning.Expiration
	}
	return settings, nil
}

func guarded(fields bigquery.Schema) bool {
	return slices.ContainsFunc(fields, func(f *bigquery.FieldSchema) bool {
		return f.Required || f.MaxLength > 0 || f.Precision > 0 || f.Collation != "" ||
			(f.PolicyTags != nil && len(f.PolicyTags.Names) > 0) ||
			guarded(f.Schema)
	})
}

// HasRowPolicies reports whether row access policies hide some of a table's rows.
func (c *Client) HasRowPolicies(ctx context.Context, name table.Name) (bool, error) {
	policies := c.generated.RowAccessPolicies.List(name.Project, name.Dataset, name.Table)
	listed, err := policies.PageSize(1).Context(ctx).Do()
	if err != nil {
		return false, gcp.Wrap(err, "listing the row access policies of %s", name)
	}
	return len(listed.RowAccessPolicies) > 0, nil
}

// Describe describes a table that must exist.
func (c *Client) Describe(ctx context.Context, name table.Name) (table.Info, error) {
	info, err := c.Find(ctx, name)
	if err != nil {
		return table.Info{}, err
	}
	if info == nil {
		return table.Info{}, failure.New("table %s was not found", name)
	}
	return *info, nil
}

// Datasets lists those of the client's project that are not hidden, in order.
func (c *Client) Datasets(ctx context.Context) (names []string, err error) {
	err = c.generated.Datasets.List(c.Project).Pages(ctx, func(page *generated.DatasetList) error {
		for _, dataset := range page.Datasets {
			names = append(names, dataset.DatasetReference.DatasetId)
		}
		return nil
	})
	slices.Sort(names)
	return names, gcp.Wrap(err, "listing the datasets of %s", c.Project)
}

// Tables lists the tables of the dataset of a name, in order.
func (c *Client) Tables(ctx context.Context, beside table.Name) ([]table.Name, error) {
	var names []table.Name
	for tables := c.rest.DatasetInProject(beside.Project, beside.Dataset).Tables(ctx); ; {
		next, err := tables.Next()
		if errors.Is(err, iterator.Done) {
			slices.SortFunc(names, func(a, b table.Name) int { return cmp.Compare(a.Table, b.Table) })
			return names, nil
		}
		if err != nil {
			return nil, gcp.Wrap(err, "listing the tables of %s", beside.Dataset)
		}
		beside.Table = next.TableID
		names = append(names, beside)
	}
}

// Ensure creates a table, or adds the columns, descriptions, defaults and clustering that it lacks. It changes no type.
func (c *Client) Ensure(ctx context.Context, want table.Info) error {
	handle := c.table(want.Name)
	meta, err := handle.Metadata(ctx)
	if gcp.HasStatus(err, http.StatusNotFound) {
		return c.Create(ctx, want)
	}
	if err != nil {
		return gcp.Wrap(err, "reading the schema of %s", want.Name)
	}
	var update bigquery.TableMetadataToUpdate
	if columns, added := withAdded(meta.Schema, want.Schema); added {
		update.Schema = columns
	}
	if _, _, cluster := layoutOf(want); cluster != nil &&
		(meta.Clustering == nil || !slices.Equal(meta.Clustering.Fields, cluster.Fields)) {
		update.Clustering = cluster
	}
	if update.Schema != nil || update.Clustering != nil {
		_, err = handle.Update(ctx, update, meta.ETag)
	}
	return gcp.Wrap(err, "altering %s", want.Name)
}

// Create creates a table unless there is one.
func (c *Client) Create(ctx context.Context, want table.Info) error {
	meta := &bigquery.TableMetadata{Schema: toREST(want.Schema), ExpirationTime: want.Expires}
	meta.TimePartitioning, meta.RangePartitioning, meta.Clustering = layoutOf(want)
	err := c.table(want.Name).Create(ctx, meta)
	if gcp.HasStatus(err, http.StatusConflict) {
		return nil
	}
	return gcp.Wrap(err, "creating %s", want.Name)
}

// KeepForever removes the expiry that a table may have had from its dataset.
func (c *Client) KeepForever(ctx context.Context, name table.Name) error {
	info, err := c.Describe(ctx, name)
	if err != nil || info.Expires.IsZero() {
		return err
	}
	_, err = c.table(name).Update(ctx, bigquery.TableMetadataToUpdate{ExpirationTime: bigquery.NeverExpire}, "")
	return gcp.Wrap(err, "keeping %s", name)
}

// Drop deletes a table if there is one.
func (c *Client) Drop(ctx context.Context, name table.Name) error {
	err := c.table(name).Delete(ctx)
	if gcp.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return gcp.Wrap(err, "dropping %s", name)
}

// EnsureDataset creates the dataset of a name if it is missing, in the location or else the
// connection's, and gives where it is.
func (c *Client) EnsureDataset(ctx context.Context, of table.Name, location string) (string, error) {
	dataset := c.rest.DatasetInProject(of.Project, of.Dataset)
	meta, err := dataset.Metadata(ctx)
	if gcp.HasStatus(err, http.StatusNotFound) {
		meta = &bigquery.DatasetMetadata{Location: cmp.Or(location, c.home)}
		if err = dataset.Create(ctx, meta); gcp.HasStatus(err, http.StatusConflict) {
			meta, err = dataset.Metadata(ctx)
		}
	}
	if err != nil {
		return "", gcp.Wrap(err, "preparing the dataset %s", of.Dataset)
	}
	return meta.Location, nil
}

// DropDataset deletes the dataset of a name, with all that is in it, if there is one.
func (c *Client) DropDataset(ctx context.Context, of table.Name) error {
	err := c.rest.DatasetInProject(of.Project, of.Dataset).DeleteWithContents(ctx)
	if gcp.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return gcp.Wrap(err, "dropping the dataset %s", of.Dataset)
}

var notInDatasetID = regexp.MustCompile(`\W`)

// StagingName names a table in the staging dataset. A job cannot span locations, so data that lives
// elsewhere than that dataset gets a twin of it, named for the location.
func (c *Client) StagingName(ctx context.Context, dataset, location, name string) (table.Name, error) {
	staged, err := c.Name(dataset + "." + name)
	if err != nil {
		return staged, err
	}
	found, err := c.EnsureDataset(ctx, staged, location)
	if err == nil && location != "" && !strings.EqualFold(found, location) {
		staged.Dataset += "_" + notInDatasetID.ReplaceAllString(strings.ToLower(location), "_")
		_, err = c.EnsureDataset(ctx, staged, location)
	}
	return staged, err
}
