package pattern

import (
	"fmt"
	"testing"
	"time"
)

func TestGlob(t *testing.T) {
	for _, c := range []struct{ glob, name, want string }{
		{"gs://b/{shop}/*.csv", "gs://b/north/a.csv", "map[shop:north] true"},
		{"gs://b/{shop}/*.csv", "gs://b/north/deep/a.csv", "map[] false"},
		{"gs://b/**/*.csv", "gs://b/a.csv", "map[] true"},
		{"gs://b/**", "gs://b/in/../secret", "map[] false"},
		{"gs://b/a+(1)?.csv", "gs://b/a+(1)x.csv", "map[] true"},
		{"gs://b/{day}/x_{day}", "gs://b/1/x_2", "map[] false"},
	} {
		glob, err := Compile(c.glob, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(glob.Match(c.name)); got != c.want {
			t.Errorf("%s on %s gives %s, want %s", c.glob, c.name, got, c.want)
		}
	}
}

func TestAFixedCaptureIsOnlyText(t *testing.T) {
	glob, err := Compile("gs://b/{day}/*.csv", map[string]string{"day": "*"})
	if err != nil {
		t.Fatal(err)
	}
	if _, matches := glob.Match("gs://b/mon/a.csv"); matches || glob.Prefix != "gs://b/*/" {
		t.Errorf("it matches another day, or has the prefix %s", glob.Prefix)
	}
}

func TestFill(t *testing.T) {
	values := Values{
		Text:  map[string]string{"shop": "north 1", "dot": "a.b", "up": "..", "slash": "a/b", "day": "2024-01-31"},
		Times: map[string]time.Time{"day": time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC)},
	}
	for _, c := range []struct {
		fill           func(string) (string, error)
		template, want string
	}{
		{values.Table, "d.t_{shop}_{day:%Y%m}", "d.t_north 1_202401"},
		{values.Table, "t_{dot}", ""},
		{values.Table, "t_{unknown}", ""},
		{values.Table, "t_{shop:%Y}", ""},
		{values.Path, "gs://b/{dot}/{day:%Y/%m}/", "gs://b/a.b/2024/01/"},
		{values.Path, "gs://b/{up}/", ""},
		{values.Path, "gs://b/{slash}/", ""},
		{values.Regexp, `{dot}_\d{8}`, `a\.b_\d{8}`},
	} {
		if got, err := c.fill(c.template); (err != nil) != (c.want == "") || (err == nil && got != c.want) {
			t.Errorf("%s gives %q, %v; want %q", c.template, got, err, c.want)
		}
	}
}

func TestCapturesOfCopy(t *testing.T) {
	for _, c := range []struct{ glob, path, want string }{
		{"gs://b/in/sales_{day}.csv", "/home/me/sales_1.csv", "map[day:1]"},
		{"gs://b/in/sales_{day}.csv", "/home/me/other.csv", "map[]"},
		{"gs://b/{shop}/{day}.csv", "/home/Downloads/1.csv", "map[day:1]"},
		{"gs://b/shop={shop}/{day}/*.csv", "/home/shop=north/x/a.csv", "map[shop:north]"},
		{"", "/a.csv", "map[]"},
	} {
		if got := fmt.Sprint(CapturesOfCopy(c.glob, c.path)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
