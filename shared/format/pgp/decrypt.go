package pgp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
)

const (
	bufferSize = 64 << 10
	// maxPlainSize stops a small message that unpacks without end.
	maxPlainSize = 32 << 30
)

// Decrypter opens files with the keys of from.pgp. It reads those when it first needs them.
type Decrypter struct{ keyring func() (keyring, error) }

type keyring struct {
	own, signers openpgp.EntityList
	passphrase   []byte
}

// NewDecrypter gives nil if there are no settings.
func NewDecrypter(settings *config.Decryption) *Decrypter {
	if settings == nil {
		return nil
	}
	return &Decrypter{keyring: sync.OnceValues(func() (keyring, error) {
		own, badKey := ownKeys("from.pgp", settings.Key, settings.Passphrase)
		signers, badSigner := readKeys("from.pgp.signer", settings.Signer)
		passphrase, badPhrase := phraseOf("from.pgp", settings.Passphrase)
		return keyring{own: own, signers: signers, passphrase: passphrase}, cmp.Or(badKey, badSigner, badPhrase)
	})}
}

// Verify reads a file to its end, which alone shows that it is whole and who signed it. It gives the content's size.
func (d *Decrypter) Verify(ctx context.Context, file input.File) (int64, error) {
	content, err := d.open(ctx, file)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	size, err := io.Copy(io.Discard, io.LimitReader(content, maxPlainSize+1))
	switch {
	case err != nil:
		return 0, err
	case size > maxPlainSize:
		return 0, content.refuse("decrypted, it is past the limit of %d GiB; send several files", maxPlainSize>>30)
	}
	return size, cmp.Or(content.checkRest(), content.checkSigner())
}

// Content gives the content of a file that Verify has passed.
func (d *Decrypter) Content(file input.File, size int64) input.File {
	open := func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		content, err := d.open(ctx, file)
		if err != nil {
			return nil, err
		}
		if _, err := io.CopyN(io.Discard, content, min(offset, size)); err != nil {
			return nil, errors.Join(err, content.Close())
		}
		if length >= 0 {
			content.body = io.LimitReader(content.body, length)
		}
		return content, nil
	}
	return input.File{Name: file.Name, Size: size, Range: open, Sequential: true}
}

// reading is one pass over a message.
type reading struct {
	keyring
	name    string
	stored  *download
	buffer  *bufio.Reader
	details *openpgp.MessageDetails
	body    io.Reader
}

func (d *Decrypter) open(ctx context.Context, file input.File) (*reading, error) {
	keys, err := d.keyring()
	if err != nil {
		return nil, err
	}
	stored, err := file.Range(ctx, 0, -1)
	if err != nil {
		return nil, err
	}
	r := &reading{keyring: keys, name: file.Name, stored: &download{ReadCloser: stored, left: file.Size}}
	r.buffer = bufio.NewReaderSize(r.stored, bufferSize)
	if err := r.begin(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *reading) begin() error {
	packets, err := r.packets()
	if err != nil {
		return err
	}
	wasAsked := false
	offerOnce := func([]openpgp.Key, bool) ([]byte, error) {
		if wasAsked || len(r.passphrase) == 0 {
			return nil, pgperrors.ErrKeyIncorrect
		}
		wasAsked = true
		return r.passphrase, nil
	}
	r.details, err = openpgp.ReadMessage(packets, slices.Concat(r.signers, r.own), offerOnce, policy())
	if errors.Is(err, pgperrors.ErrKeyIncorrect) {
		return r.refuse("it is encrypted for another key or passphrase than those of from.pgp; " +
			"gpg --list-packets shows which")
	}
	if err != nil {
		return r.corrupt(err)
	}
	r.body = r.details.UnverifiedBody
	return nil
}

// packets takes the armor off the message, if it has any.
func (r *reading) packets() (io.Reader, error) {
	head, _ := r.buffer.Peek(input.PGPHeadSize) // A short file is refused below, and so is one that did not come.
	switch {
	case bytes.Contains(head, []byte(armorStart+"SIGNED MESSAGE")):
		return nil, r.refuse("it is clear-signed, which does not keep its bytes; sign it with gpg --sign")
	case !input.MayBePGP(head):
		return nil, r.refuse("it is not a PGP message, and from.pgp takes no other file")
	case !bytes.Contains(head, []byte(armorStart)):
		return r.buffer, nil
	}
	block, err := armor.Decode(r.buffer)
	if err != nil {
		return nil, r.corrupt(err)
	}
	return block.Body, nil
}

func (r *reading) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if err != nil && !rows.AtEnd(err) {
		err = r.corrupt(err)
	}
	return n, err
}

func (r *reading) Close() error { return r.stored.Close() }

// checkRest refuses a second armored message, whose rows would be lost.
func (r *reading) checkRest() error {
	rest, err := io.ReadAll(io.LimitReader(r.buffer, bufferSize))
	if err == nil && (len(rest) == bufferSize || bytes.Contains(rest, []byte(armorStart))) {
		return r.refuse("more follows the PGP message; send each message as a file of its own")
	}
	return r.stored.err
}

// checkSigner counts only the signers' keys. The library also accepts a signature by one's own.
func (r *reading) checkSigner() error {
	if len(r.signers) == 0 {
		return nil
	}
	why := "it has no signature"
	for _, signature := range r.details.SignatureCandidates {
		switch {
		case !slices.Contains(r.signers, signature.SignedByEntity):
			why = fmt.Sprintf("it is signed by the key %016X", signature.IssuerKeyId)
		case signature.SignatureError != nil:
			why = signature.SignatureError.Error()
		case r.details.IsVerified && signature.SignedBy != nil:
			return nil
		}
	}
	return r.refuse("from.pgp.signer has not signed it: %s", why)
}

func (r *reading) corrupt(cause error) error {
	return r.refuse("the PGP message is cut off, changed, or of a kind that is not safe (%v)", cause)
}

// refuse blames the file, unless its bytes could not be fetched.
func (r *reading) refuse(format string, args ...any) error {
	return cmp.Or(r.stored.err, error(&rows.Unreadable{File: r.name, Reason: fmt.Sprintf(format, args...)}))
}

// download keeps the error of fetching a file, which the library would report as a corrupt message.
type download struct {
	io.ReadCloser
	left int64
	err  error
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	d.left -= int64(n)
	switch {
	case err == nil, rows.AtEnd(err) && d.left <= 0:
		return n, err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the connection was dropped")
	}
	d.err = cmp.Or(d.err, err)
	return n, err
}
