package bq

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/bqsluice/sluice/shared/data/schema"
)

// canonical gives the Read API's values the engine's Arrow type. The two differ in the names and
// nullability of members, in the scale of decimals that were declared with one, and in INTERVAL
// and RANGE, which become text.
func canonical(data arrow.ArrayData, f schema.Field) arrow.ArrayData {
	want := f.ArrowType()
	if have, ok := data.DataType().(arrow.DecimalType); ok &&
		(have.ID() != want.ID() || have.GetScale() != want.(arrow.DecimalType).GetScale()) {
		return rescale(array.MakeFromData(data), want.(arrow.DecimalType))
	}
	if id := data.DataType().ID(); want.ID() == arrow.STRING && id != arrow.STRING {
		return spellSpans(array.MakeFromData(data))
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		if f.Repeated {
			children[i] = canonical(child, f.Element())
		} else {
			children[i] = canonical(child, f.Fields[i])
		}
	}
	return array.NewData(want, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func rescale(values arrow.Array, want arrow.DecimalType) arrow.ArrayData {
	by := want.GetScale() - values.DataType().(arrow.DecimalType).GetScale()
	builder := array.NewBuilder(memory.DefaultAllocator, want)
	for i := range values.Len() {
		narrow, isNarrow := values.(*array.Decimal128)
		switch {
		case values.IsNull(i):
			builder.AppendNull()
		case want.ID() == arrow.DECIMAL128:
			builder.(*array.Decimal128Builder).Append(narrow.Value(i).IncreaseScaleBy(by))
		case isNarrow:
			builder.(*array.Decimal256Builder).Append(decimal256.FromDecimal128(narrow.Value(i)).IncreaseScaleBy(by))
		default:
			builder.(*array.Decimal256Builder).Append(values.(*array.Decimal256).Value(i).IncreaseScaleBy(by))
		}
	}
	return builder.NewArray().Data()
}
