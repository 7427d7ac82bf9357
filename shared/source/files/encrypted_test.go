package files_test

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/pgp/pgptest"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
)

func TestAnEncryptedFileReadsAsItsContent(t *testing.T) {
	b := pipetest.New(t)
	key := pgptest.NewKey(t)
	var text, zipped strings.Builder
	text.WriteString("id,name\n")
	for id := range 60_000 {
		fmt.Fprintf(&text, "%d,n%d\n", id, id)
	}
	archive := zip.NewWriter(&zipped)
	member, err := archive.CreateHeader(&zip.FileHeader{Name: "a.csv"})
	b.Must(err)
	fmt.Fprint(member, text.String())
	b.Must(archive.Close())
	for name, content := range map[string]string{"a.csv.pgp": text.String(), "a.zip.gpg": zipped.String()} {
		b := pipetest.New(t)
		b.Put("in/"+name, pgptest.Encrypt(t, config.Encryption{Recipient: key.Public}, false, content))
		p := config.Pipeline{ShardSize: 100_000}
		if _, _, err := b.CSV(p); err == nil || !strings.Contains(err.Error(), "from.pgp") {
			t.Errorf("%s with no key: got %v", name, err)
		}
		p.From.PGP = &config.Decryption{Key: key.Private}
		got, _, err := b.CSV(p)
		b.Must(err)
		b.Same(name, got == text.String(), true)
	}
}
