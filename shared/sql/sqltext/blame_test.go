package sqltext

import (
	"errors"
	"testing"
)

func TestBlameGivesThePositionInTheSnippet(t *testing.T) {
	snippets := Snippets{{Key: "short", SQL: "b"}, {Key: "long", SQL: "a +\n\té + (b) -- why"}}
	const statement = "SELECT 'é', (a +\n\té + (b)), (b) FROM t"
	for at, want := range map[string]string{
		"[1:14]": "long [1:1]",
		"[2:14]": "long [2:14]",
		"[2:20]": "short [1:1]",
		"[1:1]":  " [1:1]",
		"[9:9]":  " [9:9]",
	} {
		if key, got := snippets.Blame(at, statement); key+" "+got != want {
			t.Errorf("%s: got %s %s, want %s", at, key, got, want)
		}
	}
}

func TestAnExpressionIsParsedAsOneWithItsOwnPositions(t *testing.T) {
	err := Snippet{Key: "from.filter", SQL: "[[node-count]] >", IsExpression: true}.Parse(func(script string) error {
		if script != "SELECT (             1 >)" {
			t.Errorf("the script is %q", script)
		}
		return errors.New("unexpected at [1:25]")
	})
	if err == nil || err.Error() != "unexpected at [1:17]" {
		t.Error(err)
	}
}

func TestBlameAllowsForTheTableThatIsReplaced(t *testing.T) {
	snippets := Snippets{{Key: "to.sql", SQL: "SELECT 1 FROM TEMP_EXTERNAL_TABLE WHERE typo"}}
	if _, got := snippets.Blame("[1:32]", "SELECT 1 FROM (SELECT 1) WHERE typo"); got != "[1:41]" {
		t.Error(got)
	}
}
