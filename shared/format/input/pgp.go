package input

import (
	"bytes"
	"slices"
)

// PGPHeadSize is how much of a file MayBePGP looks at.
const PGPHeadSize = 256

// MayBePGP reports whether a file starts as a PGP message does. Text in an old encoding may too.
func MayBePGP(head []byte) bool {
	head = head[:min(len(head), PGPHeadSize)]
	if len(head) == 0 || head[0] < 0x80 || bytes.HasPrefix(head, []byte("\ufeff")) {
		return bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte("-----BEGIN PGP MESSAGE"))
	}
	// RFC 9580, section 4.2, has two layouts of a packet's first byte.
	tag := head[0] & 0x3f
	if head[0]&0x40 == 0 {
		tag >>= 2
	}
	const publicKeySession, signature, passphraseSession, onePass, compressed, marker = 1, 2, 3, 4, 8, 10
	return slices.Contains([]byte{publicKeySession, signature, passphraseSession, onePass, compressed, marker}, tag)
}
