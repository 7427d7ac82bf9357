package translate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/scalar"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

func isSafe(call *gsql.ResolvedFunctionCallBase) bool {
	return must(call.ErrorMode()) == gsql.ResolvedFunctionCallBaseEnums_ErrorModeSafeErrorMode
}

// signature reads a call, and translates its arguments.
func (t *tree) signature(call *gsql.ResolvedFunctionCallBase) (s scalar.Signature, args []string) {
	s = scalar.Signature{Name: must(must(call.Function()).Name()), Result: analyzer.TypeOf(must(call.Type()))}
	list := must(call.ArgumentList())
	for _, generic := range must(call.GenericArgumentList()) {
		list = append(list, must(generic.Expr()))
	}
	for _, arg := range list {
		s.Args = append(s.Args, typeOf(arg))
	}
	return s, t.exprs(list)
}

var safeOperators = map[string]string{
	"safe_add":      "$add",
	"safe_subtract": "$subtract",
	"safe_multiply": "$multiply",
	"safe_divide":   "$divide",
	"safe_negate":   "$unary_minus",
}

func (t *tree) call(call *gsql.ResolvedFunctionCall) string {
	s, args := t.signature(call.ResolvedFunctionCallBase)
	safe := isSafe(call.ResolvedFunctionCallBase)
	if operator, ok := safeOperators[s.Name]; ok {
		s.Name, safe = operator, true
	}
	if function, ok := t.statement.Functions[s.Name]; ok {
		return t.callRoutine(function, args)
	}
	if clock, ok := strings.CutPrefix(s.Name, "current_"); ok {
		t.Volatile = true
		now := duck.Literal(t.scope.State.Now, value.Of(schema.Timestamp))
		if clock == "timestamp" {
			return now
		}
		s.Name, s.Args, args = clock, slices.Insert(s.Args, 0, value.Of(schema.Timestamp)), slices.Insert(args, 0, now)
	}
	if safe && scalar.Find(s, true) != nil {
		return t.inGo(s, true, args)
	}
	if len(args) > 1 {
		if sql := t.comparison(s.Name, args, s.Args[0]); sql != "" {
			return sql
		}
	}
	if sql := t.special(s, args); sql != "" {
		return sql
	}
	if template := nativeTemplate(s, args); template != "" {
		return t.expand(template, args, func(args []string) string { return t.inGo(s, false, args) })
	}
	return t.inGo(s, false, args)
}

// inGo calls a function of package scalar.
func (t *Translator) inGo(s scalar.Signature, safe bool, args []string) string {
	run := scalar.Find(s, safe)
	if run == nil {
		return unsupported("the function %s", strings.ToUpper(strings.TrimPrefix(s.Name, "$")))
	}
	return must(t.conn.Call(
		duck.Function{Key: s.Name + " " + strconv.FormatBool(safe), Args: s.Args, Result: s.Result, Run: run},
		args...,
	))
}

func (t *Translator) fail(message string, result schema.Field) string {
	return must(t.conn.Fail(message, value.Plain(result)))
}

// special translates the functions that take any number of arguments or need more than a template.
func (t *tree) special(s scalar.Signature, args []string) string {
	switch s.Name {
	case "$and", "$or":
		return shortCircuit(s.Name[1:], args)
	case "concat":
		return "(" + strings.Join(args, " || ") + ")"
	case "coalesce", "ifnull":
		return "coalesce(" + strings.Join(args, ", ") + ")"
	case "$make_array":
		return duck.Cast("["+strings.Join(args, ", ")+"]", s.Result)
	case "if", "$case_no_value":
		return caseWhen(args, func(when string) string { return when })
	case "$case_with_value":
		if isVolatile(args[0]) {
			return unsupported("RAND or GENERATE_UUID as the value of a CASE")
		}
		return caseWhen(args[1:], func(when string) string { return t.compare(args[0], "=", when, s.Args[0]) })
	case "greatest", "least", "array_concat": // DuckDB's pass over NULLs
		return t.once(args, func(args []string) string {
			list := strings.Join(args, ", ")
			sql := "CASE WHEN " + strings.Join(args, " IS NULL OR ") + " IS NULL THEN NULL "
			if value.Is(s.Result, schema.Float64) {
				sql += "WHEN isnan(greatest(" + list + ")) THEN CAST('nan' AS DOUBLE) "
			}
			return sql + "ELSE " + strings.Replace(s.Name, "array", "list", 1) + "(" + list + ") END"
		})
	case "$array_at_offset", "$array_at_ordinal", "$safe_array_at_offset", "$safe_array_at_ordinal":
		first := "0"
		if strings.HasSuffix(s.Name, "ordinal") {
			first = "1"
		}
		return t.once(args, func(a []string) string {
			outside := "NULL"
			if !strings.HasPrefix(s.Name, "$safe") {
				outside = t.fail("'Array index ' || "+a[1]+" || ' is out of bounds'", s.Result)
			}
			return fmt.Sprintf("CASE WHEN len(%[1]s) IS NOT NULL AND %[2]s NOT BETWEEN %[3]s AND len(%[1]s) + %[3]s "+
				"- 1 THEN %[4]s ELSE list_extract(%[1]s, %[2]s + 1 - %[3]s) END",
				a[0], a[1], first, outside)
		})
	case "error":
		return t.fail(args[0], s.Result)
	case "rand":
		t.Volatile = true
		return "random()"
	case "generate_uuid":
		t.Volatile = true
		return "CAST(uuid() AS VARCHAR)"
	case "session_user":
		return duck.Literal("local@localhost", s.Result)
	}
	return ""
}

// shortCircuit spells AND or OR. People guard a term that may fail with the terms before it, and
// DuckDB would compute them all.
func shortCircuit(operator string, terms []string) string {
	all := "(" + strings.Join(terms, " "+operator+" ") + ")"
	last := len(terms) - 1
	for last > 0 && !duck.MayFail(terms[last]) {
		last--
	}
	if last == 0 || !repeatable(terms[:last]) || last > 8 {
		return all
	}
	decided := strconv.FormatBool(operator == "or")
	sql := "CASE"
	for _, guard := range terms[:last] {
		sql += " WHEN " + guard + " = " + decided + " THEN " + decided
	}
	return sql + " ELSE " + all + " END"
}

func caseWhen(args []string, test func(string) string) string {
	sql := "CASE"
	for ; len(args) > 1; args = args[2:] {
		sql += " WHEN " + test(args[0]) + " THEN " + args[1]
	}
	return sql + " ELSE " + args[0] + " END"
}

func isVolatile(sql string) bool {
	return strings.Contains(sql, "random()") || strings.Contains(sql, "uuid()")
}

// once lets body use each of args many times. Long ones are computed once, lest nesting make the
// SQL grow exponentially; so are volatile ones.
func (t *Translator) once(args []string, body func(args []string) string) string {
	if repeatable(args) {
		return body(args)
	}
	return t.bind(args, body)
}

func repeatable(args []string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool { return len(arg) > 400 || isVolatile(arg) })
}

// bind gives body short names for args.
func (t *Translator) bind(args []string, body func(args []string) string) string {
	name, bound := t.unique("args"), make([]string, len(args))
	for i := range bound {
		bound[i] = member(name, i)
	}
	return "list_extract(list_transform([" + duck.Struct(args) + "], lambda " + name + ": " + body(bound) + "), 1)"
}

var placeholder = regexp.MustCompile(`\$(\d|go)`)

// expand fills a template: $0 is the first argument, and $go the same call made in Go.
func (t *Translator) expand(template string, args []string, inGo func(args []string) string) string {
	fill := func(args []string) string {
		return placeholder.ReplaceAllStringFunc(template, func(name string) string {
			if name == "$go" {
				return inGo(args)
			}
			return args[name[1]-'0']
		})
	}
	if strings.Contains(template, "$go") && !repeatable(args) {
		return inGo(args)
	}
	if len(placeholder.FindAllString(template, -1)) > len(args) {
		return t.once(args, fill)
	}
	return fill(args)
}
