package format_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/format/input"
)

const (
	postgres = `{"connector":"postgresql","ts_ms":1706659200123,"sequence":"[\"16\",\"9\"]","lsn":9}`
	// ownValues are those of the columns that an event from postgres gives.
	ownColumns = "_op STRING, _position STRING, _changed_at TIMESTAMP"
	ownValues  = `"c","0000000000000010:0000000000000009","2024-01-31T00:00:00.123Z"`
)

func created(after string) string {
	return `{"before":null,"after":` + after + `,"source":` + postgres + `,"op":"c","ts_ms":1}`
}

// typedEvent has one column, v, with a schema of these members.
func typedEvent(members, value string) string {
	side := `{"type":"struct","field":"after","fields":[{"field":"v",` + members + `}]}`
	return `{"schema":{"type":"struct","fields":[` + side + `]},"payload":` + created(`{"v":`+value+"}") + "}\n"
}

var changes = input.Options{Envelope: "debezium"}

func TestDebeziumTypes(t *testing.T) {
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":`
	logical := func(name string) string { return `"type":"int64","name":"io.debezium.` + name + `"` }
	for _, c := range [][4]string{
		{`"type":"string"`, `"2024-01-31"`, "STRING", `"2024-01-31"`},
		{`"type":"int16"`, "null", "INT64", "null"},
		{`"type":"double"`, "1", "FLOAT64", "1"},
		{`"type":"float"`, `"NaN"`, "FLOAT64", `"NaN"`},
		{`"type":"bytes"`, `"AP8="`, "BYTES", `"AP8="`},
		{decimal + `{"scale":"2"}`, `"/wY="`, "NUMERIC", `"-2.5"`},
		{decimal + `{"scale":"0"}`, `"AIA="`, "NUMERIC", `"128"`},
		{decimal + `{"scale":"-2"}`, `"gA=="`, "NUMERIC", `"-12800"`},
		{decimal + `{"scale":"2"}`, "19.99", "NUMERIC", `"19.99"`},
		{decimal + `{"scale":"12"}`, `"BQ=="`, "BIGNUMERIC", `"0.000000000005"`},
		{decimal + `{"scale":"0","connect.decimal.precision":"38"}`,
			`"AQAAAAAAAAAA"`, "BIGNUMERIC", `"18446744073709551616"`},
		{logical("data.VariableScaleDecimal"), `{"scale":1,"value":"DA=="}`, "BIGNUMERIC", `"1.2"`},
		{logical("time.Date"), "-1", "DATE", `"1969-12-31"`},
		{logical("time.Time"), "1500", "TIME", `"00:00:01.5"`},
		{logical("time.MicroTime"), "47045000001", "TIME", `"13:04:05.000001"`},
		{logical("time.Timestamp"), "-1", "DATETIME", `"1969-12-31T23:59:59.999"`},
		{logical("time.MicroTimestamp"), "1529507596945104", "DATETIME", `"2018-06-20T15:13:16.945104"`},
		{logical("time.NanoTimestamp"), "1529507596945104000", "DATETIME", `"2018-06-20T15:13:16.945104"`},
		{logical("time.ZonedTimestamp"), `"2018-06-20T13:37:03+02:00"`, "TIMESTAMP", `"2018-06-20T11:37:03Z"`},
		{logical("time.ZonedTime"), `"10:15:30Z"`, "TIME", `"10:15:30"`},
		{logical("time.IsoDate"), `"2017-09-15Z"`, "DATE", `"2017-09-15"`},
		{logical("time.Year"), "2024", "INT64", "2024"},
		{logical("data.Json"), `"{\"a\": [1, null]}"`, "JSON", `{"a":[1,null]}`},
		{`"type":"map"`, `{"a":"b"}`, "JSON", `{"a":"b"}`},
		{`"type":"array","items":{` + logical("time.Date") + "}", "[0,1]",
			"ARRAY<DATE>", `["1970-01-01","1970-01-02"]`},
		{`"type":"array","items":{"type":"int32"}`, "[1,null]", "JSON", "[1,null]"},
		{`"type":"struct","fields":[{"field":"x","type":"double"}]`, `{"x":1}`, "STRUCT<x FLOAT64>", `{"x":1}`},
	} {
		want := fmt.Sprintf("v %s, %s | %s,%s", c[2], ownColumns, c[3], ownValues)
		check(t, example{name: c[2], text: typedEvent(c[0], c[1]), options: changes, want: want})
	}
}

func TestDebeziumEvents(t *testing.T) {
	const settings = "from.envelope=debezium  columns.select=[v, _op]"
	event := func(op, source string) string {
		return `{"before":{"v":0},"after":{"v":1},"op":"` + op + `","source":` + source + "}\n"
	}
	file := func(text, more, want string) feed { return feed{listed("a", text), settings + more, want} }
	cast := func(into, values, want string) feed {
		var text string
		for value := range strings.FieldsSeq(values) {
			text += created(`{"v":`+value+"}") + "\n"
		}
		return file(text, "  columns.drop=_op  columns.cast.v="+into, want)
	}
	const micros = `"type":"int64","name":"io.debezium.time.MicroTimestamp"`
	checkFeeds(
		t,
		file("null\n"+event("r", postgres)+event("d", postgres)+`{"schema":null,"payload":null}`+"\n"+
			event("m", postgres), "", "v,_op|1,r|0,d"),
		file("["+event("u", postgres)+",null]", "", "v,_op|1,u"),
		file(`{"events":[`+event("u", postgres)+"]}", "  from.records=events", "v,_op|1,u"),
		file(event("c", postgres)+event("t", postgres)+`{"ts_ms":1}`+"\n"+event("c", "{}")+"7\n{\"op\n"+created("null"),
			"", "v,_op|1,c|bad a:2|bad a:3|bad a:4|bad a:5|bad a:6|bad a:7"),
		file(
			typedEvent(micros, "0")+typedEvent(micros, "9223372036825200000"),
			"",
			"v,_op|1970-01-01T00:00:00,c|bad a:2",
		),
		file(typedEvent(micros, "9223372036825200000"), "  columns.cast.v=STRING", "v,_op|infinity,c"),
		file(typedEvent(`"type":"string"`, `"1.234"`), "  columns.cast.v=NUMERIC", "v,_op|1.234,c"),
		file(typedEvent(`"type":"int32"`, "1")+typedEvent(`"type":"double"`, "1.5"), "", "v,_op|1,c|1.5,c"),
		file(created(`{"v":19753}`), "  from.epochs.v=days", "v,_op|2024-01-31,c"),
		cast("DATE", `19753 "2024-02-01"`, "v|2024-01-31|2024-02-01"),
		cast("TIMESTAMP", "1706659200123 1706659200", "v|2024-01-31T00:00:00.123Z|bad a:2"),
		cast("DATETIME", "1706659200000001 -631152000000000 50000000000000",
			"v|2024-01-31T00:00:00.000001|1950-01-01T00:00:00|bad a:3"),
		cast("DATETIME", "1706659200000001 1706659200123", "!column v|from.epochs"),
		cast("DATETIME  from.epochs.v=micros", "1706659200123", "v|1970-01-20T18:04:19.200123"),
		cast("TIME", "47045000001 47045000", "v|13:04:05.000001|bad a:2"),
		cast("NUMERIC", `{"scale":1,"value":"DA=="} "B88="`, "v|1.2|bad a:2"),
	)
}

func TestDebeziumPositionsSortAsTheChangesWereMade(t *testing.T) {
	for _, sources := range [][]string{
		{
			`{"lsn":9}`,
			`{"lsn":100,"sequence":"[null,\"100\"]"}`,
			`{"lsn":null,"sequence":"[\"150\",\"160\"]"}`,
			`{"lsn":120,"sequence":"[\"165\",\"120\"]"}`,
			`{"lsn":130,"sequence":"[\"165\",\"130\"]"}`,
			`{"lsn":9007199254740992}`,
			`{"lsn":9007199254740993}`,
		},
		{
			`{"file":"db.1-bin.000009","pos":900,"row":0}`,
			`{"file":"db.1-bin.000009","pos":1000,"row":2}`,
			`{"file":"db.1-bin.000009","pos":1000,"row":10}`,
			`{"file":"db.1-bin.999999","pos":4,"row":0}`,
			`{"file":"db.1-bin.1000000","pos":4,"row":0}`,
		},
	} {
		text := `{"op":"u","after":{},"source":` + strings.Join(sources, "}\n"+`{"op":"u","after":{},"source":`) + "}"
		lines := must(jobOf(text, changes).run(t.Context())).Lines
		if !slices.IsSorted(lines) || len(slices.Compact(lines)) != len(sources) {
			t.Errorf("got %q", lines)
		}
	}
}

// mixedEvents are of kinds that conflict: with a schema and without, and with values left out.
var mixedEvents = []string{
	typedEvent(`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`, `"/wY="`),
	typedEvent(`"type":"bytes"`, `"AP8="`),
	typedEvent(`"type":"int32"`, "1"),
	typedEvent(`"type":"string"`, `"2024-01-31"`),
	typedEvent(`"type":"double"`, `"NaN"`),
	typedEvent(`"type":"map"`, `{"a":"b"}`),
	typedEvent(`"type":"int32","name":"io.debezium.time.Date"`, "3"),
	typedEvent(`"type":"array","items":{"type":"int32"}`, "[1]"),
	typedEvent(`"type":"int32"},{"field":"w","type":"boolean"`, `2,"w":true`),
	created(`{"v":1.5,"w":[1]}`) + "\n",
	created(`{"v":"x"}`) + "\n",
	created(`{"v":{"a":1}}`) + "\n",
	created(`{"v":null}`) + "\n",
	`{"op":"u","source":{"lsn":1},"after":{"x":"__debezium_unavailable_value","v":1,"y":2}}` + "\n",
	`{"op":"u","source":{"lsn":1},"after":{"z":1,"x":["__debezium_unavailable_value"]}}` + "\n",
	"null\n",
}

func TestDebeziumTypesDoNotDependOnTheShards(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		text := ""
		for range 2 + r.IntN(4) {
			text += mixedEvents[r.IntN(len(mixedEvents))]
		}
		checkShards(t, jobOf(text, input.Options{Envelope: "debezium", Omissions: true}), 50+r.IntN(400))
	}
}

func FuzzDebezium(f *testing.F) {
	for i := range mixedEvents {
		f.Add(mixedEvents[i]+mixedEvents[(i+9)%len(mixedEvents)], uint8(9))
	}
	f.Add(typedEvent(`"type":"array","items":{"type":"int64","name":"io.debezium.time.MicroTime"}`, "[1,2]"), uint8(90))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		checkShards(t, jobOf(text, changes), 1+int(size)+len(text)/4)
	})
}
