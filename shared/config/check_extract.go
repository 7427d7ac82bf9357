package config

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config/pattern"
)

// RowsPlaceholder is the name that stands in to.trailer for the count of a file's rows.
const RowsPlaceholder = "rows"

// CutPGPEnding takes .pgp, .gpg or .asc off a file's name.
func CutPGPEnding(name string) (plain, ending string) {
	ending = path.Ext(name)
	if !slices.Contains([]string{".pgp", ".gpg", ".asc"}, strings.ToLower(ending)) {
		return name, ""
	}
	return strings.TrimSuffix(name, ending), ending
}

// checkExtract checks the settings of files that are written.
func (c checker) checkExtract() {
	t := c.To
	csvKeys := under("to", "delimiter", "header", "quote", "line_end", "encoding", "trailer", "guard_formulas")
	fileKeys := under("to", "format", "compression", "single_file", "name", "split_by", "pgp")
	c.only(t.Files != "", "with to.files", append(csvKeys, fileKeys...)...)
	format := cmp.Or(t.Format, "csv")
	c.only(format == "csv", "to format: csv", csvKeys...)
	c.checkCodec("to.compression", format, t.Compression)
	c.need(!strings.Contains(pattern.Blank(t.Name, ""), "/"), "to.name", "is a file's name; put folders in to.files")
	c.need(*cmp.Or(t.Quote, new(`"`)) != cmp.Or(t.Delimiter, ","), "to.delimiter", "must differ from the quote")
	c.need(!strings.ContainsAny(t.Trailer, "\r\n"), "to.trailer", "is one line, without its line end")
	if t.SplitBy != "" {
		c.checkSplit()
	}
}

func (c checker) checkSplit() {
	t := c.To
	c.need(t.Name == "" || slices.Contains(pattern.Placeholders(t.Name), t.SplitBy),
		"to.name", "needs {%s}, or the files of all its values would have one name", t.SplitBy)
	c.need(!slices.Contains(c.config.parametersOf(c.name), t.SplitBy),
		"to.split_by", "%s is also a parameter, so {%[1]s} could mean either; rename one", t.SplitBy)
	c.need(!slices.Contains(pattern.Placeholders(t.Files), t.SplitBy),
		"to.files", "a value of to.split_by cannot choose the folder; put {%s} in to.name", t.SplitBy)
	c.checkNewName("to.split_by", t.SplitBy)
}

func (c checker) checkPGP() {
	if from := c.From.PGP; from != nil {
		c.need(*from != Decryption{}, "from.pgp", "needs a key or a passphrase to decrypt with, or a signer")
		c.need(from.Signer != "" || !c.given("from.pgp.signer"), "from.pgp.signer", "is empty")
	}
	to := c.To.PGP
	if to == nil {
		_, ending := CutPGPEnding(c.To.Name)
		c.need(ending == "" || strings.EqualFold(ending, ".asc"),
			"to.name", "ends in %s, but the file would not be encrypted; add to.pgp", ending)
		return
	}
	c.need(to.Recipient != "", "to.pgp.recipient", "is missing; give the public key of whoever will read the files")
	c.need(to.Key != "" || !c.given("to.pgp.key"), "to.pgp.key", "is empty")
	c.only(to.Key != "", "with to.pgp.key", "to.pgp.passphrase")
}
