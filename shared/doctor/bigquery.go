package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// connection is one of the config's, once it has proved to work.
type connection struct {
	*examination
	config.Connection
	client *bq.Client
}

func (e *examination) checkBigQuery(ctx context.Context) {
	connections := map[string]*connection{}
	connect := func(names ...string) *connection {
		name := cmp.Or(cmp.Or(names...), config.DefaultConnection)
		if _, tried := connections[name]; !tried {
			connections[name] = e.connect(ctx, name)
		}
		return connections[name]
	}
	if len(e.Config.Pipelines) == 0 {
		connect()
	}
	for _, name := range e.Config.Names() {
		p := e.Config.Pipelines[name]
		for _, query := range []config.Query{p.From.Query, p.Lookup.Query} {
			if query.SQL == "" && query.Table == "" && query.Tables == nil {
				continue
			}
			if c := connect(query.Connection, p.Connection); c != nil {
				c.checkSource(ctx, name, query)
			}
		}
		if p.To.Table == "" {
			continue
		}
		if c := connect(p.To.Connection, p.Connection); c != nil && isFixed(p.To.Table) {
			e.check(ctx, name+" writes "+p.To.Table, "bigquery", func(ctx context.Context) (string, error) {
				return c.checkTarget(ctx, p.To)
			})
		}
	}
	for _, c := range connections {
		if c != nil {
			c.client.Close()
		}
	}
}

func isFixed(name string) bool { return name != "" && len(pattern.Placeholders(name)) == 0 }

func (e *examination) connect(ctx context.Context, name string) *connection {
	c := &connection{examination: e, Connection: e.Config.Connections[name]}
	c.Project = cmp.Or(c.Project, e.Project)
	c.BillingProject = cmp.Or(c.BillingProject, c.Project)
	works := e.check(
		ctx,
		fmt.Sprintf("connection %s runs jobs in %s", name, c.BillingProject),
		"bigquery",
		func(ctx context.Context) (fix string, err error) {
			if c.client, err = bq.Dial(context.WithoutCancel(ctx), e.Endpoints, c.Connection, ""); err != nil {
				return "", err
			}
			return e.grantOnProject(c.BillingProject, "bigquery.user"), c.dryRun(ctx, "SELECT 1", "")
		},
	)
	if !works {
		return nil
	}
	return c
}

func (c *connection) dryRun(ctx context.Context, sql, location string) error {
	_, err := c.client.DryRun(ctx, bq.Query{Statement: sqlgen.Statement{SQL: sql}}, location)
	return err
}

func (c *connection) grantOnDataset(name table.Name, role string) string {
	return fmt.Sprintf(
		"bq query --nouse_legacy_sql 'GRANT `roles/bigquery.%s` ON SCHEMA `%s.%s` TO \"'%s'\"'",
		role,
		name.Project,
		name.Dataset,
		c.Member,
	)
}

func (c *connection) checkSource(ctx context.Context, pipeline string, query config.Query) {
	if query.SQL != "" && !query.LegacySQL && query.Nodes == 0 && len(sqltext.Parameters(query.SQL)) == 0 {
		c.check(
			ctx,
			pipeline+"'s query is valid",
			"bigquery",
			func(ctx context.Context) (string, error) { return "", c.dryRun(ctx, query.SQL, "") },
		)
	}
	if !isFixed(query.Table) {
		return
	}
	var info table.Info
	found := c.check(ctx, pipeline+" reads "+query.Table, "bigquery", func(ctx context.Context) (string, error) {
		name, err := c.client.Name(query.Table)
		if err != nil {
			return "", err
		}
		described, err := c.client.Find(ctx, name)
		if err != nil {
			return c.grantOnDataset(name, "dataViewer"), err
		} else if described == nil {
			return "", fmt.Errorf("the table %s does not exist", name)
		}
		info = *described
		return c.checkLocation(info)
	})
	if found && !info.Derived && len(info.Schema) > 0 {
		c.check(
			ctx,
			pipeline+" can use the Storage Read API",
			"bigquerystorage",
			func(ctx context.Context) (string, error) {
				everywhere := sqlgen.AnyPartition("", info.Partitioning)
				_, err := c.client.Snapshot(ctx, info, info.Schema.Names()[:1], everywhere, 1)
				return c.grantOnProject(c.BillingProject, "bigquery.readSessionUser"), err
			},
		)
	}
}

func (c *connection) checkTarget(ctx context.Context, to config.To) (string, error) {
	name, err := c.client.Name(to.Table)
	if err != nil {
		return "", err
	}
	grant := c.grantOnDataset(name, "dataEditor")
	info, err := c.client.Find(ctx, name)
	if info == nil {
		return grant, err // The first run creates it.
	}
	if info.Derived {
		return "", fmt.Errorf("%s is a view or an external table, which cannot be written", name)
	}
	// Rights are checked before the statement is, so other complaints about it do not matter.
	if err := c.dryRun(ctx, "DELETE FROM `"+name.String()+"` WHERE FALSE", info.Location); err != nil &&
		strings.Contains(err.Error(), "Access Denied") {
		return grant, err
	}
	if to.OnMismatch == config.MismatchAlter {
		if _, err := c.client.HasRowPolicies(ctx, name); err != nil {
			return "grant a role with bigquery.rowAccessPolicies.list on the dataset " + name.Dataset, err
		}
	}
	if fix, err := c.checkLocation(*info); err != nil {
		return fix, err
	}
	if !near(c.stagingLocation, info.Location) {
		return fmt.Sprintf(
				"gcloud storage buckets create gs://NEW_BUCKET --project %s --location %s, "+
					"and name it in staging.bucket",
				c.Subject.Project,
				info.Location,
			),
			fmt.Errorf(
				"the table is in %s and the staging bucket in %s, so each load is billed for the transfer or refused",
				info.Location,
				c.stagingLocation,
			)
	}
	return "", nil
}

func (c *connection) checkLocation(info table.Info) (string, error) {
	if c.Location == "" || strings.EqualFold(c.Location, info.Location) {
		return "", nil
	}
	return "give the pipeline a connection with location: " + info.Location, fmt.Errorf(
		"%s is in %s, but its connection says %s",
		info.Name,
		info.Location,
		c.Location,
	)
}

// near reports whether a bucket is in a dataset's region, or in its multi-region.
func near(bucket, dataset string) bool {
	bucket, dataset = strings.ToLower(bucket), strings.ToLower(dataset)
	return bucket == "" || bucket == dataset ||
		dataset == "us" &&
			(strings.HasPrefix(bucket, "us-") || strings.HasPrefix(bucket, "nam")) ||
		dataset == "eu" && strings.HasPrefix(bucket, "eur")
}
