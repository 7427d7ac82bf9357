package columns_test

import (
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/stage/sourceid"
)

func TestSettingsReshapeTheRows(t *testing.T) {
	for settings, want := range map[string]string{
		"{select: [Unit Price, id]}":                             "Unit_Price,id\n1.5,1\n",
		"{rename: {id: key}, drop: zip}":                         "key,Unit_Price\n1,1.5\n",
		"{select: [Unit Price], cast: {Unit Price: STRING}}":     "Unit_Price\n1.50\n",
		"{select: id, add: {from: {meta: file}, n: {value: 7}}}": "id,from,n\n1,gs://b/in/a.csv,7\n",
		"{rename: {ib: key}}":                                    "columns.rename: the input has no column ib",
		"{drop: zap}":                                            "columns.drop: the input has no column zap",
		"{rename: {id: zip}}":                                    "the rows already have a column zip",
	} {
		b := pipetest.New(t)
		b.Put("in/a.csv", "id,Unit Price,zip\n1,1.50,01234\n")
		got, _, err := b.CSV(b.Settings("columns=" + settings))
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", settings, got, err, want)
		}
	}
}

func TestDropMayNameALaterStagesColumn(t *testing.T) {
	b := pipetest.New(t)
	b.Put("in/a.csv", "id\n1\n")
	with, _, err := b.CSV(config.Pipeline{}, sourceid.Stage{ID: source.File.ID})
	b.Must(err)
	b.Same("with the stage", with, "id,"+sqlgen.SourceColumn+"\n1,gs://b/in/a.csv#1\n")
	without, _, err := b.CSV(b.Settings("columns.drop="+sqlgen.SourceColumn), sourceid.Stage{ID: source.File.ID})
	b.Must(err)
	b.Same("with its column dropped", without, "id\n1\n")
}
