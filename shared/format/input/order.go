package input

import (
	"cmp"
	"strings"
)

// CompareNames takes each run of digits as a number. Names that differ only in leading zeros compare as text.
func CompareNames(a, b string) int {
	for restA, restB := a, b; restA != "" && restB != ""; {
		numberA, numberB := leadingDigits(restA), leadingDigits(restB)
		order := cmp.Compare(restA[0], restB[0])
		if numberA != "" && numberB != "" {
			order = compareNumbers(numberA, numberB)
		}
		restA, restB = restA[max(len(numberA), 1):], restB[max(len(numberB), 1):]
		if order == 0 && (restA == "" || restB == "") {
			order = cmp.Compare(len(restA), len(restB))
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(a, b)
}

func leadingDigits(text string) string {
	end := 0
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	return text[:end]
}

func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
