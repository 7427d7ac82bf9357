package input

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// Stated is how many rows a sender says that it sent. Slices with the same Stated are counted together.
type Stated struct {
	Rows int64 `json:"rows"`
	// By is what says so, as the subject of a sentence.
	By string `json:"by"`
}

// Check compares it with the rows that were read, good and bad.
func (s Stated) Check(read int64) error {
	if read == s.Rows {
		return nil
	}
	const differs = "%s gives a count of %d rows, but there are %d, so nothing was written; ask for the delivery again"
	return &rows.Unreadable{Reason: fmt.Sprintf(differs, s.By, s.Rows, read)}
}

// Control says which files state the count of rows, and where in them.
type Control struct {
	Name string `json:"name"`
	Rows string `json:"rows"`
}

// Names reports whether a file is a control file. With no Control, none is.
func (c *Control) Names(file string) bool { return c != nil && Glob(c.Name)(file) }

// Glob gives a test of paths in any case. * and ? stay within a folder, and ** crosses folders. A glob with no
// slash matches a name in any folder.
func Glob(glob string) func(name string) bool {
	wildcards := strings.NewReplacer(`\*\*/`, "(?:.*/)?", `\*\*`, ".*", `\*`, "[^/]*", `\?`, "[^/]")
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(glob, "?"))
	pattern := regexp.MustCompile("(?is)^" + wildcards.Replace(quoted) + "$")
	return func(name string) bool { return pattern.MatchString(name) || pattern.MatchString(path.Base(name)) }
}
