package catalog

import (
	"regexp"
	"strings"
	"sync"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	bq "google.golang.org/api/bigquery/v2"
)

// Name names a table, view or routine; with no Table, a dataset.
type Name struct{ Project, Dataset, Table string }

// NameOf converts a REST reference.
func NameOf(ref *bq.TableReference) Name { return Name{ref.ProjectId, ref.DatasetId, ref.TableId} }

// Reference is the name as the REST API gives it.
func (n Name) Reference() *bq.TableReference {
	return &bq.TableReference{ProjectId: n.Project, DatasetId: n.Dataset, TableId: n.Table}
}

// Parent names the dataset.
func (n Name) Parent() Name { return Name{Project: n.Project, Dataset: n.Dataset} }

// Hidden tells whether the dataset is one of those that hold query results and temporary tables.
func (n Name) Hidden() bool { return strings.HasPrefix(n.Dataset, "_") }

// Undecorated splits off the partition ID of a name such as t$20240131.
func (n Name) Undecorated() (_ Name, partition string) {
	n.Table, partition, _ = strings.Cut(n.Table, "$")
	return n, partition
}

func (n Name) String() string {
	return strings.TrimSuffix(n.Project+":"+n.Dataset+"."+n.Table, ".")
}

var (
	projectSyntax = regexp.MustCompile(`^([\w.-]+:)?[\w-]*$`)
	datasetSyntax = regexp.MustCompile(`^\w+$`)
	tableSyntax   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\pL\pM\pN\p{Pc}\p{Pd}\p{Zs}]+$`)
	})
)

const maxNameBytes = 1024

func (n Name) checkDataset() error {
	if !datasetSyntax.MatchString(n.Dataset) || len(n.Dataset) > maxNameBytes {
		return failure.Invalid.New(
			"Invalid dataset ID %q. Dataset IDs must be alphanumeric (plus underscores) and must be at most 1024 "+
				"characters long.",
			n.Dataset,
		)
	}
	return nil
}

func (n Name) checkTable() error {
	if !tableSyntax().MatchString(n.Table) || len(n.Table) > maxNameBytes {
		return failure.Invalid.New("Invalid table ID %q.", n.Table)
	}
	return nil
}
