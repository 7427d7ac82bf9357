package folder

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
)

var (
	shardNumber = regexp.MustCompile(`-\d{5}`)
	runNumber   = regexp.MustCompile(`_\d+`)
)

// names are what the settings say of the files' URIs.
type names struct {
	folder, extension string
	// given is to.name, and sealed the ending that follows it if the files are encrypted.
	given, sealed string
	splitBy       string
}

func namesOf(to config.To, extension string) names {
	n := names{folder: blob.Folder(to.Files), given: to.Name, extension: extension, splitBy: to.SplitBy}
	if to.PGP != nil {
		n.given, n.sealed = config.CutPGPEnding(to.Name)
		n.sealed = cmp.Or(n.sealed, ".pgp")
	}
	if n.given == "" && n.splitBy != "" {
		n.given = "{" + n.splitBy + "}"
	}
	return n
}

func (n names) manifest() string { return n.folder + ManifestName }

func (n names) ending() string { return n.extension + n.sealed }

// splitName is the name that the values of to.split_by fill, or is empty.
func (n names) splitName() string {
	if n.splitBy == "" {
		return ""
	}
	return n.given + n.sealed
}

// prefix is how the URIs of a run's files start, whatever their value and number.
func (n names) prefix(run string) string {
	prefix, _, _ := strings.Cut(n.of(run, 0).stem, "{"+n.splitBy+"}")
	return prefix
}

// naming gives the URIs of one run's files.
type naming struct {
	stem, extension string
	// alwaysSharded numbers even a lone file.
	alwaysSharded bool
}

// of names files by to.name, with a number after it unless that is 0, or else by the run.
func (n names) of(run string, number int) naming {
	if n.given == "" {
		return naming{stem: n.folder + "part-" + run, extension: n.ending(), alwaysSharded: true}
	}
	stem, extension := n.split()
	if number > 0 {
		stem += fmt.Sprintf("_%d", number)
	}
	return naming{stem: n.folder + stem, extension: extension + n.sealed}
}

// split takes the ending off to.name. It may be the format's, one of the user's own such as .txt, or missing.
func (n names) split() (stem, extension string) {
	formatName, _, _ := strings.Cut(n.extension[1:], ".")
	uncompressed := "." + formatName
	dot := strings.LastIndex(n.given, ".")
	switch {
	case strings.HasSuffix(n.given, n.extension) || strings.HasSuffix(n.given, uncompressed):
		return n.given[:strings.LastIndex(n.given, uncompressed)], n.extension
	case dot > 0:
		return n.given[:dot], n.given[dot:]
	}
	return n.given, n.extension
}

// matcher tells the URIs that a run with no number, and any count of shards, could give these families.
func (n names) matcher(families []family) func(uri string) bool {
	// A shard's number is put in at the end of the stem.
	stemSizes := map[string]int{}
	for _, f := range families {
		naming := n.of("", 0).forValue(n.splitBy, f.value)
		stemSizes[naming.file(0, 1)] = len(naming.stem)
	}
	return func(uri string) bool {
		for _, at := range shardNumber.FindAllStringIndex(uri, -1) {
			if stemSizes[uri[:at[0]]+uri[at[1]:]] == at[0] {
				return true
			}
		}
		return stemSizes[uri] > 0
	}
}

// freeNumber gives 0 if to.name is free for every family, and otherwise the number after the greatest that follows it.
func (n names) freeNumber(families []family, present []string) (free int) {
	isUnnumbered := n.matcher(families)
	for _, uri := range present {
		if isUnnumbered(uri) {
			free = max(free, 2)
		}
		for _, at := range runNumber.FindAllStringIndex(uri, -1) {
			number, err := strconv.Atoi(uri[at[0]+1 : at[1]])
			if err == nil && isUnnumbered(uri[:at[0]]+uri[at[1]:]) {
				free = max(free, number+1, 2)
			}
		}
	}
	return free
}

// forValue fills in a value of the column that files are split by.
func (n naming) forValue(column, value string) naming {
	n.stem = strings.ReplaceAll(n.stem, "{"+column+"}", value)
	n.extension = strings.ReplaceAll(n.extension, "{"+column+"}", value)
	return n
}

// file is the URI of one of so many files.
func (n naming) file(shard, count int) string {
	if count == 1 && !n.alwaysSharded {
		return n.stem + n.extension
	}
	return fmt.Sprintf("%s-%05d%s", n.stem, shard, n.extension)
}
