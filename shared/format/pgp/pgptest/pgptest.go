// Package pgptest makes PGP keys and messages for tests.
package pgptest

import (
	"io"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/pgp"
)

// Key is a pair of keys, in ASCII armor.
type Key struct {
	Public  string
	Private config.Secret
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewKey makes a pair with no passphrase.
func NewKey(t testing.TB) Key {
	entity, err := openpgp.NewEntity("test", "", "test@example.org", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	armored := func(kind string, write func(io.Writer) error) string {
		var text strings.Builder
		body, err := armor.Encode(&text, kind, nil)
		must(t, err)
		must(t, write(body))
		must(t, body.Close())
		return text.String() + "\n"
	}
	private := armored(openpgp.PrivateKeyType, func(w io.Writer) error { return entity.SerializePrivate(w, nil) })
	return Key{Public: armored(openpgp.PublicKeyType, entity.Serialize), Private: config.Secret(private)}
}

// Encrypt gives a message.
func Encrypt(t testing.TB, settings config.Encryption, armored bool, content string) string {
	t.Helper()
	encrypter, err := pgp.NewEncrypter(settings, armored)
	must(t, err)
	var message strings.Builder
	w, err := encrypter.Encrypt(&message)
	must(t, err)
	_, err = io.WriteString(w, content)
	must(t, err)
	must(t, w.Close())
	return message.String()
}

// Decrypt gives a message's content.
func Decrypt(t testing.TB, settings config.Decryption, message string) (string, error) {
	file := input.Bytes("a.pgp", []byte(message))
	decrypter := pgp.NewDecrypter(&settings)
	size, err := decrypter.Verify(t.Context(), file)
	if err != nil {
		return "", err
	}
	content, err := decrypter.Content(file, size).Range(t.Context(), 0, -1)
	must(t, err)
	defer content.Close()
	text, err := io.ReadAll(content)
	return string(text), err
}
