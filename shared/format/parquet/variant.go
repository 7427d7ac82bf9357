package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// variant turns a VARIANT group into JSON. Each value has its keys in metadata, and is encoded in
// value, or shredded into the ordinary columns of typed_value, or for an object both.
type variant struct {
	leaf    *typed.Leaf
	stored  schema.Field
	decoder variantDecoder
}

// asVariant makes a group's node that of a JSON column, unless it lacks what a VARIANT has.
func asVariant(group *node) *node {
	stored := group.shape.Decoded()
	if metadata, _ := stored.Fields.Find("metadata"); metadata.TypeName() != string(schema.Bytes) {
		return group
	}
	v := &variant{leaf: typed.Plain(schema.JSON), stored: stored}
	return &node{
		shape:    &typed.Shape{Name: stored.Name, Leaf: v.leaf},
		children: []*node{group},
		leaves:   group.leaves,
		variant:  v,
	}
}

func (v *variant) toJSON(stored rows.Checked) rows.Checked {
	group, texts := stored.Values.(*array.Struct), &v.leaf.Texts
	metadata := group.Field(v.stored.Fields.Index("metadata")).(*array.Binary)
	for row := range group.Len() {
		if group.IsValid(row) {
			v.decoder.start(metadata.Value(row), texts.Data)
			if !v.shredded(v.stored, group, row) {
				v.decoder.json = append(v.decoder.json, "null"...)
			}
			if v.decoder.misfit != "" {
				v.leaf.Misfit(texts.Len(), "%s", v.decoder.misfit)
			}
			texts.Data = v.decoder.json
			texts.End()
		}
	}
	converted := v.leaf.Take(group.Len(), rows.Valid(group).Copy(group.Len()))
	converted.Misfits = rows.MergeMisfits(stored.Misfits, converted.Misfits)
	return converted
}

// shredded appends the value of a group of value and typed_value, and reports whether it has one.
func (v *variant) shredded(field schema.Field, values arrow.Array, row int) bool {
	group, ok := values.(*array.Struct)
	if !ok {
		typed.Corrupt("a VARIANT is not shredded as the format says")
	}
	var encoded []byte
	if i := field.Fields.Index("value"); i >= 0 && group.IsValid(row) && group.Field(i).IsValid(row) {
		encoded = group.Field(i).(*array.Binary).Value(row)
	}
	d, i := &v.decoder, field.Fields.Index("typed_value")
	if i < 0 || group.IsNull(row) || group.Field(i).IsNull(row) {
		if encoded != nil {
			d.value(encoded, 0)
		}
		return encoded != nil
	}
	field = field.Fields[i]
	if _, object := group.Field(i).(*array.Struct); encoded != nil && (!object || encoded[0]&3 != variantObject) {
		typed.Corrupt("a VARIANT has two values")
	}
	switch parts := group.Field(i).(type) {
	case *array.Struct:
		d.json = append(d.json, '{')
		for m, member := range field.Fields {
			before := len(d.json)
			if d.key([]byte(member.Name)); !v.shredded(member, parts.Field(m), row) {
				d.json = d.json[:before]
			}
		}
		if encoded != nil {
			d.members(encoded, 0, field.Fields.Names())
		}
		d.json = append(d.json, '}')
	case *array.List:
		d.json = append(d.json, '[')
		for at, end := parts.ValueOffsets(row); at < end; at++ {
			if d.comma(); !v.shredded(field.Element(), parts.ListValues(), int(at)) {
				d.json = append(d.json, "null"...)
			}
		}
		d.json = append(d.json, ']')
	default:
		d.scalar(field, parts, row)
	}
	return true
}

// scalar appends a typed value. A decimal is a JSON number, as it most likely was before it was a VARIANT.
func (d *variantDecoder) scalar(field schema.Field, values arrow.Array, row int) {
	if field.Type == schema.Numeric || field.Type == schema.BigNumeric {
		d.json = append(d.json, render.Text(field, values, row)...)
	} else {
		d.json = render.AppendJSON(d.json, field, values, row)
	}
}
