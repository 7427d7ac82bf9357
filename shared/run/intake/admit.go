package intake

import (
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/failure"
)

// Admit checks that a caller may name these files for a pipeline, and gives the captures in their names.
func (in Intake) Admit(name string, p config.Pipeline, uris []string) (map[string]string, error) {
	uploads := in.runs.Uploads(name)
	globs := []string{uploads + "**"}
	if p.Trigger.Files != "" {
		globs = append(globs, p.Trigger.Files)
	}
	if p.From.Folder != "" {
		globs = append(globs, p.From.Folder+"**")
	}
	captures := map[string]string{}
	for _, uri := range uris {
		if !strings.HasPrefix(uri, "gs://") {
			return nil, failure.Invalid("%q is not a gs:// URI", uri)
		}
		own, isNamed := matchAny(globs, uri)
		isSluices := strings.HasPrefix(uri, in.runs.Root) && !strings.HasPrefix(uri, uploads)
		if !isNamed || isSluices {
			const format = "%s is not among the files that pipeline %s names in trigger.files or from.folder"
			return nil, failure.Forbidden(format, uri, name)
		}
		for key, value := range own {
			if earlier, seen := captures[key]; seen && earlier != value {
				const format = "the files differ in {%s} (%s and %s), so they belong to different runs"
				return nil, failure.Invalid(format, key, earlier, value)
			}
			captures[key] = value
		}
	}
	return captures, nil
}

func matchAny(globs []string, uri string) (map[string]string, bool) {
	for _, text := range globs {
		glob, err := pattern.Compile(text, nil)
		if err != nil {
			continue
		}
		if captures, matches := glob.Match(uri); matches {
			return captures, true
		}
	}
	return nil, false
}
