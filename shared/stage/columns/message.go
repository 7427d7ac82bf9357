package columns

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/stage"
)

// messageOf gives the message that a row came in. A row of a file has the zero one.
func messageOf(f *stage.Frame, row int) (message source.Message) {
	if len(f.Part.File.Messages) > 0 {
		message, _ = f.Part.File.MessageAt(f.Line(row))
	}
	return message
}

func messageIDs(f *stage.Frame) error {
	ids := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range f.Count {
		if id := messageOf(f, row).ID; id != "" {
			ids.Append(id)
		} else {
			ids.AppendNull()
		}
	}
	f.Columns = append(f.Columns, ids.NewArray())
	return nil
}

func publishTimes(f *stage.Frame) error {
	kind := schema.Field{Type: schema.Timestamp}.ArrowType().(*arrow.TimestampType)
	times := array.NewTimestampBuilder(memory.DefaultAllocator, kind)
	for row := range f.Count {
		if at := messageOf(f, row).Published; !at.IsZero() {
			times.Append(arrow.Timestamp(at.UnixMicro()))
		} else {
			times.AppendNull()
		}
	}
	f.Columns = append(f.Columns, times.NewArray())
	return nil
}
