package unpack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
)

const (
	// maxTar is the most that a compressed tar may unpack to, and maxRewound the most that is unpacked again to
	// read its files in the order of their names.
	maxTar     = 16 << 30
	maxRewound = 64 << 30
	maxEntries = 100_000
	maxName    = 512
	tarBlock   = 512
)

// IsTar tells a tar archive by its first bytes.
func IsTar(head []byte) bool {
	return len(head) > 262 && string(head[257:262]) == "ustar" && (head[262] == 0 || head[99] == 0)
}

// Tar is an open tar archive, compressed or not.
type Tar struct {
	source Source
	bytes  interface {
		io.ReaderAt
		io.Closer
	}
}

// OpenTar reads nothing yet.
func OpenTar(ctx context.Context, source Source) *Tar {
	if source.Direct() {
		return &Tar{source, &seeker{fetcher{ctx: ctx, file: source.File, end: source.File.Size}}}
	}
	return &Tar{source, &tape{ctx: ctx, source: source}}
}

// Close ends the reading.
func (t *Tar) Close() error { return t.bytes.Close() }

// List goes through the whole archive, and so checks that it is whole. A link's Size is negative.
func (t *Tar) List() (entries []input.Entry, err error) {
	whole := io.NewSectionReader(t.bytes, 0, 1<<62)
	reader := tar.NewReader(whole)
	var end int64
	for index := 0; ; index++ {
		header, err := reader.Next()
		at, _ := whole.Seek(0, io.SeekCurrent) // It only tells the place.
		switch {
		case rows.AtEnd(err):
			return entries, t.checkEnd(end, at)
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // Members' names are never paths here.
			return nil, t.source.blame(err)
		case index >= maxEntries || len(header.Name) > maxName:
			return nil, t.fault(
				"the archive is past the limit of %d entries, or of %d bytes in a name",
				maxEntries,
				maxName,
			)
		case !t.source.Direct() && header.Size > maxTar-at:
			return nil, t.fault("unpacked, the archive is past the limit of %d GiB; use zip, or a folder", maxTar>>30)
		}
		// A long name is a part of the text of all its header's records, which it would keep in memory.
		name := strings.Clone(strings.TrimPrefix(header.Name, "./"))
		entry := input.Entry{Index: index, Name: name, Offset: at, Size: header.Size}
		end = at + header.Size
		if header.Typeflag != tar.TypeReg || header.PAXRecords["GNU.sparse.major"] != "" {
			entry.Size, end = -1, at
		}
		if header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeXGlobalHeader {
			entries = append(entries, entry)
		}
	}
}

// checkEnd looks for the empty block after the last file, and reads on to a compressed archive's checksum.
func (t *Tar) checkEnd(lastFile, at int64) error {
	if at < lastFile+tarBlock {
		return t.fault("the archive is cut off: it lacks the empty blocks that end a tar")
	}
	_, err := io.Copy(io.Discard, io.NewSectionReader(t.bytes, at, maxTar))
	return t.source.blame(err)
}

func (t *Tar) fault(format string, args ...any) error {
	return &rows.Unreadable{File: t.source.File.Name, Reason: fmt.Sprintf(format, args...)}
}

// CheckOrder refuses to read members in an order that would unpack the archive too many times.
func (t *Tar) CheckOrder(members []input.Member) error {
	var rewound int64
	for i := 1; i < len(members) && !t.source.Direct(); i++ {
		if offset := members[i].Offset; offset < members[i-1].Offset && offset+members[i].Size > keptOfTape {
			rewound += offset
		}
	}
	if rewound > maxRewound {
		return t.fault("reading the archive's files in name order would unpack past the limit of %d GiB; "+
			"make it with tar --sort=name, or use zip", maxRewound>>30)
	}
	return nil
}

// Member gives a member as a file.
func (t *Tar) Member(entry input.Entry) input.File {
	name := t.source.File.Name + "/" + entry.Name
	open := func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
		if entry.Size < 0 {
			const advice = "the archive has a link or a sparse file here; make it with tar -h, or set from.members"
			return nil, &rows.Unreadable{File: name, Reason: advice}
		}
		if length < 0 || length > entry.Size-offset {
			length = entry.Size - offset
		}
		return io.NopCloser(blamed{name, io.NewSectionReader(t.bytes, entry.Offset+offset, length)}), nil
	}
	return input.File{Name: name, Size: max(entry.Size, -entry.Size), Range: open}
}
