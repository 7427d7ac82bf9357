package pipe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/billing"
)

const internalError = "internal error, which is a fault in Sluice: "

// Hearing is what has happened to a run's input so far.
type Hearing struct {
	Work Work
	// Rounds are those so far, and Markers has each shard's latest.
	Rounds  []Round
	Markers []Marker
	Survey
	// CanRule says that the driver has the sink rule on a seal that is Unruled. The Ruling is that on the last round's.
	CanRule bool
	Ruling  *sink.Ruling
}

// Case is all that the judge goes by.
type Case struct {
	Hearing
	Sharing Sharing
	Limit   *config.ErrorLimit
	// Stops says that one bad row fails its file.
	Stops  bool
	Expect config.Expect
	// TakesEmpty says that an input with no rows has an effect all the same.
	TakesEmpty bool
	// Overwrites is as in sink.Traits.
	Overwrites bool
	// Fit settles how to read an input of which this is all the evidence.
	Fit func(infer.Evidence, *billing.Usage) (Fit, error)
	// IsFinal tells the errors of Fit that end the run.
	IsFinal func(error) bool
}

// Verdict is the next round: more shards, or the seal.
type Verdict struct {
	Round
	// Rejects are to be joined before the seal is stored.
	Rejects Rejects
}

// Judge weighs the shards' markers: boundaries first, then types, then bad rows. It reads and writes nothing.
func Judge(c Case) (Verdict, error) {
	t := newTrial(c)
	var seal *Seal
	t.heedRuling()
	err := t.heedPriors()
	if err == nil {
		seal, err = t.weigh()
	}
	switch {
	case c.IsFinal(err):
		seal = &Seal{Failure: err.Error(), Counts: countsOf(t.taken())}
	case err != nil:
		return Verdict{}, err
	case seal == nil && len(c.Rounds) > 3*len(c.Work.Parts)+8:
		// Few rounds settle no boundary and leave out no file, so only a fault could come this far.
		seal = &Seal{Failure: internalError + "the shards do not settle"}
	}
	if seal == nil {
		t.next.Shards = slices.Sorted(maps.Keys(t.again))
		for _, shard := range t.next.Shards {
			t.next.Latest[shard] = t.next.Number
		}
		return t.next, nil
	}
	if !seal.Idle {
		seal.Counts.PassedOver, seal.Notes = t.account()
	}
	seal.Notes = append(seal.Notes, t.skipped()...)
	seal.Guests = t.guestCounts()
	if c.Ruling != nil {
		seal.Checks = c.Ruling.Checks
	}
	t.next.Seal = seal
	t.next.Fit = Fit{}
	return t.next, nil
}

// trial is the judge's working state.
type trial struct {
	Case
	findings
	next Verdict
	// again are the shards that must run again.
	again map[int]bool
}

func newTrial(c Case) *trial {
	last := c.Rounds[len(c.Rounds)-1]
	next := last
	next.Number++
	next.Shards = nil
	next.Seal = nil
	next.Latest = slices.Clone(last.Latest)
	next.Begins = cloned(last.Begins)
	next.Left = cloned(last.Left)
	for _, shard := range last.Shards {
		next.Usage.Add(c.Markers[shard].Usage)
	}
	found := findingsOf(c.Work, c.Markers, next.Left)
	found.numberLines()
	return &trial{Case: c, findings: found, next: Verdict{Round: next}, again: map[int]bool{}}
}

// cloned gives a copy that can be written to, even of nil.
func cloned[V any](m map[int]V) map[int]V {
	own := make(map[int]V, len(m))
	maps.Copy(own, m)
	return own
}

// weigh gives the seal, or nil if shards must run again.
func (t *trial) weigh() (*Seal, error) {
	faulty := t.settleBoundaries()
	switch {
	case faulty != nil && faulty.PastLimit:
		t.parts = t.parts[:faulty.number+1]
		badRows := fmt.Sprintf("the reading stopped, since %d rows", countsOf(t.taken()).Rejected)
		return t.sealPastLimit(t.Markers[:faulty.shard+1], badRows), nil
	case faulty != nil:
		return nil, faulty.fault()
	case len(t.again) > 0:
		return nil, nil
	}
	switch err := t.settleCounts(); {
	case err != nil:
		return nil, err
	case t.allLeft():
		return &Seal{Idle: true}, nil
	case t.isEmpty() && !t.TakesEmpty && !t.judgesEmpty():
		return t.weighEmpty()
	}
	if err := t.settleTypes(); err != nil {
		return nil, err
	}
	if t.allLeft() {
		return &Seal{Idle: true}, nil
	}
	t.findOutdated()
	switch {
	case len(t.again) > 0:
		return nil, nil
	case t.Sharing != AsOne && t.leaveBadFiles():
		return t.weigh()
	}
	return t.seal()
}

func (t *trial) allLeft() bool {
	return len(t.left) == len(t.Work.Inputs) && len(t.Work.Inputs)+len(t.Work.Alone) > 0
}

// isEmpty allows for a stale reader, which gives no rows though it has them.
func (t *trial) isEmpty() bool {
	return countsOf(t.taken()).Read == 0 && !slices.ContainsFunc(t.parts, isStale)
}

// weighEmpty seals an input with no rows. It changes nothing, so its columns need not suit the destination, but a
// file that shares none with it may be an error page, or a row that was taken for a header.
func (t *trial) weighEmpty() (*Seal, error) {
	err := t.settleTypes()
	_, isStranger := errors.AsType[*infer.Stranger](err)
	if isStranger || (err != nil && !failure.Final(err)) {
		return nil, err
	}
	if t.allLeft() {
		return &Seal{Idle: true}, nil
	}
	return &Seal{}, t.unmet(nil)
}

// settleBoundaries gives the first part whose fault ends the run, if there is one.
func (t *trial) settleBoundaries() *finding {
	for _, parts := range t.byFile() {
		proof := prove(parts)
		maps.Copy(t.next.Begins, proof.begins)
		for _, part := range proof.again {
			t.again[part.shard] = true
		}
		switch {
		case proof.faulty == nil:
		case t.Sharing != AsOne:
			t.leave(proof.faulty.Input)
		default:
			return proof.faulty
		}
	}
	return nil
}

func (t *trial) partsOf(shard int) []finding {
	return t.parts[t.Work.Shards[shard]:t.Work.Shards[shard+1]]
}

// evidence is that of a shard's parts whose files take part.
func (t *trial) evidence(shard int) infer.Evidence {
	taken := slices.DeleteFunc(slices.Clone(t.partsOf(shard)), t.isLeft)
	return infer.Join(t.Markers[shard].Evidence, evidenceOf(taken))
}

// settleTypes decides from the whole input. In a batch, the files that make that impossible leave it.
func (t *trial) settleTypes() (err error) {
	var seen []infer.Evidence
	if t.Work.Typed() {
		seen = append(seen, t.Work.Sample) // A table with no rows has columns all the same.
	}
	for shard := range t.Markers {
		seen = append(seen, t.evidence(shard))
	}
	t.next.Fit, err = t.Fit(infer.Join(seen...), &t.next.Usage)
	unreadable, isUnreadable := errors.AsType[*rows.Unreadable](err)
	if isUnreadable && unreadable.File == "" && len(t.Work.Inputs) == 1 {
		unreadable.File = t.Work.Inputs[0].Name()
	}
	if !t.mustPart(t.next.Fit, err) {
		return err
	}
	if err := t.part(); err != nil || t.allLeft() {
		return err
	}
	return t.settleTypes()
}

// findOutdated marks the shards whose output is not what the final fit would give.
func (t *trial) findOutdated() {
	final := t.next.Fit
	if final.numbersLines {
		t.next.LinesBefore = map[int]int64{}
		for _, part := range t.taken() {
			t.next.LinesBefore[part.number] = part.start
		}
	}
	isOutdated := func(part finding) bool {
		isMisnumbered := final.numbersLines && !part.Left && part.LinesBefore != part.start
		return part.Stale || part.Left != t.isLeft(part) || isMisnumbered
	}
	stagesAlike := make([]bool, len(t.Rounds))
	for i, round := range t.Rounds {
		stagesAlike[i] = round.Staging != nil && round.Staging.Serves(*final.Staging)
	}
	for shard, number := range t.next.Latest {
		serves := stagesAlike[number-1] && t.Rounds[number-1].Reading.Serves(final.Reading, t.evidence(shard))
		if !serves || slices.ContainsFunc(t.partsOf(shard), isOutdated) {
			t.again[shard] = true
		}
	}
}

func (t *trial) isPastLimit(parts []finding) bool {
	counts := countsOf(parts)
	return t.Limit.Exceeded(counts.Rejected, counts.Read)
}

// leaveBadFiles sends out of a batch the files that would fail a run of their own, and reports whether there were any.
func (t *trial) leaveBadFiles() bool {
	before := len(t.left)
	for _, parts := range t.byFile() {
		if slices.ContainsFunc(parts, isStopped) || t.isPastLimit(parts) || t.unmet(parts) != nil {
			t.leave(parts[0].Input)
		}
	}
	return len(t.left) > before
}

func (t *trial) seal() (*Seal, error) {
	taken := t.taken()
	if bad := firstBad(taken, isStopped); bad != nil {
		return nil, failure.New("%w (nothing was written; errors.policy: reject would set such rows aside)", bad)
	}
	manifest := &sink.Manifest{Staging: *t.next.Staging, Lacking: t.lacking(t.next.Fit), Scope: t.Work.Scope}
	for shard, marker := range t.Markers {
		if marker.Void {
			unexplained := fmt.Sprintf("%sshard %d staged nothing", internalError, shard)
			return nil, failure.New("%s", cmp.Or(marker.Failure, unexplained))
		}
		manifest.Staged = append(manifest.Staged, marker.Staged)
	}
	counts := countsOf(taken)
	if t.Sharing == AsOne && t.isPastLimit(taken) {
		return t.sealPastLimit(t.Markers, fmt.Sprintf("%d of %d rows", counts.Rejected, counts.Read)), nil
	}
	manifest.Rejected = counts.Rejected
	if manifest.Staging.ByFile {
		manifest.Files = t.files(t.Work, t.Priors)
	}
	if t.applyRuling(manifest) {
		return &Seal{Manifest: manifest, Counts: counts, Unruled: true}, nil
	}
	t.keepRejects(t.Markers)
	if err := t.unmet(taken); err != nil {
		return nil, err
	}
	if t.judgesEmpty() && !manifest.Staging.Ruled {
		return nil, failure.New("expect.sql cannot be true of an input with no columns, so nothing was written")
	}
	if manifest.Rows() == 0 && !t.TakesEmpty {
		manifest = nil
	}
	return &Seal{Manifest: manifest, Counts: counts}, nil
}

// sealPastLimit fails a run for its bad rows. It keeps the rejects of the shards whose rows it counts.
func (t *trial) sealPastLimit(markers []Marker, badRows string) *Seal {
	t.keepRejects(markers)
	limit := strconv.FormatFloat(t.Limit.Value, 'f', -1, 64)
	if t.Limit.Percent {
		limit += "%"
	}
	const format = "%s are bad, past errors.limit of %s, so nothing was written. The first: %s"
	message := fmt.Sprintf(format, badRows, limit, firstBad(t.taken(), hasBad))
	return &Seal{Failure: message, Counts: countsOf(t.taken())}
}

func (t *trial) keepRejects(markers []Marker) {
	rejects := &t.next.Rejects
	for _, marker := range markers {
		if marker.Rejects.URI != "" {
			rejects.Files = append(rejects.Files, marker.Rejects)
		}
	}
	if t.Ruling != nil && t.Ruling.BadRows != nil {
		rejects.Ruled, rejects.work = t.Ruling.BadRows, t.Work
	}
	for _, part := range t.parts {
		rejects.LinesBefore = append(rejects.LinesBefore, part.start)
	}
}

// account counts the lines that the files' readers pass over, and says what was decided about those files.
func (t *trial) account() (passedOver int64, notes []string) {
	var layouts []input.Layout
	for i, in := range t.Work.Inputs {
		if in.Layout != nil && t.left[i] == "" {
			layouts = append(layouts, *in.Layout)
			passedOver += in.Layout.PassedOver()
		}
	}
	notes = input.Notes(layouts...)
	for _, part := range t.taken() {
		passedOver += part.PassedOver
		for _, note := range part.Notes {
			if len(notes) < ledger.Many && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	if t.next.Reading.Final { // A guess has decided nothing.
		notes = append(notes, t.next.Reading.Notes...)
	}
	return passedOver, notes
}

// skipped says which files earlier runs have loaded.
func (t *trial) skipped() []string {
	notes := slices.Clone(t.Work.Notes)
	for i, prior := range t.Priors {
		if t.left[i] == leftLoaded && prior.Run != "" && len(notes) < ledger.Many {
			notes = append(notes, prior.Note(t.Work.Inputs[i].File))
		}
	}
	return notes
}

// heedPriors leaves out the files that are loaded, and refuses those that would double rows.
func (t *trial) heedPriors() error {
	for input, prior := range t.Priors {
		switch {
		case prior.Run == "" || t.left[input] == leftBack:
		case !prior.Differs:
			t.left[input] = leftLoaded
		case t.Sharing == AsOne:
			return prior.Refusal(t.Work.Inputs[input].File)
		default:
			t.leave(input)
		}
	}
	return nil
}
