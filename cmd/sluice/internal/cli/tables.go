package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/table"
)

func (a *app) tablesCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:     "tables [DATASET | DATASET.TABLE]",
		Short:   "List the tables, or show one's columns",
		Example: "  sluice tables\n  sluice tables shop.orders",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := a.looseConfig()
			if err != nil {
				return err
			}
			return a.inSession(command.Context(), cfg, func(ctx context.Context, s *session.Session) error {
				connection, err := findConnection(s.Config, name)
				if err != nil {
					return err
				}
				client, err := dial(ctx, s, connection)
				if err != nil {
					return err
				}
				defer client.Close()
				if len(args) == 1 && strings.Contains(args[0], ".") {
					return a.showColumns(ctx, client, args[0])
				}
				return a.listTables(ctx, client, args, s.Config.Staging.Dataset)
			})
		},
	}
	addConnectionFlag(command, &name)
	return command
}

func addConnectionFlag(command *cobra.Command, name *string) {
	command.Flags().StringVar(name, "connection", config.DefaultConnection, "use the connection of this `NAME`")
}

func findConnection(cfg *config.Config, name string) (config.Connection, error) {
	connection, found := cfg.Connections[name]
	if !found && name != config.DefaultConnection {
		return connection, usage("--connection: the config has no connection %s", name)
	}
	return connection, nil
}

func dial(ctx context.Context, s *session.Session, connection config.Connection) (*bq.Client, error) {
	connection.Project = cmp.Or(connection.Project, s.Project)
	return bq.Dial(ctx, s.Endpoints, connection, "")
}

// tableJSON is a table as --json gives it.
type tableJSON struct {
	Table    string       `json:"table"`
	Rows     int64        `json:"rows"`
	Bytes    int64        `json:"bytes"`
	Modified time.Time    `json:"modified"`
	Columns  []columnJSON `json:"columns"`
}

type columnJSON struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func jsonOf(info table.Info) tableJSON {
	described := tableJSON{info.Name.Dataset + "." + info.Name.Table, info.Rows, info.Bytes, info.Modified, nil}
	for _, column := range info.Schema {
		described.Columns = append(described.Columns, columnJSON{column.Name, column.TypeName()})
	}
	return described
}

func (a *app) showColumns(ctx context.Context, client *bq.Client, text string) error {
	name, err := client.Name(text)
	if err != nil {
		return usageError{err}
	}
	info, err := client.Describe(ctx, name)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a.out, jsonOf(info))
	}
	columns := show.NewTable(a.out, "COLUMN", "TYPE")
	for _, column := range info.Schema {
		columns.Add(column.Name, column.TypeName())
	}
	return columns.Close()
}

// describeTables gives the tables of some datasets or, with none, of all but Sluice's own.
func describeTables(ctx context.Context, client *bq.Client, datasets []string, staging string) ([]table.Info, error) {
	if len(datasets) == 0 {
		all, err := client.Datasets(ctx)
		if err != nil {
			return nil, err
		}
		datasets = slices.DeleteFunc(all, func(dataset string) bool { return strings.HasPrefix(dataset, staging) })
	}
	var names []table.Name
	for _, dataset := range datasets {
		found, err := client.Tables(ctx, table.Name{Project: client.Project, Dataset: dataset})
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	infos := make([]table.Info, len(names))
	err := blob.Each(ctx, names, func(ctx context.Context, i int, name table.Name) error {
		info, err := client.Find(ctx, name)
		if info != nil {
			infos[i] = *info
		}
		return err
	})
	isGone := func(info table.Info) bool { return info.Name == table.Name{} }
	return slices.DeleteFunc(infos, isGone), err
}

func (a *app) listTables(ctx context.Context, client *bq.Client, datasets []string, staging string) error {
	infos, err := describeTables(ctx, client, datasets, staging)
	switch {
	case err != nil:
		return err
	case len(infos) == 0:
		a.note("There are no tables. Make one with: sluice load FILE DATASET.TABLE")
		return nil
	case a.json:
		described := make([]tableJSON, len(infos))
		for i, info := range infos {
			described[i] = jsonOf(info)
		}
		return printEach(a, described)
	}
	listing := show.NewTable(a.out, "TABLE", "ROWS", "SIZE", "COLUMNS", "CHANGED")
	for _, info := range infos {
		rows, size := humanize.Comma(info.Rows), humanize.IBytes(uint64(info.Bytes))
		if info.Derived {
			rows, size = "", ""
		}
		columns := humanize.Comma(int64(len(info.Schema)))
		listing.Add(jsonOf(info).Table, rows, size, columns, info.Modified.Local().Format(time.DateTime))
	}
	return listing.Close()
}
