package workbook

import (
	"fmt"
	"unicode/utf8"

	"github.com/bqsluice/sluice/shared/data/schema"
)

const declaration = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"

// The cell styles, in the order of styles.xml.
const (
	dateStyle = iota + 1
	timeStyle
	dateTimeStyle
	integerStyle
)

type part struct{ name, content string }

// parts are the archive's files. The last is the start of the sheet.
func parts() []part {
	const (
		formats   = "http://schemas.openxmlformats.org/"
		main      = `xmlns="` + formats + `spreadsheetml/2006/main"`
		relation  = formats + "officeDocument/2006/relationships"
		relations = `<Relationships xmlns="` + formats + `package/2006/relationships">`
		media     = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	)
	return []part{
		{"[Content_Types].xml", `<Types xmlns="` + formats + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + media + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + media + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + media + `worksheet+xml"/></Types>`},
		{"_rels/.rels", relations +
			`<Relationship Id="rId1" Type="` + relation + `/officeDocument" Target="xl/workbook.xml"/>` +
			`</Relationships>`},
		{"xl/workbook.xml", `<workbook ` + main + ` xmlns:r="` + relation + `">` +
			`<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relations +
			`<Relationship Id="rId1" Type="` + relation + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="rId2" Type="` + relation + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/styles.xml", `<styleSheet ` + main + `>` +
			`<numFmts count="3"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>` +
			`<numFmt numFmtId="165" formatCode="hh:mm:ss"/>` +
			`<numFmt numFmtId="166" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>` +
			`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
			`<fills count="2"><fill><patternFill patternType="none"/></fill>` +
			`<fill><patternFill patternType="gray125"/></fill></fills>` +
			`<borders count="1"><border/></borders>` +
			`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
			`<cellXfs count="5">` + style(0) + style(164) + style(165) + style(166) + style(1) + `</cellXfs>` +
			`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`},
		{"xl/worksheets/sheet1.xml", `<worksheet ` + main + `>`},
	}
}

func style(numberFormat int) string {
	return fmt.Sprintf(`<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`,
		numberFormat)
}

// appendWidths makes columns wide enough for their names, and for dates, which Excel would show as ####.
func appendWidths(xml []byte, columns schema.Schema) []byte {
	if len(columns) == 0 {
		return xml
	}
	widths := map[schema.Type]int{schema.Int64: 16, schema.String: 20, schema.DateTime: 20, schema.Timestamp: 27}
	xml = append(xml, "<cols>"...)
	for i, field := range columns {
		width := max(12, widths[field.Type], min(utf8.RuneCountInString(field.Name)+2, 60))
		xml = fmt.Appendf(xml, `<col min="%d" max="%d" width="%d" customWidth="1"/>`, i+1, i+1, width)
	}
	return append(xml, "</cols>"...)
}
