package duck

import (
	"crypto/sha256"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/duckdb/duckdb-go/v2"
)

// These mark the message of a Function's error inside DuckDB's.
const (
	ownErrorStart = "<bigquery>"
	ownErrorEnd   = "</bigquery>"
)

const functionPrefix = "bigquery_"

// MayFail tells whether SQL calls a Function, which is how nearly every error is raised.
func MayFail(sql string) bool { return strings.Contains(sql, functionPrefix) }

// Function is Go code that SQL can call. Two with the same Key and types must do the same.
type Function struct {
	Key    string
	Args   []schema.Field
	Result schema.Field
	Run    func(args []any) (any, error) // also gets NULLs; runs on several threads
	// Volatile says that equal arguments may give different results.
	Volatile bool
}

// Call spells a call of f, which it registers the first time.
func (c *Conn) Call(f Function, args ...string) (string, error) {
	// The name is the same in every process, so that a query's SQL can key the result cache.
	identity := fmt.Appendf(nil, "%q %#v %#v %t", f.Key, f.Args, f.Result, f.Volatile)
	name := fmt.Sprintf("%s%.10x", functionPrefix, sha256.Sum256(identity))
	c.db.mu.Lock()
	defer c.db.mu.Unlock()
	if !c.db.functions[name] {
		if err := duckdb.RegisterScalarUDF(c.conn, name, &udf{f: f, config: duckdb.ScalarFuncConfig{
			ResultTypeInfo:      typeInfo(f.Result),
			VariadicTypeInfo:    failure.Must(duckdb.NewTypeInfo(duckdb.TYPE_ANY)),
			SpecialNullHandling: true,
			Volatile:            f.Volatile,
		}}); err != nil {
			return "", fmt.Errorf("register %s: %w", f.Key, err)
		}
		c.db.functions[name] = true
	}
	return name + "(" + Join(args, func(_ int, arg string) string { return arg }) + ")", nil
}

// Fail spells an expression of type result that fails with the message that an expression gives.
func (c *Conn) Fail(message string, result schema.Field) (string, error) {
	return c.Call(Function{Key: "fail", Args: []schema.Field{value.Of(schema.String)}, Result: result,
		Run: func(args []any) (any, error) { return nil, errors.New(fmt.Sprint(args[0])) }}, message)
}

type udf struct {
	f      Function
	config duckdb.ScalarFuncConfig
}

func (u *udf) Config() duckdb.ScalarFuncConfig { return u.config }

func (u *udf) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(row []driver.Value) (any, error) {
		result, err := u.run(row)
		if err != nil {
			return nil, fmt.Errorf("%s%w%s", ownErrorStart, err, ownErrorEnd)
		}
		return result, nil
	}}
}

func (u *udf) run(row []driver.Value) (_ any, err error) {
	defer failure.Recover(&err)
	args := make([]any, len(row))
	for i, v := range row {
		args[i] = fromDriver(v, u.f.Args[i])
	}
	return toDriver(failure.Must(u.f.Run(args)), u.f.Result), nil
}

func typeInfo(f schema.Field) duckdb.TypeInfo {
	switch {
	case f.Repeated:
		return failure.Must(duckdb.NewListInfo(typeInfo(f.Element())))
	case f.Type == schema.Numeric:
		return failure.Must(duckdb.NewDecimalInfo(38, schema.NumericScale))
	case f.Type == schema.Struct:
		entries := make([]duckdb.StructEntry, len(f.Fields))
		for i, member := range f.Fields {
			entries[i] = failure.Must(duckdb.NewStructEntry(typeInfo(member), Name(i)))
		}
		if len(entries) == 0 {
			return typeInfo(schema.Field{Type: schema.Struct, Fields: schema.Schema{value.Of(schema.Bool)}})
		}
		return failure.Must(duckdb.NewStructInfo(entries[0], entries[1:]...))
	}
	return failure.Must(duckdb.NewTypeInfo(map[string]duckdb.Type{
		"BOOL":      duckdb.TYPE_BOOLEAN,
		"BIGINT":    duckdb.TYPE_BIGINT,
		"DOUBLE":    duckdb.TYPE_DOUBLE,
		"BLOB":      duckdb.TYPE_BLOB,
		"VARCHAR":   duckdb.TYPE_VARCHAR,
		"DATE":      duckdb.TYPE_DATE,
		"TIME":      duckdb.TYPE_TIME,
		"TIMESTAMP": duckdb.TYPE_TIMESTAMP,
		"INTERVAL":  duckdb.TYPE_INTERVAL,
	}[Type(f)]))
}

func fromDriver(v any, f schema.Field) any {
	switch v := v.(type) {
	case []byte:
		if f.Type == schema.BigNumeric {
			return value.FromSortable(v)
		}
		if element, isRange := value.RangeElement(f.Type); isRange {
			return value.RangeFromSortable(element, v)
		}
		return string(v)
	case int32:
		return int64(v)
	case duckdb.Decimal:
		return value.Decimal{Units: v.Value, Scale: int(v.Scale)}.Rescale(schema.NumericScale, value.HalfAway)
	case duckdb.Interval:
		return value.Interval{Months: int64(v.Months), Days: int64(v.Days), Micros: v.Micros}
	case time.Time:
		return value.Narrow(v.UTC(), f.Type)
	case []any:
		for i, element := range v {
			v[i] = fromDriver(element, f.Element())
		}
	case map[string]any:
		members := make([]any, len(f.Fields))
		for i, member := range f.Fields {
			members[i] = fromDriver(v[Name(i)], member)
		}
		return members
	}
	return v
}

func toDriver(v any, f schema.Field) any {
	switch v := v.(type) {
	case value.Decimal:
		if f.Type == schema.BigNumeric {
			return v.Sortable()
		}
		return v.Units
	case value.Range:
		return v.Sortable()
	case value.Interval:
		return duckdb.Interval{Months: int32(v.Months), Days: int32(v.Days), Micros: v.Micros}
	case []any:
		for i, part := range v {
			v[i] = toDriver(part, value.Part(f, i))
		}
		if f.Repeated {
			return v
		}
		members := make(map[string]any, len(v))
		for i, member := range v {
			members[Name(i)] = member
		}
		return members
	}
	return v
}
