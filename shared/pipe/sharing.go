package pipe

import (
	"encoding/json"

	"github.com/bqsluice/sluice/shared/failure"
)

// Sharing says how the files of a run depend on each other.
type Sharing int

const (
	// AsOne makes the files one input, which fails whole.
	AsOne Sharing = iota
	// AsBatch takes the types from all the files, but lets a bad one leave and fail alone.
	AsBatch
	// OneByOne is AsBatch, but has each file meet the table as the files before it leave it. The run therefore ends
	// where a file changes the table's columns, and the rest go back to wait for the next.
	OneByOne
)

// evidenceBytes is about how much the judge may hold of what it knows of each file by itself.
const evidenceBytes = 50 << 20

// beyondTheJudge sends back the files of a run that has too many for their width.
func beyondTheJudge(work Work) map[int]string {
	sample, _ := json.Marshal(work.Sample) // Evidence always encodes.
	left := map[int]string{}
	for input := max(evidenceBytes/len(sample), 1); input < len(work.Inputs); input++ {
		left[input] = leftBack
	}
	return left
}

// leave sends a bad file to a run of its own. A group of messages goes back instead, to be taken apart.
func (t *trial) leave(input int) {
	switch {
	case t.left[input] != "":
	case t.Sharing == OneByOne && t.Work.Inputs[input].File.IsGroup():
		t.sendBack(input)
	default:
		t.left[input] = leftAlone
	}
}

// sendBack ends the run's input before a file.
func (t *trial) sendBack(from int) {
	for input := from; input < len(t.Work.Inputs); input++ {
		t.left[input] = leftBack
	}
}

// mustPart reports whether the files cannot all stay, given how they fit together.
func (t *trial) mustPart(together Fit, err error) bool {
	if err != nil {
		return t.Sharing != AsOne && failure.Final(err)
	}
	return t.Sharing == OneByOne && together.changesTable() && len(t.byFile()) > 1
}

// part leaves out at least one file.
func (t *trial) part() error {
	files, before := t.byFile(), len(t.left)
	isFirst := true
	for _, parts := range files {
		input := parts[0].Input
		if t.left[input] != "" {
			break
		}
		own, err := t.Fit(evidenceOf(parts), &t.next.Usage)
		switch {
		case failure.Final(err):
			t.leave(input)
		case err != nil:
			return err
		case t.Sharing != OneByOne || !own.changesTable():
			isFirst = false
		case isFirst:
			t.sendBack(input + 1)
		default:
			t.sendBack(input)
		}
	}
	if len(t.left) == before {
		t.partEvenly(files)
	}
	return nil
}

// partEvenly is for files of which each fits, but which do not go together.
func (t *trial) partEvenly(files [][]finding) {
	if t.Sharing == OneByOne && len(files) > 1 {
		t.sendBack(files[len(files)/2][0].Input)
		return
	}
	for _, parts := range files {
		t.leave(parts[0].Input)
	}
}

// changesTable reports whether the commit changes how a later file would be read.
func (f Fit) changesTable() bool {
	change := f.Staging.Change
	return change != nil && (change.AltersSchema() || change.Inferred != nil)
}

// guestCounts gives the counts of the files that have runs of their own, by run.
func (t *trial) guestCounts() map[string]Counts {
	counts := map[string]Counts{}
	for _, parts := range t.byFile() {
		if run := t.Work.Inputs[parts[0].Input].File.Run; run != "" {
			counts[run] = countsOf(parts)
		}
	}
	return counts
}
