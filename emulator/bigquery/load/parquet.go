package load

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pq "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// parquetReader lets DuckDB read the files, and reads their footers to type them as BigQuery does.
type parquetReader struct{ *loader }

func readFooter(s source) *metadata.FileMetaData {
	in, err := file.OpenParquetFile(s.path, false)
	if err != nil {
		refuse("Error while reading data, error message: Input file is not in Parquet format (%v). File: %s",
			err, s.uri)
	}
	defer func() { _ = in.Close() }()
	footer := in.MetaData()
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Columns {
			if chunk.MetaData != nil && compress.Compression(chunk.MetaData.Codec) == compress.Codecs.Brotli {
				refuse("Error while reading data, error message: Brotli compression is not supported. File: %s", s.uri)
			}
		}
	}
	return footer
}

func (r parquetReader) detect() (columns schema.Schema) {
	root := readFooter(r.last()).Schema.Root()
	for i := range root.NumFields() {
		columns = append(columns, r.typeOf(root.Field(i)))
	}
	return columns
}

func (r parquetReader) read(columns schema.Schema) (all []translate.Rows) {
	var selects []string
	paths := map[string][]string{} // by the select that reads them
	agreed := agreement{}
	for _, s := range r.sources {
		footer := readFooter(s)
		agreed.check(s, footer.Schema.Root())
		rows := r.convertFile(s, footer.Schema.Root(), columns)
		// Files are read together only if their types are equal: DuckDB would cast to the first's.
		key := rows.SQL + "\x00" + footer.Schema.String()
		if paths[key] == nil {
			all, selects = append(all, rows), append(selects, key)
		}
		paths[key] = append(paths[key], r.withoutAnnotations(s, footer))
	}
	for i := range all {
		all[i].SQL = strings.Replace(all[i].SQL, "\x00", duck.ReadParquet(paths[selects[i]]), 1)
	}
	return all
}

// agreement is what the files of one load must have in common: each column's mode and, among the
// files of a wildcard, the columns' order.
type agreement map[[2]string]string

func (a agreement) check(s source, root *pq.GroupNode) {
	settle := func(what, of, is string) {
		key := [2]string{what, of}
		if a[key] = cmp.Or(a[key], is); a[key] != is {
			refuse(
				"Error while reading data, error message: incompatible files: "+
					"the %s of %s is %s here, but %s in another. File: %s",
				what,
				of,
				is,
				a[key],
				s.uri,
			)
		}
	}
	names := make([]string, root.NumFields())
	for i := range names {
		names[i] = strings.ToLower(root.Field(i).Name())
		settle("mode", names[i], root.Field(i).RepetitionType().String())
	}
	settle("column order", s.pattern, strings.Join(names, ", "))
}

// convertFile selects a file's columns. A NUL in the query stands for the files to read.
func (r parquetReader) convertFile(s source, root *pq.GroupNode, columns schema.Schema) (rows translate.Rows) {
	var values, aliases []string
	err := failure.Catch(func() {
		for i := range root.NumFields() {
			aliases = append(aliases, "p"+strconv.Itoa(i))
			if f, ok := r.match(root.Field(i), columns); ok {
				values = append(values, r.convert(root.Field(i), aliases[i], f)+" AS "+duck.Name(len(values)))
				rows.Columns = append(rows.Columns, f)
			}
		}
	})
	if err != nil {
		refuse("Error while reading data, error message: %v. File: %s", err, s.uri)
	}
	rows.SQL = "SELECT " + cmp.Or(strings.Join(values, ", "), "1") + " FROM \x00 AS file (" +
		strings.Join(aliases, ", ") + ")"
	return rows
}

func (r parquetReader) match(node pq.Node, columns schema.Schema) (schema.Field, bool) {
	f, ok := columns.Find(node.Name())
	if !ok && !r.config.IgnoreUnknownValues {
		refuse("Parquet column '%s' is not in the schema of the job or of its last file", node.Path())
	}
	return f, ok
}

// elementOf returns the element of a LIST or the entry of a MAP, if the job takes that for an array.
func (r parquetReader) elementOf(node pq.Node) pq.Node {
	group, isGroup := node.(*pq.GroupNode)
	options := r.config.ParquetOptions
	switch {
	case !isGroup || options == nil || group.NumFields() != 1:
	case isMap(node) && options.MapTargetType == "ARRAY_OF_STRUCT":
		return group.Field(0)
	case isList(node) && options.EnableListInference:
		return listElement(group)
	}
	return nil
}

func isList(node pq.Node) bool { return node.ConvertedType() == pq.ConvertedTypes.List }
func isMap(node pq.Node) bool  { return node.ConvertedType() == pq.ConvertedTypes.Map }

// listElement follows Parquet's rules for lists of three levels, and for older ones of two.
func listElement(list *pq.GroupNode) pq.Node {
	inner, ok := list.Field(0).(*pq.GroupNode)
	if ok && inner.NumFields() == 1 && inner.Name() != "array" && inner.Name() != list.Name()+"_tuple" {
		return inner.Field(0)
	}
	return list.Field(0)
}

func (r parquetReader) typeOf(node pq.Node) (f schema.Field) {
	if element := r.elementOf(node); element != nil {
		if f = r.typeOf(element); r.elementOf(element) != nil {
			refuse("Parquet column '%s' is an array of arrays, which BigQuery cannot hold", node.Path())
		}
		f.Name, f.Repeated, f.Required = node.Name(), true, false
		return f
	}
	f = schema.Field{
		Name:     node.Name(),
		Type:     schema.Struct,
		Required: node.RepetitionType() == parquet.Repetitions.Required,
		Repeated: node.RepetitionType() == parquet.Repetitions.Repeated,
	}
	if group, ok := node.(*pq.GroupNode); ok {
		for i := range group.NumFields() {
			f.Fields = append(f.Fields, r.typeOf(group.Field(i)))
		}
		return f
	}
	f.Type = r.scalarType(node.(*pq.PrimitiveNode))
	return f
}

// convert spells the value of a node, which DuckDB reads as sql, as a value of f.
func (r parquetReader) convert(node pq.Node, sql string, f schema.Field) string {
	element := r.elementOf(node)
	switch {
	case element != nil && isMap(node):
		sql = "map_entries(" + sql + ")"
	case element == nil && node.RepetitionType() == parquet.Repetitions.Repeated:
		element = node
	case element == nil && f.Repeated && (isList(node) || isMap(node)):
		return duck.Literal([]any{}, f) // as BigQuery does, silently, without enableListInference
	}
	if (element != nil) != f.Repeated {
		refuse("Parquet column '%s' and field %s differ in whether they repeat", node.Path(), f.Name)
	}
	if element == nil {
		return r.convertOne(node, sql, f)
	}
	name := fmt.Sprintf("element%d", len(node.Path()))
	return "list_transform(" + sql + ", lambda " + name + ": " + r.convertOne(element, name, f.Element()) + ")"
}

func (r parquetReader) convertOne(node pq.Node, sql string, f schema.Field) string {
	group, isGroup := node.(*pq.GroupNode)
	if isGroup != (f.Type == schema.Struct) {
		refuse("Parquet column '%s' does not match the type %s of field %s", node.Path(), f.Type, f.Name)
	}
	if !isGroup {
		return r.convertScalar(node.(*pq.PrimitiveNode), sql, f)
	}
	members := make([]string, len(f.Fields))
	for i, member := range f.Fields {
		members[i] = duck.Literal(nil, member)
	}
	for i := range group.NumFields() {
		child, part := group.Field(i), fmt.Sprintf("struct_extract_at(%s, %d)", sql, i+1)
		// DuckDB leaves out the levels of a LIST or MAP that the job wants kept.
		if isMap(node) {
			part = "map_entries(" + sql + ")"
		} else if isList(node) ||
			node.Parent() != nil && isList(node.Parent()) && listElement(node.Parent().(*pq.GroupNode)) != node {
			part = sql
		}
		if member, ok := r.match(child, f.Fields); ok {
			members[f.Fields.Index(member.Name)] = r.convert(child, part, member)
		}
	}
	if node.RepetitionType() == parquet.Repetitions.Repeated {
		return duck.Struct(members)
	}
	return "CASE WHEN " + sql + " IS NOT NULL THEN " + duck.Struct(members) + " END"
}
