package input

import "io"

// Held is what one slice's reader leaves open for the next of the same file: an archive, which might otherwise be
// unpacked from its start for each member.
type Held struct{ Open io.Closer }

// Close closes what is held, if anything is.
func (h *Held) Close() (err error) {
	if h.Open != nil {
		err = h.Open.Close()
	}
	*h = Held{}
	return err
}
