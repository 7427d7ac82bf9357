package unpack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
)

// MaxMembers is the most data files that an archive may have.
const MaxMembers = 1000

// Container is an open zip or tar archive.
type Container interface {
	// List gives its files, in the order in which they are stored.
	List() ([]input.Entry, error)
	// Member gives one as a file, for as long as the archive is open.
	Member(input.Entry) input.File
	Close() error
}

// SortOut gives the entries that hold data, and the control files. Both keep their order.
func SortOut(entries []input.Entry, options input.Options) (data, controls []input.Entry, err error) {
	isChosen, isControl := isData, func(string) bool { return false }
	if options.Members != "" {
		isChosen = input.Glob(options.Members)
	}
	if options.Control != nil {
		isControl = input.Glob(options.Control.Name)
	}
	var names []string
	for _, entry := range entries {
		name := strings.TrimPrefix(strings.ReplaceAll(entry.Name, `\`, "/"), "./")
		switch {
		case isLitter(strings.ToLower(name)):
			continue
		case isControl(name):
			controls = append(controls, entry)
		case isChosen(name):
			data = append(data, entry)
		}
		names = append(names, name)
	}
	if reason := whyNot(data, names, len(entries), options); reason != "" {
		return nil, nil, &rows.Unreadable{Reason: reason}
	}
	return data, controls, nil
}

// whyNot says what is wrong with the choice of an archive's data files, if anything is.
func whyNot(data []input.Entry, names []string, entries int, options input.Options) string {
	const shown = 10
	doubtful := slices.IndexFunc(data, looksLikeControl)
	switch {
	case len(data) > MaxMembers:
		return fmt.Sprintf("the archive is past the limit of %d files; send them in a folder", MaxMembers)
	case len(data) == 0 && options.Members != "":
		return fmt.Sprintf("no file of the archive matches from.members (%s); it has %q",
			options.Members, names[:min(len(names), shown)])
	case len(data) == 0 && entries > 0:
		return "the archive has no data file; from.members can name those to read"
	case doubtful >= 0 && len(data) > 1 && options.Members == "":
		return fmt.Sprintf("%s looks like a control file, not data; set from.members to the files to read, "+
			"or from.control to check their rows against it", data[doubtful].Name)
	}
	return ""
}

func looksLikeControl(entry input.Entry) bool {
	extensions := []string{".ctl", ".ctrl", ".control", ".cnt", ".count", ".manifest", ".trl", ".chk"}
	return slices.Contains(extensions, strings.ToLower(path.Ext(entry.Name)))
}

// isLitter spots folders, and what systems put beside a user's files.
func isLitter(name string) bool {
	base := path.Base(name)
	return strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__macosx/") ||
		strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~$") || base == "thumbs.db" || base == "desktop.ini"
}

func isData(name string) bool {
	base := strings.ToLower(path.Base(name))
	extension := path.Ext(base)
	if extension == "" || extension == ".txt" {
		stems := []string{"readme", "license", "licence", "notice", "_success"}
		return !slices.Contains(stems, strings.TrimSuffix(base, extension))
	}
	return !slices.Contains([]string{
		".md", ".pdf", ".htm", ".html", ".xsd", ".doc", ".docx", ".rtf",
		".png", ".jpg", ".jpeg", ".crc", ".md5", ".sha256",
	}, extension)
}
