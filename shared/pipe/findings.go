package pipe

import (
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
)

// findings are the results of all the parts, in the order of the input.
type findings struct {
	parts []finding
	// left is the next round's Left.
	left map[int]string
}

// finding is one part and its result.
type finding struct {
	source.Part
	*PartResult
	number, shard int
	// start is how many of its file's lines precede it. It holds once the boundaries do.
	start int64
}

func findingsOf(work Work, markers []Marker, left map[int]string) findings {
	found := findings{left: left}
	for shard, marker := range markers {
		for i := range marker.Parts {
			number := work.Shards[shard] + i
			part := finding{Part: work.Parts[number], PartResult: &marker.Parts[i], number: number, shard: shard}
			found.parts = append(found.parts, part)
		}
	}
	return found
}

func (f findings) isLeft(part finding) bool { return f.left[part.Input] != "" }

// taken gives the parts whose files take part.
func (f findings) taken() []finding { return slices.DeleteFunc(slices.Clone(f.parts), f.isLeft) }

// byFile groups the parts that are taken.
func (f findings) byFile() (files [][]finding) {
	parts := f.taken()
	for len(parts) > 0 {
		end := 1
		for end < len(parts) && parts[end].Input == parts[0].Input {
			end++
		}
		files = append(files, parts[:end])
		parts = parts[end:]
	}
	return files
}

// files lists the files that are taken.
func (f findings) files(work Work, priors []source.Prior) (files []sink.File) {
	for _, parts := range f.byFile() {
		input := parts[0].Input
		file := sink.File{File: work.Inputs[input].File, Part: parts[0].number}
		if input < len(priors) {
			file.IsFresh, file.Corrects = priors[input].IsFresh, priors[input].Corrects
		}
		files = append(files, file)
	}
	return files
}

// numberLines gives each part its start.
func (f findings) numberLines() {
	for i := 1; i < len(f.parts); i++ {
		if before := f.parts[i-1]; before.Input == f.parts[i].Input {
			f.parts[i].start = before.start + before.Lines
		}
	}
}

// lacking lists, by staged column, the parts of the files that do not have it in any part.
func (f findings) lacking(fit Fit) map[string][]int {
	stagedFrom := map[string][]string{}
	lacking := map[string][]int{}
	for _, parts := range f.byFile() {
		for _, name := range lackedByAll(parts) {
			if _, isKnown := stagedFrom[name]; !isKnown {
				stagedFrom[name] = fit.stagedFrom(name)
			}
			for _, staged := range stagedFrom[name] {
				for _, part := range parts {
					lacking[staged] = append(lacking[staged], part.number)
				}
			}
		}
	}
	return lacking
}

func lackedByAll(parts []finding) []string {
	lacked := slices.Clone(parts[0].Lacks)
	for _, part := range parts[1:] {
		lacked = slices.DeleteFunc(lacked, func(name string) bool { return !slices.Contains(part.Lacks, name) })
	}
	return lacked
}

func countsOf(parts []finding) (counts Counts) {
	for _, part := range parts {
		counts.Read += part.Read - part.Unasked
		counts.Rejected += part.Rejected
		counts.Ignored += part.Dropped
	}
	return counts
}

func evidenceOf(parts []finding) infer.Evidence {
	seen := make([]infer.Evidence, len(parts))
	for i, part := range parts {
		seen[i] = part.Evidence
	}
	return infer.Join(seen...)
}

func isStopped(part finding) bool { return part.Stopped }

func hasBad(part finding) bool { return part.First != nil }

// firstBad gives the first bad row of the first part that passes a test, with its line in the whole file.
func firstBad(parts []finding, test func(finding) bool) *rows.Bad {
	i := slices.IndexFunc(parts, test)
	if i < 0 {
		return nil
	}
	bad := *parts[i].First
	bad.Line += parts[i].start
	return &bad
}

// fault gives the part's Fault its line in the whole file.
func (part finding) fault() error {
	whole := *part.Fault
	if whole.Line > 0 {
		whole.Line += part.start
	}
	return &whole
}
