package config

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	defaultPoll   = 5 * time.Minute
	defaultSettle = 30 * time.Second
	// A poll waits that long within one request.
	maxSettle = 10 * time.Minute
	maxPort   = 65535
)

// hostKey finds a fingerprint, or a key in a line of authorized_keys or known_hosts.
var hostKey = regexp.MustCompile(`SHA256:[A-Za-z0-9+/]{43}|(?:ssh|ecdsa)-[\w-]+ +AAAA[A-Za-z0-9+/]+=*`)

// HostKeys gives each key as its type and its Base64, or as its fingerprint.
func (r Remote) HostKeys() []string { return hostKey.FindAllString(r.HostKey, -1) }

// PollEvery is how often a remote is polled, or 0 if the files are in a bucket.
func (t Trigger) PollEvery() time.Duration {
	if !IsRemote(t.Files) {
		return 0
	}
	return cmp.Or(t.Poll, defaultPoll)
}

// SettleFor is how long a file on an SFTP server must stay unchanged.
func (t Trigger) SettleFor() time.Duration {
	return cmp.Or(t.Settle, min(defaultSettle, t.PollEvery()))
}

func checkHostKey(text string) error {
	return unless(hostKey.MatchString(text), "expected a public key such as ssh-ed25519 AAAA..., "+
		"as ssh-keyscan prints it, or a fingerprint such as SHA256:...")
}

// checkEndpoint does not repeat the text, which may hold a password by mistake.
func checkEndpoint(text string) error {
	parsed, err := url.Parse(text)
	if err != nil {
		return errors.New("expected a URL such as https://storage.example.org")
	}
	isPlain := parsed.User == nil && strings.Trim(parsed.RequestURI(), "/") == ""
	isWeb := parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
	return unless(isPlain && isWeb, "expected a URL with no path, such as https://storage.example.org")
}

func (d *decoder) checkRemote(name string, r Remote) {
	need := func(ok bool, key, format string, args ...any) {
		if !ok {
			d.refuse(strings.TrimSuffix("remotes."+name+"."+key, "."), format, args...)
		}
	}
	given := func(key string) bool { return d.given("remotes." + name + "." + key) }
	sftpKeys := []string{"host", "port", "user", "key", "passphrase", "password", "host_key"}
	s3Keys := []string{"bucket", "region", "endpoint", "key_id", "secret"}
	isSFTP := slices.ContainsFunc(sftpKeys, given)
	switch {
	case isSFTP && slices.ContainsFunc(s3Keys, given):
		need(false, "", "is either an SFTP server (%s) or in S3 (%s)", list(sftpKeys, "and"), list(s3Keys, "and"))
	case isSFTP:
		need(r.Host != "", "host", "is missing")
		need(r.Port <= maxPort, "port", "is at most %d", maxPort)
		need(r.User != "", "user", "is missing")
		need(given("key") || given("password"), "", "needs a key or a password")
		need(given("key") || !given("passphrase"), "passphrase", "applies only with a key")
		need(r.HostKey != "", "host_key", "is missing, and without it anyone could pose as the server; "+
			"ask its owner for the key, or see it with ssh-keyscan -p %d %s", cmp.Or(r.Port, 22), r.Host)
	default:
		need(r.Region != "" || r.Endpoint != "", "", "needs a host for SFTP, or a region or an endpoint for S3")
		need(given("key_id") == given("secret"), "", "needs both key_id and secret, or neither for a public bucket")
	}
}

// checkRemoteUse checks the settings whose URIs name a remote.
func (c checker) checkRemoteUse() {
	t := c.Trigger
	for key, uri := range map[string]string{"trigger.files": t.Files, "to.files": c.To.Files} {
		scheme, name, _ := SplitRemote(uri)
		if scheme == "" {
			continue
		}
		remote, isKnown := c.config.Remotes[name]
		hint := "add it under remotes"
		if len(c.config.Remotes) > 0 {
			hint = Suggest(name, slices.Sorted(maps.Keys(c.config.Remotes)))
		}
		c.need(isKnown, key, "the host must name a remote, and there is none called %s; %s", name, hint)
		c.need(!isKnown || remote.Scheme() == scheme, key, "the remote %s takes %s:// URIs", name, remote.Scheme())
	}
	scheme, remote, _ := SplitRemote(t.Files)
	_, markerRemote, _ := SplitRemote(t.Marker)
	c.need(t.Marker == "" || markerRemote == remote, "trigger.marker", "must be in the same place as trigger.files")
	c.only(scheme != "", "where trigger.files is on a remote; a bucket tells of its files itself", "trigger.poll")
	c.only(scheme == SchemeSFTP, "where trigger.files is on an SFTP server", "trigger.settle")
	c.need(t.Settle <= maxSettle, "trigger.settle", "is at most 10m; for slower uploads, use trigger.marker")
	c.need(scheme == "" || !c.FindsOwnInput(), "trigger.files",
		"a remote can only deliver files, and this pipeline finds its own input; use trigger.schedule")
	c.need(!strings.HasPrefix(c.To.Files, SchemeS3+"://"), "to.files", "files are written to gs:// or sftp://")
}
