package query

import (
	"regexp"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	bq "google.golang.org/api/bigquery/v2"
)

var (
	dialectLine = regexp.MustCompile(`(?i)^\s*#(standard|legacy)SQL\b`)
	// legacyToken matches a name in brackets, and whatever could hide one.
	legacyToken = regexp.MustCompile(
		`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?:--|#)[^\n]*|/\*.*?\*/|\[[^\]]*\]|` + "`",
	)
)

func isLegacy(config *bq.JobConfigurationQuery) bool {
	if dialect := dialectLine.FindStringSubmatch(config.Query); dialect != nil {
		return strings.EqualFold(dialect[1], "legacy")
	}
	return config.UseLegacySql == nil || *config.UseLegacySql
}

// fromLegacy respells names such as [project:dataset.table]. The rest of the query is read as
// GoogleSQL, and checkLegacy refuses what would then mean something else.
func fromLegacy(config *bq.JobConfigurationQuery) string {
	if len(config.QueryParameters) > 0 {
		refuse("Query parameters are not supported in legacy SQL")
	}
	return legacyToken.ReplaceAllStringFunc(config.Query, func(token string) string {
		switch token[0] {
		case '`':
			refuse("Invalid table name: legacy SQL has no backticks [Try using standard SQL]")
		case '[':
			return catalog.SpellName(strings.Replace(token[1:len(token)-1], ":", ".", 1))
		}
		return token
	})
}

func checkLegacy(statements []*analyzer.Node) {
	if len(statements) > 1 || statements[0].Kind != "QueryStatement" {
		refuse("Legacy SQL allows one SELECT and no other statement [Try using standard SQL]")
	}
	statements[0].Walk(func(parent, node *analyzer.Node) {
		switch {
		case node.Kind == "Location" && parent.Kind == "Join" && node.Text() == ",":
			unsupported("the comma as UNION ALL in legacy SQL")
		case node.Kind == "WithClause" || node.Kind == "SetOperation" || node.Kind == "UnnestExpression":
			refuse("Legacy SQL has no WITH, UNION or UNNEST [Try using standard SQL]")
		}
	})
}

var notGoogleSQL = regexp.MustCompile(`^(Syntax error|Function not found|Type not found|No matching signature)`)

// blameDialect rewords an error of a legacy query, where what is a mistake in GoogleSQL may be right.
func blameDialect(err error) error {
	if err != nil && notGoogleSQL.MatchString(err.Error()) {
		return failure.Unsupported("legacy SQL that is not also GoogleSQL (%v)", err)
	}
	return err
}
