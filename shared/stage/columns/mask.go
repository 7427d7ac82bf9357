package columns

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/stage"
)

// repeatNumber ends the name of a column whose header another has too.
var repeatNumber = regexp.MustCompile(`_\d+$`)

// withMasksAsText has the readers give each masked column as it is spelled, which is what a cast to STRING does.
func withMasksAsText(columns config.Columns) config.Columns {
	columns.Cast = slices.Clip(columns.Cast)
	for _, mask := range columns.Mask {
		columns.Cast = append(columns.Cast, config.Pair{Key: mask.Column, Value: string(schema.String)})
	}
	return columns
}

func (c compiling) mask() error {
	for _, mask := range c.settings.Mask {
		if err := c.checkRepeats(mask.Column); err != nil {
			return err
		}
		i := c.Columns.Named(mask.Column)
		if i < 0 {
			if err := c.checkUnmasked(mask.Column); err != nil {
				return err
			}
			continue
		}
		if column := c.Columns[i]; column.Type != schema.String || column.Repeated {
			const format = "columns.mask: column %s is %s; only single values can be masked, so select them or drop it"
			return failure.New(format, column.Name, column.TypeName())
		}
		c.Columns[i].MaxLength = 0
		c.AddOpener(masking(mask, i))
	}
	return nil
}

// checkUnmasked lets an input lack a masked column only if its values cannot have come under another name.
func (c compiling) checkUnmasked(name string) error {
	inputName := c.settings.oldName(name)
	if len(c.In.All) == 0 || schema.Among(c.In.All, inputName) {
		return nil
	}
	isNew := func(column schema.Field) bool { return !schema.Among(c.In.Known, column.Name) }
	if schema.Among(c.In.Known, name) && !slices.ContainsFunc(c.Kept(), isNew) {
		return nil
	}
	return failure.New("columns.mask: the input has no column %s, so its values may be in another; "+
		"check the name, and bring a nested field up with columns.select", inputName)
}

// checkRepeats refuses a second column of a masked one's name, which is read as email_2.
func (c compiling) checkRepeats(name string) error {
	for _, column := range c.Kept() {
		stem := repeatNumber.ReplaceAllString(column.Name, "")
		isMasked := func(mask config.Mask) bool { return schema.SameName(mask.Column, column.Name) }
		isRepeat := stem != column.Name && schema.SameName(stem, c.settings.oldName(name))
		if isRepeat && !slices.ContainsFunc(c.settings.Mask, isMasked) {
			return failure.New("columns.mask: %s may be a second %s; mask, rename or drop it", column.Name, stem)
		}
	}
	return nil
}

// masker appends the masked form of a text.
type masker func(dst, text []byte) []byte

func masking(mask config.Mask, place int) stage.Opener {
	return func(context.Context, *stage.Flow) (stage.Step, error) {
		apply, err := maskerOf(mask)
		var masked rows.Texts
		return func(f *stage.Frame) error {
			f.Columns[place] = maskAll(f.Columns[place], apply, &masked)
			return nil
		}, err
	}
}

func maskerOf(mask config.Mask) (masker, error) {
	if mask.KeepLast != nil {
		return keepingLast(*mask.KeepLast), nil
	}
	if _, err := mask.Hash.Reveal("columns.mask." + mask.Column + ".hash"); err != nil {
		return nil, err
	}
	if mask.Hash.Line() == "" {
		return nil, failure.New("columns.mask.%s needs keep_last, or a key in hash", mask.Column)
	}
	mac := hmac.New(sha256.New, []byte(mask.Hash.Line()))
	sum := make([]byte, 0, sha256.Size)
	return func(dst, text []byte) []byte {
		mac.Reset()
		mac.Write(text)
		return hex.AppendEncode(dst, mac.Sum(sum))
	}, nil
}

// keepingLast stars the whole of a text that would otherwise show whole.
func keepingLast(kept int) masker {
	return func(dst, text []byte) []byte {
		stars := utf8.RuneCount(text)
		if stars > kept {
			stars -= kept
		}
		for range stars {
			_, size := utf8.DecodeRune(text)
			dst = append(dst, '*')
			text = text[size:]
		}
		return append(dst, text...)
	}
}

// maskAll keeps NULL. What it gives is valid until masked is used again.
func maskAll(values arrow.Array, apply masker, masked *rows.Texts) arrow.Array {
	texts := rows.Texts{Offsets: rows.Offsets(values), Data: rows.Bytes(values)}
	present := rows.Valid(values)
	valid := make([]byte, values.Len()/8+1)
	masked.Reset()
	for row := range values.Len() {
		if present.At(row) {
			valid[row/8] |= 1 << (row % 8)
			masked.Data = apply(masked.Data, texts.At(row))
		}
		masked.End()
	}
	masked.Data = rows.Reserve(masked.Data, rows.Slack)
	return rows.NewBytes(values.DataType(), masked.Offsets, masked.Data, valid)
}
