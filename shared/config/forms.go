package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The buildpack writes the functions' main package, and their image may have no zone files.
	"unicode/utf8"

	"github.com/robfig/cron/v3"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/charset"
)

var (
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]+[a-z0-9]$`)
	remoteName = regexp.MustCompile(`^[\w.-]+$`)
	topicName  = regexp.MustCompile(`^(projects/[^/]+/topics/)?[A-Za-z][\w.~+%-]*$`)
	// lastSunday finds day 7 of the week, which Cloud Scheduler takes and the cron library does not.
	lastSunday = regexp.MustCompile(`(^|,)(?:(\d)-)?7\b`)
)

// checkForm checks text that has a form, and gives its usual spelling.
func checkForm(form, text string) (string, error) {
	switch form {
	case "bucket":
		text = strings.TrimSuffix(strings.TrimPrefix(text, "gs://"), "/")
		return text, unless(bucketName.MatchString(text), "%q is not a bucket's name", text)
	case "prefix":
		if text = strings.Trim(text, "/"); text != "" {
			text += "/"
		}
		return text, unless(
			!strings.Contains(text, "://"),
			"expected a folder within the staging bucket, such as sluice/",
		)
	case "folder":
		text = strings.TrimSuffix(text, "/") + "/"
		return text, errors.Join(checkURI(text), unless(!strings.Contains(text, "*"), "a folder takes no *"))
	case "any_folder":
		text = strings.TrimSuffix(text, "/") + "/"
		return text, errors.Join(checkAnyURI(text), unless(!strings.Contains(text, "*"), "a folder takes no *"))
	case "host":
		isBare := !strings.ContainsAny(text, "/@ ") && strings.Count(text, ":") != 1
		return text, unless(
			isBare,
			"expected a name such as sftp.example.org; the port and the user have keys of their own",
		)
	case "host_key":
		return text, checkHostKey(text)
	case "endpoint":
		return text, checkEndpoint(text)
	case "glob":
		_, err := pattern.Compile(text, nil)
		return text, errors.Join(
			checkAnyURI(text),
			err,
			unless(!strings.HasSuffix(text, "/"), "this matches no file; add * or ** after the last /"),
		)
	case "topic":
		return text, unless(
			topicName.MatchString(text),
			"%q is not a topic's name, such as orders or projects/acme/topics/orders",
			text,
		)
	case "url":
		// The address may hold a secret, so the message does not repeat it.
		parsed, err := url.Parse(text)
		return text, unless(
			text == "" || err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http"),
			"expected an https:// or http:// URL",
		)
	case "zone":
		_, err := time.LoadLocation(text)
		return text, unless(err == nil && text != "Local", "%q is not a time zone such as UTC or Europe/Oslo", text)
	case "cron":
		_, err := Trigger{Schedule: text}.Cron()
		return text, err
	case "type":
		field, err := schema.ParseType(text)
		if field.Type == schema.Struct {
			return text, err
		}
		return field.TypeName(), err
	case "encoding":
		_, err := htmlindex.Get(text)
		known := err == nil || slices.Contains([]string{"utf-8-sig", "utf-8-bom"}, strings.ToLower(text))
		return text, unless(known, "%q is not an encoding such as utf-8, windows-1252, iso-8859-2 or shift_jis", text)
	case "input_encoding":
		_, known := charset.Name(text)
		return text, unless(known, "%q is not an encoding such as utf-8, windows-1252, shift_jis or ibm037", text)
	case "place":
		_, last := Field{At: text}.Places()
		return text, unless(last > 0, "expected the first and last character, counted from 1, as in 11-16")
	case "regex":
		_, err := regexp.Compile(text)
		return text, err
	case "public_key":
		// A private key that was given by mistake must be neither repeated nor stored.
		isPublic := strings.Contains(text, "-----BEGIN PGP PUBLIC KEY BLOCK-----")
		isPublic = isPublic && !strings.Contains(text, "PRIVATE KEY BLOCK")
		return text, unless(isPublic, "expected a public key, as gpg --export --armor prints it")
	case "decimal":
		return text, unless(text == "." || text == ",", `the decimal mark is "." or ","`)
	case "delimiter":
		text = spelledOut(text)
		return text, unless(
			text != "" && !strings.ContainsAny(text, "\r\n"),
			`expected a separator such as ";", "|" or tab`,
		)
	case "quote":
		text = spelledOut(text)
		return text, unless(utf8.RuneCountInString(text) <= 1, "expected one character, or none")
	case "line_end":
		text = spelledOut(text)
		return text, unless(text == "\n" || text == "\r\n" || text == "\r", "expected lf or crlf")
	}
	return text, nil
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// spelledOut reads characters that are hard to type, by their names or as escapes such as \t and \x01.
func spelledOut(text string) string {
	names := map[string]string{"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " ", "none": "",
		"lf": "\n", "crlf": "\r\n", "cr": "\r"}
	if character, named := names[strings.ToLower(text)]; named {
		return character
	} else if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		return unescaped
	}
	return text
}

// checkAnyURI also takes a remote's, and does not repeat one that holds a password.
func checkAnyURI(uri string) error {
	scheme, remote, _ := SplitRemote(uri)
	if scheme == "" {
		return checkURI(uri)
	}
	isNamed := remoteName.MatchString(remote) && strings.Count(uri, "/") > 2
	return unless(
		isNamed,
		"expected %s://NAME/path, where NAME is one of remotes and has the host and the user",
		scheme,
	)
}

func checkURI(uri string) error {
	rest, found := strings.CutPrefix(uri, "gs://")
	bucket, _, hasPath := strings.Cut(rest, "/")
	if !found || !hasPath {
		return fmt.Errorf("%q is not of the form gs://bucket/path", uri)
	}
	return unless(
		bucketName.MatchString(bucket),
		"%q is not a bucket's name, which has 3 or more lower-case letters, digits, - _ or . and no wildcard",
		bucket,
	)
}

// Cron reads the schedule, in the trigger's zone.
func (t Trigger) Cron() (cron.Schedule, error) {
	fields := strings.Fields(t.Schedule)
	if len(fields) != 5 {
		return nil, fmt.Errorf(
			`%q is not a schedule of five fields (minute, hour, day, month, weekday), such as "0 6 * * *"`,
			t.Schedule,
		)
	}
	fields[4] = strings.ReplaceAll(lastSunday.ReplaceAllString(fields[4], "${1}0,<${2}-6"), ",<-6", "")
	zone, err := time.LoadLocation(t.Timezone)
	if err != nil {
		return nil, err
	}
	schedule, err := cron.ParseStandard(
		"CRON_TZ=" + zone.String() + " " + strings.ReplaceAll(strings.Join(fields, " "), ",<", ","),
	)
	if err != nil {
		return nil, fmt.Errorf("%q is not a schedule: %w", t.Schedule, err)
	}
	return schedule, unless(!schedule.Next(time.Unix(0, 0)).IsZero(), "%q names a day that never comes", t.Schedule)
}
