package cells

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
)

// absence is what it takes to give NULLs to the members of a plan. Those of one type share an array.
type absence struct {
	types []arrow.DataType
	// typeOf has the place in types of each member's, and required the members that may not be NULL.
	typeOf   []int32
	required []int
}

func newAbsence(plan *infer.Plan) *absence {
	a := &absence{}
	places := map[string]int32{}
	for i := range plan.Members {
		field := &plan.Members[i].Field
		dataType := field.ArrowType()
		name := dataType.String()
		if _, isKnown := places[name]; !isKnown {
			places[name] = int32(len(a.types))
			a.types = append(a.types, dataType)
		}
		a.typeOf = append(a.typeOf, places[name])
		if field.Required && !field.Repeated {
			a.required = append(a.required, i)
		}
	}
	return a
}

// Complete gives NULLs to the members of a plan that have no array, and finds the NULLs of those
// that are required, in the rows that are present.
func (t *Table) Complete(plan *infer.Plan, path string, arrays []arrow.Array, count int, present []byte) {
	if t.Stale || len(arrays) == 0 {
		return
	}
	a := t.absences[plan]
	if a == nil {
		a = newAbsence(plan)
		t.absences[plan] = a
	}
	for _, i := range a.required {
		field, values := &plan.Members[i].Field, arrays[i]
		if values == nil && field.Default != "" || values != nil && values.NullN() == 0 {
			continue
		}
		for row := range count {
			if (values == nil || values.IsNull(row)) && (present == nil || present[row/8]>>(row%8)&1 != 0) {
				t.Reject(row, path+field.Name, "has no value, but the column is required")
			}
		}
	}
	var nulls []arrow.Array
	for i, values := range arrays {
		if values != nil {
			continue
		}
		if nulls == nil {
			nulls = make([]arrow.Array, len(a.types))
		}
		if kind := a.typeOf[i]; nulls[kind] == nil {
			nulls[kind] = rows.NewNulls(a.types[kind], count)
		}
		arrays[i] = nulls[a.typeOf[i]]
	}
}
