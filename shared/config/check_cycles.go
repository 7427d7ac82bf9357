package config

import (
	"path"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config/pattern"
)

// link says that one pipeline's run starts or needs another, because of a key.
type link struct {
	to string
	// owner is the pipeline that has the key.
	owner, key string
}

// output is a folder into which a pipeline writes, and how the files' names end, where that is known.
type output struct{ key, folder, ending string }

func (p Pipeline) outputs() []output {
	return slices.DeleteFunc([]output{
		{"to.files", p.To.Files, ""}, {"errors.to", p.Errors.To, ".jsonl"},
		{"archive.succeeded", p.Archive.Succeeded, ""}, {"archive.failed", p.Archive.Failed, ""},
	}, func(o output) bool { return o.folder == "" })
}

// checkCycles refuses pipelines that would start themselves, or read what they wrote.
func (d *decoder) checkCycles(config *Config) {
	starts, needs := map[string][]link{}, map[string][]link{}
	names := config.Names()
	for _, name := range names {
		c := d.checkerOf(config, name)
		c.checkInputsApart()
		starts[c.Trigger.After] = append(starts[c.Trigger.After], link{name, name, "trigger.after"})
		for _, used := range c.lookupsUsed() {
			needs[name] = append(needs[name], link{used, name, "lookups"})
		}
		for _, other := range names {
			trigger := config.Pipelines[other].Trigger
			for key, topic := range map[string]string{"to.topic": c.To.Topic, "notify.topic": c.Notify.Topic} {
				if topic != "" && path.Base(topic) == path.Base(trigger.Topic) {
					starts[name] = append(starts[name], link{other, name, key})
				}
			}
			for _, o := range c.outputs() {
				if o.reaches(trigger.Files) && (other == name || trigger.Marker == "") || o.reaches(trigger.Marker) {
					starts[name] = append(starts[name], link{other, name, o.key})
				}
			}
		}
	}
	for _, name := range names {
		if cycle := findCycle(starts, name); cycle != nil {
			d.checkerOf(config, cycle[0].owner).need(false, cycle[0].key, "%s would start itself again without end "+
				"(%s); keep what it puts out apart from its trigger", name, route(name, cycle))
		}
		if cycle := findCycle(needs, name); cycle != nil {
			d.checkerOf(config, name).need(false, "lookups", "%s would look itself up (%s)", name, route(name, cycle))
		}
	}
}

func (c checker) checkInputsApart() {
	outputs := c.outputs()
	if staging := c.config.Staging; staging.Bucket != "" {
		own := output{"trigger.files", "gs://" + staging.Bucket + "/" + staging.Prefix, ""}
		c.need(
			!own.reaches(c.Trigger.Files),
			own.key,
			"matches Sluice's own files under %s; give staging a bucket or prefix of its own",
			own.folder,
		)
		outputs = append(outputs, output{"from.folder", own.folder, ""})
	}
	for _, o := range outputs {
		rest, inside := strings.CutPrefix(o.folder, c.From.Folder)
		hidden := c.Kind == KindExport && (strings.HasPrefix(rest, "_") || strings.HasPrefix(rest, "."))
		c.need(
			c.From.Folder == "" || !inside || hidden,
			o.key,
			"%s is inside from.folder, so the next run would read it as input",
			o.folder,
		)
	}
}

// reaches reports whether a glob may match a file that is written somewhere under the folder.
func (o output) reaches(glob string) bool {
	tail := glob[strings.LastIndexAny(glob, "*?}/")+1:]
	if glob == "" || !strings.HasSuffix(tail, o.ending) && !strings.HasSuffix(o.ending, tail) {
		return false
	}
	parts := strings.Split(glob, "/")
	for i, folder := range strings.Split(pattern.Blank(strings.TrimSuffix(o.folder, "/"), "*"), "/") {
		if start, _, deep := strings.Cut(parts[i], "**"); deep {
			return overlap(start+"*", folder)
		}
		if i == len(parts)-1 || !overlap(parts[i], folder) {
			return false
		}
	}
	return true
}

// overlap reports whether one name may match two patterns.
func overlap(a, b string) bool {
	first, errA := pattern.Compile(a, nil)
	second, errB := pattern.Compile(b, nil)
	if errA != nil || errB != nil {
		return a == b
	}
	if second.Prefix == b {
		_, matched := first.Match(b)
		return matched
	} else if first.Prefix == a {
		_, matched := second.Match(a)
		return matched
	}
	return strings.HasPrefix(first.Prefix, second.Prefix) || strings.HasPrefix(second.Prefix, first.Prefix)
}

// findCycle returns the links that lead from a pipeline back to it, or nil.
func findCycle(links map[string][]link, start string) []link {
	seen := map[string]bool{}
	var walk func(from string) []link
	walk = func(from string) []link {
		for _, l := range links[from] {
			if l.to == start {
				return []link{l}
			} else if !seen[l.to] {
				seen[l.to] = true
				if rest := walk(l.to); rest != nil {
					return append([]link{l}, rest...)
				}
			}
		}
		return nil
	}
	return walk(start)
}

func route(start string, cycle []link) string {
	for _, l := range cycle {
		start += " -> " + l.to
	}
	return start
}
