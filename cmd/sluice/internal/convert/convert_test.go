package convert

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/output"
)

func TestOnlyAWholeFileAppears(t *testing.T) {
	folder := t.TempDir()
	out := filepath.Join(folder, "out.csv")
	convert := func(text string) (Result, error) {
		return File(t.Context(), input.Bytes("a", []byte(text)), out, config.Pipeline{}, output.Options{Format: "csv"})
	}
	// The last value makes the first pass void.
	text := "v\n" + strings.Repeat("3/13/2024\n", 60000) + "x\n"
	if result, err := convert(text); err != nil || result.Rows.Written != 60001 {
		t.Fatal(result, err)
	}
	if _, err := convert(text + "1,2\n"); err == nil || !strings.Contains(err.Error(), "line 60003") {
		t.Errorf("a bad row gave %v", err)
	}
	written, _ := os.ReadFile(out)
	left, _ := os.ReadDir(folder)
	if string(written) != text || len(left) != 1 {
		t.Errorf("after a failure the folder has %v, and the file %.40q", left, written)
	}
}

func TestShardsMakeTheSameFileOnAnyNumberOfCores(t *testing.T) {
	var rows strings.Builder
	for id := range 30_000 {
		fmt.Fprintf(&rows, "%d,\"line %d\n1,x\",%d\n", id, id%7, id%100)
	}
	const header = "id,note,n\n"
	for name, text := range map[string]string{
		"as guessed":    header + rows.String(),
		"guessed wrong": header + rows.String() + "30000,a,x\n",
	} {
		for _, extension := range []string{".csv", ".csv.gz", ".jsonl.zst", ".parquet", ".avro"} {
			folder := t.TempDir()
			convert := func(in input.File, out string, shardSize config.Size) string {
				out = filepath.Join(folder, out)
				options, _ := OutputOptions(out, config.To{})
				if _, err := File(t.Context(), in, out, config.Pipeline{ShardSize: shardSize}, options); err != nil {
					t.Fatal(name, extension, err)
				}
				written, _ := os.ReadFile(out)
				return string(written)
			}
			onCores := func(cores int) string {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
				return convert(input.Bytes("a", []byte(text)), "out"+extension, 70_001)
			}
			written := onCores(4)
			if written != onCores(1) {
				t.Errorf("%s, %s: one core writes another file than four", name, extension)
			}
			if convert(input.Bytes("out"+extension, []byte(written)), "back.csv", 0) != text {
				t.Errorf("%s, %s: the file does not read back", name, extension)
			}
			if left, _ := os.ReadDir(folder); len(left) != 2 {
				t.Errorf("%s, %s: the folder has %v", name, extension, left)
			}
		}
	}
}
