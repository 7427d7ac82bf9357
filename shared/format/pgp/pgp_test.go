package pgp_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/pgp"
	"github.com/bqsluice/sluice/shared/format/pgp/pgptest"
)

const content = "id,name\n1,Zoë\n"

func TestWhatIsNotGenuineIsRefused(t *testing.T) {
	us, partner, stranger := pgptest.NewKey(t), pgptest.NewKey(t), pgptest.NewKey(t)
	signedBy := func(key config.Secret, armored bool) string {
		return pgptest.Encrypt(t, config.Encryption{Recipient: us.Public, Key: key}, armored, content)
	}
	binary, armored := signedBy(partner.Private, false), signedBy(partner.Private, true)
	misdirected := pgptest.Encrypt(t, config.Encryption{Recipient: stranger.Public}, false, content)
	settings := config.Decryption{Key: us.Private, Signer: pgptest.NewKey(t).Public + partner.Public}
	for _, message := range []string{binary, armored, "\ufeff\r\n" + strings.ReplaceAll(armored, "\n", "\r\n")} {
		if got, err := pgptest.Decrypt(t, settings, message); got != content || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	for name, c := range map[string]struct{ message, want string }{
		"unsigned":          {signedBy("", false), "it has no signature"},
		"a stranger's":      {signedBy(stranger.Private, false), "it is signed by the key"},
		"our own signature": {signedBy(us.Private, false), "it is signed by the key"},
		"for another":       {misdirected, "for another key"},
		"plain":             {content, "not a PGP message"},
		"empty":             {"", "not a PGP message"},
		"two messages":      {binary + binary, "cut off, changed"},
		"two in armor":      {armored + "\n" + armored, "more follows"},
	} {
		_, err := pgptest.Decrypt(t, settings, c.message)
		if !failure.Final(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNoCutOrChangeGivesOtherContent(t *testing.T) {
	us := pgptest.NewKey(t)
	message := pgptest.Encrypt(t, config.Encryption{Recipient: us.Public}, false, content)
	settings := config.Decryption{Key: us.Private}
	for at := range len(message) {
		if got, err := pgptest.Decrypt(t, settings, message[:at]); !failure.Final(err) {
			t.Errorf("cut at %d: got %q, %v", at, got, err)
		}
		changed := []byte(message)
		changed[at] ^= 0x10
		if got, err := pgptest.Decrypt(t, settings, string(changed)); !failure.Final(err) && got != content {
			t.Errorf("changed at %d: got %q, %v", at, got, err)
		}
	}
}

func TestADroppedDownloadIsNotTheFilesFault(t *testing.T) {
	us := pgptest.NewKey(t)
	message := pgptest.Encrypt(t, config.Encryption{Recipient: us.Public}, false, strings.Repeat(content, 100))
	decrypter := pgp.NewDecrypter(&config.Decryption{Key: us.Private})
	for _, cause := range []error{io.EOF, io.ErrUnexpectedEOF, errors.New("reset")} {
		for at := 0; at < len(message); at += 97 {
			dropping := func(context.Context, int64, int64) (io.ReadCloser, error) {
				return io.NopCloser(io.MultiReader(strings.NewReader(message[:at]), iotest.ErrReader(cause))), nil
			}
			_, err := decrypter.Verify(t.Context(), input.File{Size: int64(len(message)), Range: dropping})
			if err == nil || failure.Final(err) {
				t.Fatalf("%v at %d: got %v", cause, at, err)
			}
		}
	}
}

func TestAWrongKeyIsNamedButNotShown(t *testing.T) {
	us := pgptest.NewKey(t)
	for key, want := range map[config.Secret]string{
		config.Secret(us.Public): "is a public key",
		"open sesame":            "not a key in ASCII armor",
		us.Private[:90]:          "cannot be read",
	} {
		_, err := pgptest.Decrypt(t, config.Decryption{Key: key}, content)
		if !failure.Final(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), string(key)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	us := pgptest.NewKey(b)
	settings := config.Encryption{Recipient: us.Public, Key: us.Private}
	file := input.Bytes("a", []byte(pgptest.Encrypt(b, settings, false, strings.Repeat(content, 2<<20))))
	decrypter := pgp.NewDecrypter(&config.Decryption{Key: us.Private, Signer: us.Public})
	b.SetBytes(file.Size)
	for b.Loop() {
		if _, err := decrypter.Verify(b.Context(), file); err != nil {
			b.Fatal(err)
		}
	}
}
