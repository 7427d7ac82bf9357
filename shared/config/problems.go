package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is a mistake in a config.
type Problem struct {
	// File is empty where the command line is at fault.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += fmt.Sprintf(":%d", p.Line)
	}
	return strings.Join(
		slices.DeleteFunc([]string{place, p.Key, p.Message}, func(part string) bool { return part == "" }),
		": ",
	)
}

// Problems are all the mistakes found, in the file's order.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// refuse records a problem at a key, or where it is missing, at the nearest key above it. Each key gets one.
func (d *decoder) refuse(key, format string, args ...any) {
	if d.refused[key] {
		return
	}
	d.refused[key] = true
	problem := Problem{File: d.file, Key: key, Message: fmt.Sprintf(format, args...)}
	at := key
	for !d.given(at) && at != "" {
		at = at[:max(strings.LastIndex(at, "."), 0)]
	}
	if problem.Line = d.lines[at]; problem.Line == 0 && at != "" {
		problem.File = ""
		if parts := strings.SplitN(key, ".", 3); len(parts) == 3 && parts[0] == "pipelines" {
			problem.Key = parts[2]
		}
	}
	d.problems = append(d.problems, problem)
}

func (d *decoder) given(key string) bool {
	_, found := d.lines[key]
	return found
}

func (d *decoder) sorted() Problems {
	slices.SortFunc(d.problems, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, cmp.Compare(a.Key, b.Key)) })
	return d.problems
}

// Suggest words the likely fix for a name that is not among the choices.
func Suggest(name string, choices []string) string {
	if near := nearest(name, choices); near != "" {
		return "did you mean " + near + "?"
	} else if len(choices) == 0 {
		return "there are none to choose from"
	}
	return "choose from " + list(choices, "and")
}

func nearest(name string, choices []string) (near string) {
	// Other tools' words come first, since the nearest spelling would mislead: an upsert is not an insert.
	foreign := map[string]string{
		"upsert": "merge", "scd2": "history", "overwrite": "truncate", "ignore": "discard", "primary_key": "keys",
		"type":   "kind",
		"source": "from", "target": "to", "destination": "to", "sink": "to", "cron": "schedule", "sep": "delimiter",
		"separator": "delimiter",
	}
	if own := foreign[strings.ToLower(name)]; own != "" && slices.Contains(choices, own) {
		return own
	}
	const longest = 100
	least := min(len(name)/2, 3) + 1
	for _, choice := range choices {
		typed, meant := strings.ToLower(name[:min(len(name), longest)]), strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(typed, meant)
		if distance == 2 &&
			slices.Equal(slices.Sorted(strings.SplitSeq(typed, "")), slices.Sorted(strings.SplitSeq(meant, ""))) {
			distance = 1 // Two swapped letters are one slip.
		}
		if distance < least {
			near, least = choice, distance
		}
	}
	return near
}

func list[S ~string](items []S, conjunction string) string {
	var text string
	for i, item := range items {
		switch i {
		case 0:
		case len(items) - 1:
			text += " " + conjunction + " "
		default:
			text += ", "
		}
		text += string(item)
	}
	return text
}
