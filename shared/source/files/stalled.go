package files

import (
	"context"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/charset"
	"github.com/bqsluice/sluice/shared/format/fixed"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

// mayBeCut reports whether a pipeline could take an upload that has stalled for a whole file.
func mayBeCut(p config.Pipeline) bool {
	trigger, from := p.Trigger, p.From.Files
	hasProof := trigger.Marker != "" || from.Trailer != "" || from.Control != nil || from.PGP != nil
	return strings.HasPrefix(trigger.Files, config.SchemeSFTP) && !hasProof && !trigger.TrustLastLine
}

// checkLastLine refuses a polled text that may stop inside a value. Other formats show by themselves that they are cut.
func (r Reader) checkLastLine(ctx context.Context, file source.File, layout input.Layout) error {
	hasLines := slices.Contains([]string{"csv", "hive_text", fixed.Format}, layout.Format) && r.Options.RecordLength == 0
	isPlain := layout.Text != nil && layout.Compression == "" && file.Size > 0
	if !r.MayBeCut || !hasLines || !isPlain || !strings.HasPrefix(file.Origin, config.SchemeSFTP) {
		return nil
	}
	const longest = 2 // A line end of UTF-16.
	tail, err := file.Bytes(r.Store).Range(ctx, max(0, file.Size-longest), min(file.Size, longest))
	if err != nil {
		return err
	}
	defer tail.Close()
	last, err := io.ReadAll(tail)
	if err != nil || endsLine(last, layout.Text.Encoding) {
		return err
	}
	return &rows.Unreadable{File: file.Name(), Reason: "its last line has no line end, so its upload may have " +
		"stalled; if it grows, a later poll takes all of it. If the sender never ends the last line, " +
		"set trigger.trust_last_line and retry"}
}

func endsLine(last []byte, encoding string) bool {
	if decoder, err := charset.Decoder(encoding); err == nil {
		last, _, _ = transform.Bytes(decoder, last) // They may start inside a character.
	}
	const ends = "\n\r\x1a" // The last is how DOS ends a file.
	return len(last) > 0 && strings.IndexByte(ends, last[len(last)-1]) >= 0
}
