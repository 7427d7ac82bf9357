package typed

import (
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/failure"
)

// Decoders meet a fault many calls deep in tight loops, so they panic with it, and the few entry
// points of this package turn that into an error.

type (
	corruption string
	refusal    string
	fetchError struct{ err error }
)

// Corrupt stops decoding because the file breaks its format's rules.
func Corrupt(format string, args ...any) { panic(corruption(fmt.Sprintf(format, args...))) }

// Refuse stops decoding because the file is past a limit, or needs something unsupported.
func Refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// Must is Corrupt for a library's error.
func Must[T any](value T, err error) T {
	if err != nil {
		Corrupt("%v", err)
	}
	return value
}

// catch is deferred. Any panic but those of this package is a fault in a decoder, and says nothing of the file.
func catch(file, format string, err *error) {
	switch fault := recover().(type) {
	case nil:
	case fetchError:
		*err = fault.err
	case refusal:
		*err = &rows.Unreadable{File: file, Reason: string(fault)}
	case corruption:
		*err = &rows.Unreadable{File: file, Reason: fmt.Sprintf("the %s file is corrupt or cut off: %s", format, fault)}
	default:
		slog.Error("internal error", "stack", string(debug.Stack()))
		*err = failure.New("internal error, which is a fault in Sluice: reading %s as %s: %v", file, format, fault)
	}
}

// MaxNesting is how deep a file's types may nest. Past BigQuery's own limit, they are JSON.
const MaxNesting = 200

// MostRows bounds a batch whose rows may have this size, as a footer or a dictionary foretells.
func MostRows(size int) int { return 1 + (16<<20)/(1+size) }
