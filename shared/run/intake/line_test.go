package intake

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/source"
)

// lettersOf gives messages that were published at these seconds. A negative one is no line of JSON.
func lettersOf(seconds ...int) (letters []letter) {
	for _, second := range seconds {
		published := time.Unix(int64(max(second, -second)), 0)
		message := &source.Message{ID: fmt.Sprint(second), Published: published, Line: second > 0}
		letters = append(letters, letter{arrival{Rank: published}, message, []byte("body")})
	}
	return letters
}

func parcelOf(object string, seconds ...int) []arrival {
	arrivals, _ := bundle(lettersOf(seconds...))
	for _, a := range arrivals {
		a.Files[0].URI = object
	}
	return arrivals
}

func groupsOf(arrivals []arrival) string {
	groups := make([][]string, len(arrivals))
	for i, a := range arrivals {
		for _, message := range a.messages() {
			groups[i] = append(groups[i], message.ID)
		}
	}
	return fmt.Sprint(groups)
}

func TestOnlyNeighboursThatAreLinesMakeOneFile(t *testing.T) {
	if got := groupsOf(parcelOf("a", 2, 1, -3, -4, 5, 6)); got != "[[1 2] [-3] [-4] [5 6]]" {
		t.Errorf("got %s", got)
	}
}

func TestTheMessagesOfTwoInstancesAreInterleavedOnlyWhereOrderMatters(t *testing.T) {
	for minds, want := range map[bool]string{true: "[[1 2] [3] [4] [5 6]]", false: "[[1 2 4] [3 5 6]]"} {
		var l line
		l.add(slices.Concat(parcelOf("a", 1, 2, 4), parcelOf("b", 3, 5, 6)), func(arrival) bool { return minds })
		if got := groupsOf(l.Queue); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMessagesThatGotNowhereComeBackApartAndStayApart(t *testing.T) {
	l := line{Active: &launch{Arrivals: parcelOf("a", 1, 2, 3)}}
	before := l.all()
	l.end(run.Result{Back: 1, Split: true})
	l.add(parcelOf("b", 4, 5), func(arrival) bool { return true })
	if got := fmt.Sprint(groupsOf(l.Queue), l.Queue[0].Most, l.unneeded(before)); got != "[[1] [2] [3] [4 5]]2 []" {
		t.Errorf("got %s", got)
	}
}

func TestNoDayHasMoreLoadsThanTheQuota(t *testing.T) {
	var l line
	var loads []time.Time
	for now := time.Unix(0, 0); now.Unix() < 3*24*3600; now = now.Add(17 * time.Second) {
		if l.countLoad(now) {
			loads = append(loads, now)
		}
	}
	for i := dailyLoads; i < len(loads); i++ {
		if loads[i].Sub(loads[i-dailyLoads]) < 24*time.Hour {
			t.Fatalf("load %d is one too many", i)
		}
	}
	if len(loads) != 3*dailyLoads {
		t.Errorf("%d loads in three days", len(loads))
	}
}
