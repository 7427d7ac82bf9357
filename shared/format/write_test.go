package format

import "testing"

func TestNamesOfOutputFiles(t *testing.T) {
	for name, want := range map[string]string{
		"a.csv": ".csv", "A.CSV.GZ": ".csv.gz", "a.b.ndjson.zst": ".jsonl.zst", "a.tsv": ".csv",
		"a.parquet": ".parquet",
		"a.avro":    ".avro", "a.xlsx": ".xlsx", "a.parquet.gz": "", "a.orc": "", "a": "",
	} {
		if options, err := OutputFor(name); (err != nil) != (want == "") || err == nil && Extension(options) != want {
			t.Errorf("%s: got %+v, %v", name, options, err)
		}
	}
}
