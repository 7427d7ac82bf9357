package pgp

import (
	"bufio"
	"cmp"
	"io"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
)

// Encrypter encrypts files for the recipients of to.pgp.
type Encrypter struct {
	recipients, signers openpgp.EntityList
	armored             bool
}

// NewEncrypter reads the keys, and refuses those that have expired or cannot do their job.
func NewEncrypter(settings config.Encryption, armored bool) (*Encrypter, error) {
	recipients, badRecipient := readKeys("to.pgp.recipient", settings.Recipient)
	signers, badSigner := ownKeys("to.pgp", settings.Key, settings.Passphrase)
	if err := cmp.Or(badRecipient, badSigner); err != nil {
		return nil, err
	}
	for _, key := range recipients {
		if _, err := key.EncryptionKeyWithError(time.Now(), policy()); err != nil {
			return nil, failure.New("to.pgp.recipient: %w; ask for a current key", err)
		}
	}
	for _, key := range signers {
		if _, canSign := key.SigningKey(time.Now(), policy()); !canSign {
			return nil, failure.New("to.pgp.key: the key %X has expired, or is not for signing", key.PrimaryKey.KeyId)
		}
	}
	return &Encrypter{recipients: recipients, signers: signers, armored: armored}, nil
}

// Encrypt starts a message on out. Closing it ends the message, and leaves out open.
func (e *Encrypter) Encrypt(out io.Writer) (io.WriteCloser, error) {
	m := &message{buffer: bufio.NewWriterSize(out, bufferSize)}
	out = m.buffer
	var err error
	if e.armored {
		m.armor, err = armor.Encode(out, "PGP MESSAGE", nil)
		if err != nil {
			return nil, err
		}
		out = m.armor
	}
	params := &openpgp.EncryptParams{Signers: e.signers, Config: policy()}
	m.WriteCloser, err = openpgp.EncryptWithParams(out, e.recipients, nil, params)
	return m, err
}

// message is the layers of a message that is being written. It may have no armor.
type message struct {
	io.WriteCloser
	armor  io.WriteCloser
	buffer *bufio.Writer
}

func (m *message) Close() error {
	err := m.WriteCloser.Close()
	if err == nil && m.armor != nil {
		err = m.armor.Close()
	}
	return cmp.Or(err, m.buffer.Flush())
}
