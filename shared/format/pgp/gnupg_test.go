package pgp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/pgp"
	"github.com/bqsluice/sluice/shared/format/pgp/pgptest"
)

const passphrase = "open sesame"

// gnupg is the program in SLUICE_TEST_PEERS, with a home of its own.
type gnupg struct {
	*testing.T
	programs, home string
}

func newGnuPG(t *testing.T) gnupg {
	programs := os.Getenv("SLUICE_TEST_PEERS")
	if programs == "" {
		t.Skip("SLUICE_TEST_PEERS does not name a folder that holds gpg")
	}
	g := gnupg{T: t, programs: programs, home: t.TempDir()}
	// The agent would otherwise make every use of a passphrase slow on purpose.
	if err := os.WriteFile(filepath.Join(g.home, "gpg-agent.conf"), []byte("s2k-count 65536\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command(filepath.Join(programs, "gpgconf"), "--homedir", g.home, "--kill", "gpg-agent").Run()
	})
	return g
}

// run fails the test if gpg exits with an error, as it does on a bad signature.
func (g gnupg) run(in string, args ...string) (out, log string) {
	g.Helper()
	always := []string{"--homedir", g.home, "--batch", "--disable-dirmngr", "--trust-model", "always",
		"--pinentry-mode", "loopback", "--passphrase", passphrase, "--s2k-count", "65536"}
	command := exec.Command(filepath.Join(g.programs, "gpg"), slices.Concat(always, args)...)
	var stderr strings.Builder
	command.Stdin = strings.NewReader(in)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		g.Fatalf("gpg %v: %v\n%s", args, err, stderr.String())
	}
	return string(stdout), stderr.String()
}

func (g gnupg) newKey(name, primary, subkey string, options ...string) pgptest.Key {
	g.run("", append(options, "--quick-generate-key", name, primary, "sign", "1y")...)
	listing, _ := g.run("", "--with-colons", "--list-keys", name)
	_, after, _ := strings.Cut(listing, "\nfpr:::::::::")
	fingerprint, _, _ := strings.Cut(after, ":")
	g.run("", append(options, "--quick-add-key", fingerprint, subkey, "encr", "1y")...)
	public, _ := g.run("", "--armor", "--export", name)
	private, _ := g.run("", "--armor", "--export-secret-keys", name)
	return pgptest.Key{Public: public, Private: config.Secret(private)}
}

func TestAgainstGnuPG(t *testing.T) {
	text := strings.Repeat(content, 20_000)
	for _, kind := range [][2]string{{"ed25519", "cv25519"}, {"rsa2048", "rsa2048"}, {"dsa2048", "elg2048"}} {
		t.Run(kind[0], func(t *testing.T) {
			g := newGnuPG(t)
			key := g.newKey("partner", kind[0], kind[1])
			reading := config.Decryption{Key: key.Private, Passphrase: passphrase + "\n", Signer: key.Public}
			for _, options := range []string{
				"-se -r partner", "-se -r partner --armor", "-se -R partner -z 0", "-sc", "-s",
				"-se -r partner --compress-algo bzip2 --cipher-algo aes128",
			} {
				message, _ := g.run(text, strings.Fields(options)...)
				if got, err := pgptest.Decrypt(t, reading, message); got != text || err != nil {
					t.Errorf("gpg %s: got %d bytes, %v", options, len(got), err)
				}
			}
			writing := config.Encryption{Recipient: key.Public, Key: key.Private, Passphrase: passphrase}
			for _, armored := range []bool{false, true} {
				got, log := g.run(pgptest.Encrypt(t, writing, armored, text), "--decrypt")
				if got != text || !strings.Contains(log, "Good signature") {
					t.Errorf("gpg read %d bytes, and said %s", len(got), log)
				}
			}
		})
	}
}

func TestWhatGnuPGCanMakeAndIsNotSafe(t *testing.T) {
	g := newGnuPG(t)
	key := g.newKey("partner", "ed25519", "cv25519")
	for options, want := range map[string]string{
		"--clearsign":             "clear-signed",
		"-c --rfc2440":            "not integrity protected",
		"-c --passphrase another": "another key or passphrase|cut off, changed",
	} {
		message, _ := g.run(content, strings.Fields(options)...)
		_, err := pgptest.Decrypt(t, config.Decryption{Key: key.Private, Passphrase: passphrase}, message)
		says := func(text string) bool { return err != nil && strings.Contains(err.Error(), text) }
		if !slices.ContainsFunc(strings.Split(want, "|"), says) {
			t.Errorf("gpg %s: got %v", options, err)
		}
	}
	_, err := pgptest.Decrypt(t, config.Decryption{Key: key.Private, Passphrase: "wrong"}, content)
	if err == nil || !strings.Contains(err.Error(), "from.pgp.passphrase does not unlock") {
		t.Errorf("a wrong passphrase: got %v", err)
	}
	expired := g.newKey("former", "ed25519", "cv25519", "--faked-system-time", "20200101T000000")
	if _, err := pgp.NewEncrypter(config.Encryption{Recipient: expired.Public}, false); err == nil {
		t.Error("an expired key was taken")
	}
}
