package config

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 8 << 20

// Options change how a config is read.
type Options struct {
	// Env looks up ${VAR}. By default it is the process's environment.
	Env func(name string) (string, bool)
	// Set overrides keys of Pipeline, as in from.delimiter=;.
	Pipeline string
	Set      []string
	// WithoutPipelines passes over the file's pipelines, and lets the file be missing. Set may still make one.
	WithoutPipelines bool
	// Parse, if set, finds the syntax errors of a script of GoogleSQL.
	Parse func(script string) error
}

// Load reads and checks a config file. Its error is Problems.
func Load(path string, options Options) (*Config, error) {
	text, err := readLimited(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !options.WithoutPipelines:
		return nil, Problems{
			{
				File:    path,
				Message: "there is no such file; write one with `sluice init FILE`, or name another with --config",
			},
		}
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, Problems{{File: path, Message: err.Error()}}
	}
	return Parse(path, text, options)
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, errors.New("a config is at most 8 MiB")
	}
	return text, err
}

// Parse is Load for the text of the file at path.
func Parse(path string, text []byte, options Options) (*Config, error) {
	d := newDecoder(path, options.Env)
	root := d.parse(text)
	if options.WithoutPipelines {
		removeKey(root, "pipelines")
	}
	for _, setting := range options.Set {
		d.override(root, reflect.TypeFor[Config](), []string{"pipelines", options.Pipeline}, setting)
	}
	config := &Config{}
	if len(d.problems) == 0 {
		d.decode(root, reflect.ValueOf(config).Elem(), "", "")
	}
	if len(d.problems) == 0 {
		config.complete(filepath.Dir(path))
		d.check(config)
		if options.Parse != nil {
			d.checkSyntax(config, options.Parse)
		}
		d.addAudit(config)
	}
	if len(d.problems) > 0 {
		return nil, d.sorted()
	}
	return config, nil
}

// Settings reads key=value settings of a pipeline that has no file, and does not check them against each other.
// Only the allowed keys, and those under them, may be set.
func Settings(settings []string, allowed ...string) (pipeline Pipeline, err error) {
	d := newDecoder("", nil)
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, setting := range settings {
		d.override(root, reflect.TypeFor[Pipeline](), nil, setting)
	}
	d.decode(root, reflect.ValueOf(&pipeline).Elem(), "", "")
	for key := range d.lines {
		if !slices.ContainsFunc(allowed, func(a string) bool { return within(key, a) || within(a, key) }) {
			d.refuse(key, "this command takes only %s", list(allowed, "and"))
		}
	}
	if len(d.problems) > 0 {
		return pipeline, d.sorted()
	}
	return pipeline, nil
}

// within reports whether a key is another, or lies under it.
func within(key, outer string) bool { return key == outer || strings.HasPrefix(key, outer+".") }

// While the YAML is parsed, private-use characters stand for the braces of ${VAR}, which would otherwise need
// quotes inside {...}.
const variableOpen, variableClose = "\U000F0000", "\U000F0001"

var (
	writtenVariable = regexp.MustCompile(`\$\{([A-Za-z_]\w*(?::-[^{}\n]*)?)\}`)
	markedVariable  = regexp.MustCompile(`\$?` + variableOpen + `[^` + variableClose + `]*` + variableClose)
	syntaxError     = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

func (d *decoder) parse(text []byte) *yaml.Node {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	var first, second yaml.Node
	parser := yaml.NewDecoder(
		bytes.NewReader(writtenVariable.ReplaceAll(text, []byte(variableOpen+"${1}"+variableClose))),
	)
	if err == nil {
		err = parser.Decode(&first)
	}
	if err == nil {
		err = parser.Decode(&second)
	}
	switch {
	case err == nil && second.Content[0].Tag != "!!null":
		d.problems = append(
			d.problems,
			Problem{File: d.file, Line: second.Line, Message: "a config is one YAML document; remove this ---"},
		)
	case err != nil && !errors.Is(err, io.EOF):
		d.problems = append(d.problems, syntaxProblem(d.file, err))
	case len(first.Content) > 0 && first.Content[0].Tag != "!!null":
		return first.Content[0]
	}
	return &yaml.Node{Kind: yaml.MappingNode}
}

func syntaxProblem(file string, err error) Problem {
	problem := Problem{File: file, Message: "this is not valid YAML: " + syntaxError.ReplaceAllString(err.Error(), "")}
	if found := syntaxError.FindStringSubmatch(err.Error()); found != nil {
		problem.Line, _ = strconv.Atoi(found[1])
	}
	for cause, fix := range map[string]string{
		"expected ','":           "close each bracket, and put quotes around a value that holds { } [ ] or a comma",
		"unknown anchor":         "put quotes around a value that starts with *",
		"alphabetic or numeric":  "put quotes around a value that starts with * or &",
		"cannot start any token": "indent with spaces, and put quotes around a value that starts with @, % or `",
		"mapping values":         "check the indentation, and put quotes around a value that holds \": \"",
		"expected key":           "check the indentation",
		"UTF-8":                  "save the file as UTF-8",
	} {
		if strings.Contains(err.Error(), cause) {
			problem.Message += "; " + fix
		}
	}
	return problem
}

// expand fills in ${VAR} and ${VAR:-fallback}. $${VAR} stays as ${VAR}.
func (d *decoder) expand(text, key string) string {
	return markedVariable.ReplaceAllStringFunc(text, func(marked string) string {
		inner := strings.Trim(strings.TrimPrefix(marked, "$"), variableOpen+variableClose)
		if marked[0] == '$' {
			return "${" + inner + "}"
		}
		name, fallback, hasFallback := strings.Cut(inner, ":-")
		value, set := d.env(name)
		if value == "" && hasFallback {
			return fallback
		} else if !set {
			d.refuse(key, "the environment variable %s is not set; set it, or write ${%s:-fallback}", name, name)
		}
		return value
	})
}

func removeKey(mapping *yaml.Node, name string) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
		}
	}
}
