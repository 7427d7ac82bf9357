package show

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// IsTerminal reports whether a person is watching a stream.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Bar is a progress bar that shows only on a terminal, and leaves no trace once finished. A total of -1 makes
// it a spinner.
func Bar(w io.Writer, title string, total int64, inBytes bool) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w), progressbar.OptionSetVisibility(IsTerminal(w)),
		progressbar.OptionSetDescription(title),
		progressbar.OptionShowBytes(inBytes), progressbar.OptionSetWidth(30),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(inBytes),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
}

// Stage words how far a run has come.
func Stage(done, total int, lastStep string) string {
	const width = 30
	if done >= total {
		return Text(lastStep)
	}
	filled := width * done / total
	return fmt.Sprintf(
		"|%s%s| %d of %d shards",
		strings.Repeat("█", filled),
		strings.Repeat(" ", width-filled),
		done,
		total,
	)
}
