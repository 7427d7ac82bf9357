// Package duck runs SQL on DuckDB. DuckDB only computes: it keeps no data of its own, and reads
// and writes the Parquet files that hold the tables.
package duck

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/duckdb/duckdb-go/v2"
)

// DB is a DuckDB that starts when it is first used.
type DB struct {
	spillDir string

	mu        sync.Mutex
	pool      *sql.DB
	functions map[string]bool // those registered
}

// New returns a DB that spills large intermediate results to spillDir.
func New(spillDir string) *DB { return &DB{spillDir: spillDir, functions: map[string]bool{}} }

// Close stops DuckDB.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pool == nil {
		return nil
	}
	return db.pool.Close()
}

// Connect opens a connection, with temporary tables of its own.
func (db *DB) Connect(ctx context.Context) (*Conn, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pool == nil {
		settings := url.Values{
			// This one answers MIN and MAX from files' statistics, which leave out NaN.
			"disabled_optimizers":           {"statistics_propagation"},
			"autoinstall_known_extensions":  {"false"},
			"autoload_known_extensions":     {"false"},
			"enable_external_file_cache":    {"false"},
			"disable_database_invalidation": {"true"}, // or one statement's crash would fail all later ones
			"temp_directory":                {db.spillDir},
		}
		connector, err := duckdb.NewConnector("?"+settings.Encode(), func(conn driver.ExecerContext) error {
			// Shapes are to stay WKB. The setting is not yet known while DuckDB starts.
			_, err := conn.ExecContext(context.Background(), "SET enable_geoparquet_conversion = false", nil)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("start DuckDB: %w", err)
		}
		db.pool = sql.OpenDB(connector)
		db.pool.SetMaxIdleConns(0)
	}
	conn, err := db.pool.Conn(ctx)
	return &Conn{db: db, conn: conn}, err
}

// Conn is a connection. Cancelling a call's context interrupts its statement.
type Conn struct {
	db   *DB
	conn *sql.Conn
}

// Close ends the connection, and with it its temporary tables.
func (c *Conn) Close() { _ = c.conn.Close() }

// Exec runs a statement.
func (c *Conn) Exec(ctx context.Context, statement string) error {
	_, err := c.conn.ExecContext(ctx, statement)
	return explain(ctx, err)
}

// Copy writes a query's rows, in order, to a Parquet file.
func (c *Conn) Copy(ctx context.Context, query, path string) error {
	// DuckDB's dictionaries take -0.0 and 0.0 for one value.
	return c.Exec(
		ctx,
		"COPY ("+query+") TO "+Quote(path)+" (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0, USE_TMP_FILE false)",
	)
}

// Query returns the rows of a small result, whose columns have these types.
func (c *Conn) Query(ctx context.Context, query string, columns schema.Schema) ([][]any, error) {
	result, err := c.conn.QueryContext(ctx, query)
	if err != nil {
		return nil, explain(ctx, err)
	}
	defer func() { _ = result.Close() }()
	var rows [][]any
	for result.Next() {
		row, places := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			places[i] = &row[i]
		}
		if err := result.Scan(places...); err != nil {
			return nil, err
		}
		for i, f := range columns {
			row[i] = fromDriver(row[i], f)
		}
		rows = append(rows, row)
	}
	return rows, explain(ctx, result.Err())
}

var errorKind = regexp.MustCompile(`^[A-Za-z ]+ Error: `)

// explain rewords DuckDB's errors as BigQuery's.
func explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	message := err.Error()
	if _, own, ok := strings.Cut(message, ownErrorStart); ok {
		own, _, _ = strings.Cut(own, ownErrorEnd)
		return errors.New(own)
	}
	message, _, _ = strings.Cut(message, "\n")
	plain := errorKind.ReplaceAllString(message, "")
	switch {
	case strings.HasPrefix(plain, "Max expression depth"):
		return failure.Worded(
			"Resources exceeded during query execution: the query is nested too deeply for the local BigQuery",
		)
	case strings.Contains(plain, "INT128") ||
		strings.HasPrefix(plain, "Overflow") && !strings.Contains(plain, "DECIMAL"):
		return errors.New("int64 overflow: " + plain)
	case strings.HasPrefix(plain, "Overflow"):
		return errors.New("numeric overflow: " + plain)
	case strings.HasPrefix(message, "Binder") || strings.HasPrefix(message, "Not implemented") ||
		strings.HasPrefix(message, "Parser"):
		return failure.Unsupported("this form of statement: %s", plain)
	}
	return errors.New(plain)
}
