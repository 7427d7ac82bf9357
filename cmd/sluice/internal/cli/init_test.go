package cli

import "testing"

func TestAFeedIsNamedWithoutItsDate(t *testing.T) {
	for file, want := range map[string]string{
		"orders_20240301.csv":               "orders",
		"orders-2024-03-01T060000Z.json.gz": "orders",
		"2024-03-01 orders.csv":             "orders",
		"orders_01.03.2024.csv":             "orders",
		"orders_202403_eu.csv":              "orders_eu",
		"orders20240301120000.csv":          "orders",
		"20240301.csv":                      "data",
		"form_1099.csv":                     "form_1099",
		"sku_120240301.csv":                 "sku_120240301",
	} {
		if got := feedName(file); got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}
