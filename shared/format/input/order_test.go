package input

import (
	"cmp"
	"testing"
)

func TestNamesCompareAsPeopleCount(t *testing.T) {
	ascending := []string{
		"", "2024/9/30.csv", "2024/10/1.csv", "a", "a-1", "a01", "a1", "a1.csv", "a01b", "a2", "a010", "a10",
		"a99999999999999999998", "a100000000000000000000", "a_", "b",
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := CompareNames(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q gives %d", a, b, got)
			}
		}
	}
}
