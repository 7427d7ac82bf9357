package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// compressedFrom is the size from which a record is stored as gzip.
const compressedFrom = 32 << 10

// versionOf gives the format in which this build writes a kind of record. It reads that and every earlier one.
// Raise a kind's version when an older build would do harm by passing over what is new in it.
func versionOf(name string) int {
	folder, rest, _ := strings.Cut(name, "/")
	switch {
	case folder == "runs" && strings.Contains(rest, "/journal/"):
		return 2 // A record may hold several entries, and an entry only the brief of its value.
	case folder == "cursors":
		return 2 // A caller may not have acknowledged its rows.
	case folder == "inferred":
		return 2 // A table remembers its headers.
	}
	return 1
}

// envelope is how every record starts. It is matched, since decoding it would go over a large value twice more.
var envelope = regexp.MustCompile(`^\{"version":(\d+),"value":`)

func seal(name string, value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", name, err)
	}
	content := fmt.Appendf(nil, `{"version":%d,"value":%s}`, versionOf(name), encoded)
	if len(content) < compressedFrom {
		return content, nil
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(content) // Close gives its error.
	err = packer.Close()
	return packed.Bytes(), err
}

func unseal(name string, content []byte, into any) error {
	content, err := decompressed(content)
	if err != nil {
		return err
	}
	start := envelope.FindSubmatch(content)
	if start == nil || !bytes.HasSuffix(content, []byte("}")) {
		return errors.New("it is not a record of Sluice's")
	}
	version, _ := strconv.Atoi(string(start[1])) // One past any int comes as the greatest.
	if known := versionOf(name); version < 1 || version > known {
		return fmt.Errorf("it has format version %d, and this build of Sluice reads up to %d", version, known)
	}
	return json.Unmarshal(content[len(start[0]):len(content)-1], into)
}

func decompressed(content []byte) ([]byte, error) {
	if bytes.HasPrefix(content, []byte("{")) {
		return content, nil
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacker)
}
