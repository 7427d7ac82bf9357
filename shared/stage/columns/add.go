package columns

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/stage"
)

// addColumns applies columns.add, apart from what SQL or a lookup gives.
func addColumns(program *stage.Program, s settings, values params.Set) error {
	for _, addition := range s.Add {
		column := schema.Field{Name: addition.Name, Type: schema.String}
		switch {
		case addition.SQL != "" || addition.Lookup != "":
			continue
		case addition.Meta == "line":
			column.Type = schema.Int64
			program.NumbersLines = true
			program.AddStep(numberLines)
		case addition.Meta == "file":
			nameOf := func(file source.File) (arrow.Array, error) { return params.Parse(column, file.Name()) }
			program.AddOpener(stage.Constant(nameOf))
		case addition.Meta == "sheet":
			program.AddOpener(stage.OfPart(sheetOf))
		case addition.Meta == "message_id":
			program.AddStep(messageIDs)
		case addition.Meta == "publish_time":
			column.Type = schema.Timestamp
			program.AddStep(publishTimes)
		default:
			typed, value, err := valueOf(addition, s, values)
			if err != nil {
				return err
			}
			column = typed
			program.AddOpener(stage.Constant(func(file source.File) (arrow.Array, error) {
				if _, isOwn := file.Params[addition.Param]; isOwn {
					return ownValueOf(addition, s, values, file)
				}
				return value, nil
			}))
		}
		if err := program.AddColumn("columns.add", column); err != nil {
			return err
		}
	}
	return nil
}

// ownValueOf is valueOf for a parameter that differs among the files of a run.
func ownValueOf(addition config.Addition, s settings, values params.Set, file source.File) (arrow.Array, error) {
	shared, _ := values.Find(addition.Param)
	declared := map[string]config.Param{addition.Param: {Type: string(shared.Field.Type)}}
	own, err := params.Resolve(declared, nil, map[string]string{addition.Param: file.Params[addition.Param]})
	if err != nil {
		return nil, err
	}
	_, value, err := valueOf(addition, s, own)
	return value, err
}

// valueOf gives the column and the one value of an addition that is written out, or is a parameter.
func valueOf(addition config.Addition, s settings, values params.Set) (schema.Field, arrow.Array, error) {
	var column schema.Field
	var text string
	if addition.Value != nil {
		column.Type = schema.Type(addition.Value.Type)
		text = addition.Value.Text
	} else {
		param, given := values.Find(addition.Param + addition.Meta)
		if !given {
			return column, nil, failure.New("columns.add.%s needs the parameter %s", addition.Name, addition.Param)
		}
		column.Type = param.Field.Type
		text = param.Values[0]
	}
	if cast, isCast := s.castOf(addition.Name); isCast {
		column = cast
	}
	column.Name = addition.Name
	value, err := params.Parse(column, text)
	if err != nil {
		return column, nil, failure.New("columns.add.%s: %w", addition.Name, err)
	}
	return column, value, nil
}

func sheetOf(part *stage.Part) (arrow.Array, error) {
	column := schema.Field{Type: schema.String}
	if part.Sheet == "" {
		return rows.NewNulls(column.ArrowType(), 1), nil
	}
	return params.Parse(column, part.Sheet)
}

func numberLines(f *stage.Frame) error {
	lines := make([]int64, f.Count)
	for row := range lines {
		lines[row] = f.Part.LinesBefore + f.Line(row)
	}
	f.Columns = append(f.Columns, rows.NewFixed(arrow.PrimitiveTypes.Int64, lines, nil))
	return nil
}
