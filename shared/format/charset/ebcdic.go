package charset

import (
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// variants are the bytes in which the Latin code pages of EBCDIC differ.
const variants = "\x43\x44\x47\x48\x49\x4a\x4f\x51\x54\x58\x59\x5a\x5b\x5f\x63\x67\x69\x6a\x70\x71\x79\x7b\x7c\x80" +
	"\x8c\x8e\x90\x9c\x9e\x9f\xa0\xa1\xac\xad\xae\xb0\xb1\xb5\xba\xbb\xbc\xbd\xbe\xc0\xcc\xcd\xd0\xdc\xdd\xe0\xec\xfc"

// ebcdicPages have the characters of the variants. Each has a later twin, with the euro in place of ¤.
var ebcdicPages = []struct{ number, withEuro, chars string }{
	{"037", "1140", "äàåçñ¢|éèìß!$¬ÄÅÑ¦øÉ`#@Øðþ°æÆ€µ~ÐÝÞ^£§[]¯¨´{öò}üù\\ÖÜ"},
	{"273", "1141", "{àåçñÄ!éèì~Ü$^[ÅÑöøÉ`#§Øðþ°æÆ€µßÐÝÞ¢£@¬|¯¨´ä¦òü}ùÖ\\]"},
	{"277", "1142", "äà}çñ#!éèìß€Å^Ä$Ñø¦É`ÆØ@ðþ°{[]µüÐÝÞ¢£§¬|¯¨´æöòå~ù\\ÖÜ"},
	{"278", "1143", "{à}çñ§!`èìß€Å^#$Ñöø\\éÄÖØðþ°æÆ]µüÐÝÞ¢£[¬|¯¨´ä¦òå~ùÉ@Ü"},
	{"280", "1144", "ä{å\\ñ°!]}~ßé$^ÄÅÑòøÉù£§Øðþ[æÆ€µìÐÝÞ¢#@¬|¯¨´àö¦èü`çÖÜ"},
	{"284", "1145", "äàåç¦[|éèìß]$¬ÄÅ#ñøÉ`Ñ@Øðþ°æÆ€µ¨ÐÝÞ¢£§^!¯~´{öò}üù\\ÖÜ"},
	{"285", "1146", "äàåçñ$|éèìß!£¬ÄÅÑ¦øÉ`#@Øðþ°æÆ€µ¯ÐÝÞ¢[§^]~¨´{öò}üù\\ÖÜ"},
	{"297", "1147", "ä@å\\ñ°!{}ìß§$^ÄÅÑùøÉµ£àØðþ[æÆ€`¨ÐÝÞ¢#]¬|¯~´éöòèü¦çÖÜ"},
	{"500", "1148", "äàåçñ[!éèìß]$^ÄÅÑ¦øÉ`#@Øðþ°æÆ€µ~ÐÝÞ¢£§¬|¯¨´{öò}üù\\ÖÜ"},
	{"871", "1149", "äàåçñÞ!éèìßÆ$ÖÄÅÑ¦øÉð#ÐØ`{°}]€µö@Ý[¢£§¬|¯¨\\þ~òæüù´^Ü"},
	{"1047", "", "äàåçñ¢|éèìß!$^ÄÅÑ¦øÉ`#@Øðþ°æÆ¤µ~Ð[Þ¬£§Ý¨¯]´{öò}üù\\ÖÜ"},
}

// ebcdicName reads spellings such as ibm037, IBM-1047 and cp500. EBCDIC alone is the most common page.
func ebcdicName(setting string) string {
	if setting == "ebcdic" {
		return "ibm037"
	}
	for _, prefix := range []string{"ibm", "cp"} {
		number, found := strings.CutPrefix(setting, prefix)
		number = strings.TrimLeft(number, "-0")
		if number == "37" {
			number = "037"
		}
		if found && number != "" && ebcdicChars("ibm"+number) != nil {
			return "ibm" + number
		}
	}
	return ""
}

func ebcdicChars(name string) *[256]rune {
	const newLine = 0x15 // Mainframes end lines with it.
	for _, page := range ebcdicPages {
		own := page.chars
		if name == "ibm"+page.number {
			own = strings.Replace(own, "€", "¤", 1)
		} else if name != "ibm"+page.withEuro {
			continue
		}
		chars := charsOf(charmap.CodePage037)
		for i, char := range []rune(own) {
			chars[variants[i]] = char
		}
		chars[newLine] = '\n'
		return chars
	}
	return nil
}
