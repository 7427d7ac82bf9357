package analyzer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/infoschema"
)

// lackingFunctions are the functions of BigQuery's, or their families, that the analyzer does not
// have, and so would take for mistakes.
var lackingFunctions = strings.Fields(`
	aead ai bqutil hll_count keys kll_quantiles ml obj vector_index
	agg bag_of_words collate search text_analyze tf_idf
	deterministic_decrypt_bytes deterministic_decrypt_string deterministic_encrypt
	dlp_deterministic_decrypt dlp_deterministic_encrypt dlp_key_chain
	appends changes external_query external_object_transform gap_fill graph_expand vector_search
`)

// foreignFunctions are those that the analyzer would compute by itself, though BigQuery does not have them.
var foreignFunctions = strings.Fields(`
	apply array_distinct array_filter array_first_n array_includes array_includes_all array_includes_any
	array_is_distinct array_last_n array_max array_min array_remove_first_n array_remove_last_n array_transform
	dot_product flatten l1_norm l2_norm manhattan_distance
`)

func checkHasFunction(name string) {
	if slices.Contains(foreignFunctions, name) {
		failure.Check(failure.InvalidQuery.New("Function not found: %s", strings.ToUpper(name)))
	}
	family, _, _ := strings.Cut(name, ".")
	if slices.Contains(lackingFunctions, family) {
		failure.Check(failure.Unsupported("the function %s", strings.ToUpper(name)))
	}
}

// lackingFeatures are the analyzer's errors for what BigQuery has and the stand-in does not.
var lackingFeatures = []struct {
	pattern *regexp.Regexp
	feature string
}{
	{regexp.MustCompile(`^(?i:(ASSIGNMENT|BI_CAPACITY|CAPACITY|DATA_POLICY|ORGANIZATION|PROJECT|REPLICA|RESERVATION))` +
		` is not a supported (nested )?object type`), "statements on $1"},
	{regexp.MustCompile(`^Unexpected keyword WITH`), "differential privacy or aggregation thresholds"},
	{regexp.MustCompile(`^Keyword REMOTE is not supported`), "remote functions"},
	{regexp.MustCompile(`^LOAD DATA statement with`), "LOAD DATA"},
	{regexp.MustCompile(`^Multi-level aggregation`), "multi-level aggregation"},
	{regexp.MustCompile(`(?i)^(Aggregate filtering|WHERE modifier|HAVING modifier)`),
		"WHERE or HAVING inside an aggregate"},
	{regexp.MustCompile(`^Chained function calls`), "chained function calls"},
	{regexp.MustCompile(`(?i)^[^\n]*\b(GRAPH_TABLE|graph quer)`), "graph queries"},
	{regexp.MustCompile(`^No matching signature for function USER:CONTAINS_SUBSTR\s+` +
		`Argument types: [^\n]*, (json_scope => )?STRING\n`),
		"CONTAINS_SUBSTR of other values than strings"},
	{regexp.MustCompile(`^Unrecognized name: (_FILE_NAME|_CHANGE_\w+)`), "the pseudo-column $1"},
	{regexp.MustCompile(`^Unrecognized name: @@(script|reservation)`), "this system variable"},
}

var position = regexp.MustCompile(` \[at (\d+):(\d+)\]`)

// reword gives an error of the analyzer's as BigQuery does.
func reword(err error) error {
	for _, lacking := range lackingFeatures {
		if found := lacking.pattern.FindString(err.Error()); found != "" {
			return failure.Unsupported("%s", lacking.pattern.ReplaceAllString(found, lacking.feature))
		}
	}
	return failure.InvalidQuery.New("%s", position.ReplaceAllString(err.Error(), " at [$1:$2]"))
}

// lackingSyntax names, by the parser's kinds of node, what BigQuery has and the stand-in does not.
var lackingSyntax = map[string]string{
	"Collate":              "collation",
	"MatchRecognizeClause": "MATCH_RECOGNIZE",
	"WithConnectionClause": "connections",
	"GraphTableQuery":      "graph queries",
	"GeneratedColumnInfo":  "generated columns",
}

func checkHasSyntax(node *Node) {
	if node.Kind == "TypeParameterList" && node.enclosing("CastExpression").Kind == "CastExpression" {
		failure.Check(failure.InvalidQuery.New("Parameterized types are not allowed in CAST expressions."))
	}
	if feature, lacks := lackingSyntax[node.Kind]; lacks {
		failure.Check(failure.Unsupported("%s", feature))
	}
}

// checkFilled refuses a statement that names a column of INFORMATION_SCHEMA which the stand-in leaves NULL.
func (r *resolver) checkFilled(statement *Node) {
	for _, relation := range r.Relations {
		if relation.Dataset == (catalog.Name{}) {
			continue
		}
		statement.Walk(func(parent, node *Node) {
			if parent.Kind == "PathExpression" && slices.Contains(infoschema.Unfilled, strings.ToLower(node.Name())) {
				failure.Check(failure.Unsupported("the column %s of INFORMATION_SCHEMA", node.Name()))
			}
		})
	}
}
