package folder_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/format/pgp/pgptest"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/sink/folder"
)

// extract runs a text into a sink, in shards of a size.
func extract(b *pipetest.Bench, to folder.Sink, shardSize config.Size, text string) error {
	b.Put("in/a.csv", text)
	seal, err := b.Pipe(config.Pipeline{ShardSize: shardSize}, to).Run(b.Context())
	if err == nil {
		_, err = to.Publish(b.Context(), step.InMemory(config.Pipeline{}), *seal.Manifest)
	}
	return err
}

func splitting(b *pipetest.Bench, name string) folder.Sink {
	return folder.Sink{Store: b.Store, To: config.To{Files: "gs://b/out/", Name: name, SplitBy: "k"}}
}

func TestEachValueHasAFileOfItsOwnInTheFolder(t *testing.T) {
	b := pipetest.New(t)
	to := splitting(b, "")
	to.To.Trailer = "T,{rows}"
	b.Must(extract(b, to, 0, "k,n\nZoë,1\n../up,2\n,3\n\"\",4\nNULL.x,5\n_x,6\nZoë,7\na%2Fb,8\na/b,9\n{k},10\n"))
	want := "[%2E.%2Fup.csv %5Fx.csv %7Bk%7D.csv EMPTY.csv NULL.csv NULL.x.csv " +
		"Zoë.csv _MANIFEST.json a%252Fb.csv a%2Fb.csv]"
	b.Same("files", b.Names("out/"), want)
	b.Same("content", b.Get("gs://b/out/Zoë.csv"), "k,n\nZoë,1\nZoë,7\nT,2\n")
}

func TestARerunLeavesNoFileOfAValueThatHasGone(t *testing.T) {
	b := pipetest.New(t)
	to := splitting(b, "o_{k}.csv")
	b.Put("out/o_foreign.csv", "someone else's")
	b.Must(extract(b, to, 2, "k\na\na\nb\n"))
	b.Same("first", b.Names("out/"), "[_MANIFEST.json o_a-00000.csv o_a-00001.csv o_b.csv o_foreign.csv]")
	b.Must(extract(b, to, 0, "k\na\na-00001\n"))
	b.Same("second", b.Names("out/"), "[_MANIFEST.json o_a-00001.csv o_a.csv o_foreign.csv]")
	b.Must(extract(b, splitting(b, "o_{k}_tuesday.csv"), 0, "k\n"))
	b.Same("another name, and no rows", len(b.Names("out/")), 4)
}

func TestASplitIncrementHasOneNumber(t *testing.T) {
	b := pipetest.New(t)
	to := splitting(b, "{k}.csv")
	to.Increment = true
	for _, text := range []string{"k\na\n", "k\na\nb\n", "k\nb\n"} {
		b.Must(extract(b, to, 0, text))
	}
	b.Same("files", b.Names("out/"), "[_MANIFEST.json a.csv a_2.csv b_2.csv b_3.csv]")
}

func TestWhatCannotBeSplitWritesNothing(t *testing.T) {
	var many strings.Builder
	for value := range 10_001 {
		fmt.Fprintln(&many, value)
	}
	for want, c := range map[string]struct {
		text      string
		shardSize config.Size
	}{
		"there is no column k":   {text: "key\na\n"},
		"limit of 10000 values":  {text: "k\n" + many.String()},
		"limit of 180 bytes":     {text: "k\n" + strings.Repeat("x", 181) + "\n"},
		"would both be written ": {text: "k\na\na\na-00001\n", shardSize: 2},
	} {
		b := pipetest.New(t)
		err := extract(b, splitting(b, ""), c.shardSize, c.text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		b.Same("files", b.Names("out/"), "[]")
	}
}

func TestRowsThatWereSetAsideKeepTheirOrder(t *testing.T) {
	b := pipetest.New(t)
	var all, ofOne strings.Builder
	for n := range 70_000 {
		line := fmt.Sprintf("%d,%d,%s\n", n%7, n, strings.Repeat("x", 1000))
		all.WriteString(line)
		if n%7 == 3 {
			ofOne.WriteString(line)
		}
	}
	b.Must(extract(b, splitting(b, ""), 0, "k,n,text\n"+all.String()))
	b.Same("the file is whole", b.Get("gs://b/out/3.csv") == "k,n,text\n"+ofOne.String(), true)
	b.Same("staged objects", len(b.Names("work/")), 7)
}

func TestEncryptedFiles(t *testing.T) {
	key := pgptest.NewKey(t)
	names := map[string]string{"{k}": "a.csv.pgp", "{k}.txt.gpg": "a.txt.gpg", "{k}.csv.asc": "a.csv.asc"}
	for name, want := range names {
		b := pipetest.New(t)
		to := splitting(b, name)
		to.To.PGP = &config.Encryption{Recipient: key.Public, Key: key.Private}
		b.Must(extract(b, to, 0, "k\na\nb\nc\nd\n"))
		message := b.Get("gs://b/out/" + want)
		b.Same("armor", strings.HasPrefix(message, "-----BEGIN"), strings.HasSuffix(name, ".asc"))
		got, err := pgptest.Decrypt(t, config.Decryption{Key: key.Private, Signer: key.Public}, message)
		b.Must(err)
		b.Same(name, got, "k\na\n")
	}
}

func BenchmarkSplit(b *testing.B) {
	for _, values := range []int{0, 10, 5000} {
		b.Run(fmt.Sprint(values), func(b *testing.B) {
			var text strings.Builder
			text.WriteString("k,n,text\n")
			for n := range 1_000_000 {
				fmt.Fprintf(&text, "v%d,%d,a text of some fifty characters for the row %[2]d\n", n%max(values, 1), n)
			}
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				bench := pipetest.New(b)
				to := splitting(bench, "")
				if values == 0 {
					to.To.SplitBy = ""
				}
				bench.Must(extract(bench, to, 0, text.String()))
			}
		})
	}
}
