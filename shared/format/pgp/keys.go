// Package pgp encrypts, signs, decrypts and verifies files as OpenPGP messages.
package pgp

import (
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
)

const armorStart = "-----BEGIN PGP "

// policy takes the DSA and ElGamal keys that GnuPG long made by default, and that partners still have.
func policy() *packet.Config {
	return &packet.Config{
		DefaultCipher:             packet.CipherAES256,
		RejectPublicKeyAlgorithms: map[packet.PublicKeyAlgorithm]bool{},
		// GnuPG and many partners' programs know neither of these extras.
		NonDeterministicSignaturesViaNotation: new(false),
		CheckIntendedRecipients:               new(false),
	}
}

// readKeys reads the armored keys of a setting, which may be none.
func readKeys(setting, text string) (keys openpgp.EntityList, err error) {
	blocks := strings.Split(text, armorStart)[1:]
	if text != "" && len(blocks) == 0 {
		return nil, failure.New("%s is not a key in ASCII armor; export it with gpg --armor", setting)
	}
	for _, block := range blocks {
		more, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armorStart + block))
		if err != nil {
			return nil, failure.New("%s cannot be read (%v); give it whole, with its line ends", setting, err)
		}
		keys = append(keys, more...)
	}
	return keys, nil
}

// ownKeys reads and unlocks the private keys of from.pgp or to.pgp.
func ownKeys(section string, key, passphrase config.Secret) (openpgp.EntityList, error) {
	text, err := key.Reveal(section + ".key")
	if err != nil {
		return nil, err
	}
	phrase, err := phraseOf(section, passphrase)
	if err != nil {
		return nil, err
	}
	keys, err := readKeys(section+".key", text)
	for _, own := range keys {
		if own.PrivateKey == nil {
			return nil, failure.New("%s.key is a public key; give the one of gpg --export-secret-keys --armor", section)
		}
		if own.DecryptPrivateKeys(phrase) != nil {
			return nil, failure.New("%s.key is locked, and %[1]s.passphrase does not unlock it", section)
		}
	}
	return keys, err
}

func phraseOf(section string, passphrase config.Secret) ([]byte, error) {
	_, err := passphrase.Reveal(section + ".passphrase")
	return []byte(passphrase.Line()), err
}
