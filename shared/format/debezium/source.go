package debezium

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bqsluice/sluice/shared/config"
)

var errNoPosition = errors.New("the event's source has neither the lsn of Postgres nor the file and pos of MySQL, " +
	"so its place among the changes is unknown")

// origin is what an event's source says of its place in the database's log.
type origin struct{ lsn, sequence, file, pos, row, millis, micros gjson.Result }

func (o *origin) take(key, value gjson.Result) bool {
	switch key.Str {
	case "lsn":
		o.lsn = value
	case "sequence":
		o.sequence = value
	case "file":
		o.file = value
	case "pos":
		o.pos = value
	case "row":
		o.row = value
	case "ts_ms":
		o.millis = value
	case "ts_us":
		o.micros = value
	}
	return true
}

// appendSource spells the members for an event's position and time.
func appendSource(out []byte, source gjson.Result, isSnapshot bool) ([]byte, error) {
	var o origin
	source.ForEach(o.take)
	numbers, known := o.position()
	if !known {
		return out, errNoPosition
	}
	out = append(out, `,"`+config.PositionColumn+`":`...)
	separator := byte('"')
	for _, number := range numbers {
		var bytes [8]byte
		binary.BigEndian.PutUint64(bytes[:], number)
		out, separator = hex.AppendEncode(append(out, separator), bytes[:]), ':'
	}
	out = append(out, `","`+config.ChangedAtColumn+`":`...)
	switch {
	case isSnapshot && o.file.Exists() && o.millis.Type == gjson.Number:
		// MySQL's log may have whole seconds, and a change must not seem older than the snapshot before it.
		return appendMoment(out, o.millis.Int()/1000, time.Second, time.RFC3339Nano), nil
	case o.micros.Type == gjson.Number:
		return appendMoment(out, o.micros.Int(), time.Microsecond, time.RFC3339Nano), nil
	case o.millis.Type == gjson.Number:
		return appendMoment(out, o.millis.Int(), time.Millisecond, time.RFC3339Nano), nil
	}
	return append(out, "null"...), nil
}

// position gives numbers that sort as the changes of one row were made.
func (o *origin) position() (numbers []uint64, known bool) {
	if o.file.Type == gjson.String && o.pos.Type == gjson.Number {
		log, err := strconv.ParseUint(strings.TrimPrefix(path.Ext(o.file.Str), "."), 10, 64)
		return []uint64{log, o.pos.Uint(), o.row.Uint()}, err == nil
	}
	// The sequence is the last commit's LSN and the change's own. An incremental snapshot's rows have only that.
	// A transaction's changes may have LSNs from before such a row was read, though it commits afterwards.
	var lastCommit, own gjson.Result
	if pair := gjson.Parse(o.sequence.Str).Array(); len(pair) == 2 {
		lastCommit, own = pair[0], pair[1]
	}
	if o.lsn.Type == gjson.Number {
		own = o.lsn
	}
	known = own.Type != gjson.Null || lastCommit.Type != gjson.Null
	return []uint64{max(lastCommit.Uint(), own.Uint()), own.Uint()}, known
}

const unavailable = "__debezium_unavailable_value"

// placeholders are the spellings of a large value that Postgres left out of its log since it did not change.
var placeholders = sync.OnceValue(func() map[string]bool {
	text := strconv.Quote(unavailable)
	encoded := strconv.Quote(base64.StdEncoding.EncodeToString([]byte(unavailable)))
	hstore := "{" + text + ":" + text + "}"
	numbers := strings.ReplaceAll(fmt.Sprintf("%d", []byte(unavailable)), " ", ",")
	const uuids = `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]` // Java's UUID of that name.
	spellings := map[string]bool{}
	for _, spelling := range []string{
		text, encoded, "[" + text + "]", "[" + encoded + "]", hstore, strconv.Quote(hstore), numbers, uuids,
	} {
		spellings[spelling] = true
	}
	return spellings
})

func isUnavailable(value string) bool {
	const longest = 1 << 10 // with the spaces of indented JSON
	if len(value) < len(unavailable) || len(value) > longest {
		return false
	}
	if value[0] != '"' {
		value = strings.Join(strings.Fields(value), "")
	}
	return placeholders()[value]
}
