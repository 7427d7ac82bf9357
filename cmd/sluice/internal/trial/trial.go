// Package trial reads the tests that users write for their pipelines, and compares rows with what those want.
package trial

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Test is one YAML file.
type Test struct {
	// Setup is SQL that runs first.
	Setup Texts `yaml:"setup"`
	Run   []Run `yaml:"run"`
	Want  Wants `yaml:"want"`
}

// Run is one run of a pipeline.
type Run struct {
	Pipeline string `yaml:"pipeline"`
	// Files are written relative to the test's folder.
	Files  Texts             `yaml:"files"`
	Params map[string]string `yaml:"params"`
	// Fails, if set, is text that the run must fail with.
	Fails *string `yaml:"fails"`
}

// Texts is one text, or a list of them.
type Texts []string

// UnmarshalYAML takes either form.
func (t *Texts) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*t = Texts{node.Value}
		return nil
	}
	return node.Decode((*[]string)(t))
}

// Want is a query, and the rows that it must give.
type Want struct {
	Query string
	rows  []any
}

// Wants keep the order in which they were written.
type Wants []Want

// UnmarshalYAML reads a mapping from queries to lists of rows.
func (w *Wants) UnmarshalYAML(node *yaml.Node) error {
	const form = "line %d: want maps each query to a list of rows, as in SELECT id FROM d.t: [{id: 1}]"
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf(form, node.Line)
	}
	isNoRow := func(row any) bool {
		_, isRow := row.(map[string]any)
		return !isRow
	}
	for pair := range slices.Chunk(node.Content, 2) {
		// Decoding refuses the aliases that valueOf would follow without end.
		if err := pair[1].Decode(new(any)); err != nil {
			return err
		}
		rows, isList := valueOf(pair[1]).([]any)
		if !isList || slices.ContainsFunc(rows, isNoRow) {
			return fmt.Errorf(form, pair[0].Line)
		}
		*w = append(*w, Want{pair[0].Value, rows})
	}
	return nil
}

// Find gives the YAML files of a folder, or the path itself if it is a file.
func Find(path string) (paths []string, err error) {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return []string{path}, nil
	}
	entries, _ := os.ReadDir(path) // A missing folder has no tests.
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if (extension == ".yaml" || extension == ".yml") && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("there is no YAML file in %s; sluice test --help shows how to write one", path)
	}
	return paths, nil
}

var unknownKey = regexp.MustCompile(`field (.*) not found in type .*`)

// Load reads a test.
func Load(path string) (test Test, err error) {
	file, err := os.Open(path)
	if err != nil {
		return test, err
	}
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	err = decoder.Decode(&test)
	if mistakes, ok := errors.AsType[*yaml.TypeError](err); ok {
		const hint = "unknown key $1; a test has setup, run and want, and a run has pipeline, files, params and fails"
		return test, errors.New(unknownKey.ReplaceAllString(strings.Join(mistakes.Errors, "\n"), hint))
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return test, err
	case len(test.Run)+len(test.Want) == 0:
		return test, errors.New("it has no run and no want, so it tests nothing")
	case decoder.Decode(new(any)) == nil:
		return test, errors.New("a test is one YAML document; put what follows --- in a file of its own")
	}
	for _, run := range test.Run {
		for i, name := range run.Files {
			if !filepath.IsAbs(name) && !strings.HasPrefix(name, "gs://") {
				run.Files[i] = filepath.Join(filepath.Dir(path), name)
			}
		}
	}
	return test, nil
}
