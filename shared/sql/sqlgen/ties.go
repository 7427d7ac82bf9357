package sqlgen

import (
	"fmt"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// PrintColumn holds the fingerprint of a row that ties with a cursor.
const PrintColumn = "_sluice_print"

// Print selects the fingerprint of a row's values of some columns.
func Print(columns schema.Schema) string {
	values := List(columns, func(f schema.Field) string {
		if f.Repeated { // A table holds a NULL array as an empty one.
			return named("IFNULL("+Name(f.Name)+", [])", f.Name)
		}
		return Name(f.Name)
	})
	return named("FARM_FINGERPRINT(TO_JSON_STRING(STRUCT("+values+")))", PrintColumn)
}

// Prints selects fingerprints from a table of them or, if that is nil, from a list.
func (b *Builder) Prints(stored *table.Name, listed []int64) string {
	if stored != nil {
		return fmt.Sprintf("SELECT %s FROM %s", Name(PrintColumn), Table(*stored))
	}
	return fmt.Sprintf("SELECT %[1]s FROM UNNEST(%[2]s) AS %[1]s", Name(PrintColumn), bindIntegers(b, listed))
}

// Unread selects the rows of a query that some Prints do not account for. Rows that are alike are told by their number.
func Unread(query string, columns schema.Schema, prints string) string {
	const nth = "_sluice_nth"
	printed := fmt.Sprintf("SELECT *, %s FROM (%s)", Print(columns), query)
	numbered := withColumn(printed, "ROW_NUMBER() OVER (PARTITION BY "+Name(PrintColumn)+")", nth)
	counted := fmt.Sprintf("SELECT %s, COUNT(*) AS %s FROM (%s) GROUP BY 1", Name(PrintColumn), nth, prints)
	return fmt.Sprintf("SELECT R.* EXCEPT (%[1]s, %[2]s) FROM (%[3]s) AS R LEFT JOIN (%[4]s) AS P "+
		"ON R.%[1]s = P.%[1]s WHERE R.%[2]s > IFNULL(P.%[2]s, 0)", Name(PrintColumn), nth, numbered, counted)
}
