// Package bq is BigQuery as Sluice uses it: tables, jobs that can be stored and sent again, and the
// Storage Read and Write APIs in Arrow.
package bq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"cloud.google.com/go/bigquery"
	storage "cloud.google.com/go/bigquery/storage/apiv1"
	generated "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/impersonate"
	"google.golang.org/api/option"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Client is one of the config's connections.
type Client struct {
	// Project holds the tables whose names give none.
	Project string
	// Identity differs between clients for which one name or query may mean different rows.
	Identity string
	dataset  string
	// location is the connection's, which holds for every job. home serves where nothing says otherwise.
	location, home string
	rest           *bigquery.Client
	// generated makes the few calls that rest does not offer.
	generated *generated.Service
	grpc      []option.ClientOption

	mu     sync.Mutex
	reads  *storage.BigQueryReadClient
	writes *storage.BigQueryWriteClient
}

// Dial makes the client of a connection whose Project is set. If that names no location, new datasets go to home.
func Dial(ctx context.Context, endpoints gcp.Endpoints, connection config.Connection, home string) (*Client, error) {
	rest, grpc := endpoints.REST(endpoints.BigQuery, "/bigquery/v2/"), endpoints.GRPC(endpoints.BigQueryGRPC)
	if endpoints.BigQuery == "" {
		credentials, err := CredentialsOf(ctx, connection.Credentials)
		if err != nil {
			return nil, failure.New("using the connection's credentials: %w", err)
		}
		rest, grpc = credentials, credentials
	}
	client, err := bigquery.NewClient(ctx, cmp.Or(connection.BillingProject, connection.Project), rest...)
	if err != nil {
		return nil, failure.New("connecting to BigQuery: %w", err)
	}
	service, err := generated.NewService(ctx, rest...)
	if err != nil {
		return nil, failure.New("connecting to BigQuery: %w", err)
	}
	return &Client{
		Project: connection.Project, dataset: connection.Dataset, location: connection.Location,
		home: cmp.Or(connection.Location, home, defaultLocation),
		Identity: fmt.Sprint(
			connection.Project,
			"/",
			connection.Dataset,
			"/",
			connection.Credentials.File,
			connection.Credentials.Impersonate,
		),
		rest:      client,
		generated: service,
		grpc:      grpc,
	}, nil
}

// CredentialsOf gives the options with which a client acts as a connection does.
func CredentialsOf(ctx context.Context, c config.Credentials) ([]option.ClientOption, error) {
	var key []option.ClientOption
	if c.File != "" {
		key = append(key, option.WithAuthCredentialsFile(option.ServiceAccount, c.File))
	} else if c.JSON != "" {
		key = append(key, option.WithAuthCredentialsJSON(option.ServiceAccount, []byte(c.JSON)))
	}
	if c.Impersonate == "" {
		return key, nil
	}
	tokens, err := impersonate.CredentialsTokenSource(ctx, impersonate.CredentialsConfig{
		TargetPrincipal: c.Impersonate, Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"},
	}, key...)
	return []option.ClientOption{option.WithTokenSource(tokens)}, err
}

// Name reads a table's name, with the connection's project and dataset as defaults.
func (c *Client) Name(text string) (table.Name, error) {
	return table.Parse(text, c.Project, c.dataset)
}

// connect dials one of the gRPC clients on first use.
func connect[T any](
	ctx context.Context,
	c *Client,
	client **T,
	dial func(context.Context, ...option.ClientOption) (*T, error),
) (*T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if *client == nil {
		dialled, err := dial(context.WithoutCancel(ctx), c.grpc...)
		if err != nil {
			return nil, fmt.Errorf("connecting to BigQuery's Storage API: %w", err)
		}
		*client = dialled
	}
	return *client, nil
}

// Close frees the connections.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.rest.Close()
	if c.reads != nil {
		err = errors.Join(err, c.reads.Close())
	}
	if c.writes != nil {
		err = errors.Join(err, c.writes.Close())
	}
	return err
}

func resourceName(name table.Name) string {
	return "projects/" + name.Project + "/datasets/" + name.Dataset + "/tables/" + name.Table
}
