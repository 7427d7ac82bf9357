// Package analyzer parses and resolves statements with Google's own analyzer, go-googlesql.
//
// The bindings free a tree once Go can no longer reach it, even in the middle of the last call on
// one of its nodes. So whoever walks a Statement or a Node keeps it alive until the walk has ended.
package analyzer

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	gsql "github.com/goccy/go-googlesql"
)

// Analyzer starts when it is first used. It is safe for concurrent use.
type Analyzer struct {
	once      sync.Once
	language  *gsql.LanguageOptions
	parsing   *gsql.ParserOptions
	factory   *gsql.TypeFactory
	builtins  *gsql.SimpleCatalog
	functions []*gsql.Function
	types     sync.Map // by name; the factory keeps every type that it makes
	resolved  atomic.Int64
}

func must[T any](v T, err error) T { return failure.Must(v, err) }

func (a *Analyzer) start() {
	a.once.Do(func() {
		failure.Check(gsql.Init())
		a.language = bigQueryLanguage()
		a.parsing = must(must(gsql.NewAnalyzerOptions(a.language)).GetParserOptions())
		a.factory = must(gsql.NewTypeFactory())
		a.builtins = must(gsql.NewSimpleCatalog("builtins", a.factory))
		failure.Check(a.builtins.AddBuiltinFunctionsAndTypes(&gsql.BuiltinFunctionOptions{LanguageOptions: a.language}))
		// A function is listed again for each alias, but may be added to a catalog only once.
		seen := map[string]bool{}
		for _, function := range must(a.builtins.Functions()) {
			if name := must(function.Name()); !seen[name] {
				seen[name], a.functions = true, append(a.functions, function)
			}
		}
	})
	if a.functions == nil {
		failure.Check(errors.New("the SQL analyzer could not start"))
	}
}

// collect runs the garbage collector now and then. Finalizers free the analyzer's trees, but Go
// does not see their size, and left alone lets hundreds of megabytes of them pile up.
func (a *Analyzer) collect() {
	if a.resolved.Add(1)%64 == 0 {
		go runtime.GC()
	}
}

// bigQueryLanguage has the features of GoogleSQL that BigQuery has.
func bigQueryLanguage() *gsql.LanguageOptions {
	language := must(gsql.NewLanguageOptions())
	failure.Check(language.SetProductMode(gsql.ProductModeProductExternal))
	failure.Check(language.SetSupportsAllStatementKinds())
	failure.Check(language.EnableReservableKeyword("QUALIFY", true))
	failure.Check(language.EnableReservableKeyword("MATCH_RECOGNIZE", true))
	failure.Check(language.EnableReservableKeyword("GRAPH_TABLE", true))
	for _, feature := range []gsql.LanguageFeature{
		gsql.LanguageFeatureFeatureAdditionalDateTimeFunctions,
		gsql.LanguageFeatureFeatureAdditionalStringFunctions,
		gsql.LanguageFeatureFeatureAliasesForStringAndDateFunctions,
		gsql.LanguageFeatureFeatureAllowDashesInTableName,
		gsql.LanguageFeatureFeatureAllowRegexpExtractOptionals,
		gsql.LanguageFeatureFeatureAlterColumnSetDataType,
		gsql.LanguageFeatureFeatureAlterTableRenameColumn,
		gsql.LanguageFeatureFeatureAnalyticFunctions,
		gsql.LanguageFeatureFeatureBareArrayAccess,
		gsql.LanguageFeatureFeatureBignumericType,
		gsql.LanguageFeatureFeatureByName,
		gsql.LanguageFeatureFeatureCaseStmt,
		gsql.LanguageFeatureFeatureCbrtFunctions,
		gsql.LanguageFeatureFeatureCivilTime,
		gsql.LanguageFeatureFeatureColumnDefaultValue,
		gsql.LanguageFeatureFeatureConcatMixedTypes,
		gsql.LanguageFeatureFeatureCorresponding,
		gsql.LanguageFeatureFeatureCorrespondingFull,
		gsql.LanguageFeatureFeatureCreateTableAsSelectColumnList,
		gsql.LanguageFeatureFeatureCreateTableClone,
		gsql.LanguageFeatureFeatureCreateTableClusterBy,
		gsql.LanguageFeatureFeatureCreateTableCopy,
		gsql.LanguageFeatureFeatureCreateTableFieldAnnotations,
		gsql.LanguageFeatureFeatureCreateTableLike,
		gsql.LanguageFeatureFeatureCreateTableNotNull,
		gsql.LanguageFeatureFeatureCreateTablePartitionBy,
		gsql.LanguageFeatureFeatureCreateViewWithColumnList,
		gsql.LanguageFeatureFeatureDateArithmetics,
		gsql.LanguageFeatureFeatureDateTimeConstructors,
		gsql.LanguageFeatureFeatureDecimalAlias,
		gsql.LanguageFeatureFeatureDmlUpdateWithJoin,
		gsql.LanguageFeatureFeatureExtendedDateTimeSignatures,
		gsql.LanguageFeatureFeatureExtendedGeographyParsers,
		gsql.LanguageFeatureFeatureForIn,
		gsql.LanguageFeatureFeatureForSystemTimeAsOf,
		gsql.LanguageFeatureFeatureForeignKeys,
		gsql.LanguageFeatureFeatureFormatInCast,
		gsql.LanguageFeatureFeatureGeography,
		gsql.LanguageFeatureFeatureGroupByAll,
		gsql.LanguageFeatureFeatureGroupByArray,
		gsql.LanguageFeatureFeatureGroupByRollup,
		gsql.LanguageFeatureFeatureGroupByStruct,
		gsql.LanguageFeatureFeatureGroupingBuiltin,
		gsql.LanguageFeatureFeatureGroupingSets,
		gsql.LanguageFeatureFeatureHavingInAggregate,
		gsql.LanguageFeatureFeatureIntervalType,
		gsql.LanguageFeatureFeatureInverseTrigFunctions,
		gsql.LanguageFeatureFeatureIsDistinct,
		gsql.LanguageFeatureFeatureJsonArrayFunctions,
		gsql.LanguageFeatureFeatureJsonConstructorFunctions,
		gsql.LanguageFeatureFeatureJsonKeysFunction,
		gsql.LanguageFeatureFeatureJsonLaxValueExtractionFunctions,
		gsql.LanguageFeatureFeatureJsonMutatorFunctions,
		gsql.LanguageFeatureFeatureJsonType,
		gsql.LanguageFeatureFeatureJsonValueExtractionFunctions,
		gsql.LanguageFeatureFeatureLikeAnySomeAll,
		gsql.LanguageFeatureFeatureLikeAnySomeAllArray,
		gsql.LanguageFeatureFeatureLimitInAggregate,
		gsql.LanguageFeatureFeatureNamedArguments,
		gsql.LanguageFeatureFeatureNullHandlingModifierInAggregate,
		gsql.LanguageFeatureFeatureNullHandlingModifierInAnalytic,
		gsql.LanguageFeatureFeatureNullsFirstLastInOrderBy,
		gsql.LanguageFeatureFeatureNumericType,
		gsql.LanguageFeatureFeatureOmitInsertColumnList,
		gsql.LanguageFeatureFeatureOptInNewBehaviorNotLikeAnySomeAll,
		gsql.LanguageFeatureFeatureOrderByInAggregate,
		gsql.LanguageFeatureFeatureParameterizedTypes,
		gsql.LanguageFeatureFeaturePipes,
		gsql.LanguageFeatureFeaturePivot,
		gsql.LanguageFeatureFeatureQualify,
		gsql.LanguageFeatureFeatureRepeat,
		gsql.LanguageFeatureFeatureRoundWithRoundingMode,
		gsql.LanguageFeatureFeatureSafeFunctionCall,
		gsql.LanguageFeatureFeatureScriptLabel,
		gsql.LanguageFeatureFeatureSelectStarExceptReplace,
		gsql.LanguageFeatureFeatureStructPositionalAccessor,
		gsql.LanguageFeatureFeatureTablesample,
		gsql.LanguageFeatureFeatureTemplateFunctions,
		gsql.LanguageFeatureFeatureTimeBucketFunctions,
		gsql.LanguageFeatureFeatureTypeofFunction,
		gsql.LanguageFeatureFeatureUnenforcedPrimaryKeys,
		gsql.LanguageFeatureFeatureUnpivot,
		gsql.LanguageFeatureFeatureWeekWithWeekday,
		gsql.LanguageFeatureFeatureWithExpression,
		gsql.LanguageFeatureFeatureWithOnSubquery,
		gsql.LanguageFeatureFeatureWithRecursive,
		gsql.LanguageFeatureFeatureRangeType,
		gsql.LanguageFeatureFeatureEnforceMicrosModeInIntervalType,
		gsql.LanguageFeatureFeatureTableValuedFunctions,
		gsql.LanguageFeatureFeatureCreateSnapshotTable,
		gsql.LanguageFeatureFeatureCreateMaterializedViewClusterBy,
		gsql.LanguageFeatureFeatureLiteralConcatenation,
		gsql.LanguageFeatureFeatureJsonFlattenFunction,
		gsql.LanguageFeatureFeatureJsonQueryLax,
		gsql.LanguageFeatureFeaturePipeWith,
		gsql.LanguageFeatureFeaturePipeNamedWindows,
		gsql.LanguageFeatureFeatureAllowConsecutiveOn,
		gsql.LanguageFeatureFeatureCreateViewsWithColumnOptions,
	} {
		failure.Check(language.EnableLanguageFeature(feature))
	}
	return language
}
