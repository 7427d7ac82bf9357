package remotetest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/bqsluice/sluice/shared/config"
)

// Password is the one that the server in the process takes in place of the key.
const Password = "open sesame"

// SFTP is a server whose home folder is Home.
type SFTP struct {
	Link
	t        testing.TB
	Settings config.Remote
	Home     string
}

// EachSFTP runs a test on both servers.
func EachSFTP(t *testing.T, test func(*testing.T, *SFTP)) {
	t.Run("in process", func(t *testing.T) { test(t, NewSFTP(t)) })
	t.Run("OpenSSH", func(t *testing.T) { test(t, OpenSSH(t)) })
}

// Key is a pair of SSH keys.
type Key struct {
	ssh.Signer
	Private, Public string
}

// NewKey makes a pair.
func NewKey(t testing.TB) Key {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	return Key{signer, string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}
}

func (s *SFTP) reach(server *net.TCPAddr, account string, client, host Key) {
	s.Settings = config.Remote{
		Host:    "127.0.0.1",
		Port:    s.open(s.t, server),
		User:    account,
		Key:     config.Secret(client.Private),
		HostKey: host.Public,
	}
}

// NewSFTP starts the server in the process.
func NewSFTP(t testing.TB) *SFTP {
	s := &SFTP{t: t, Home: t.TempDir()}
	client, host := NewKey(t), NewKey(t)
	admit := func(isRight bool) (*ssh.Permissions, error) {
		if !isRight {
			return nil, errors.New("refused")
		}
		return &ssh.Permissions{}, nil
	}
	options := &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return admit(bytes.Equal(key.Marshal(), client.PublicKey().Marshal()))
		},
		PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return admit(string(password) == Password)
		},
	}
	options.AddHostKey(host)
	s.reach(serve(t, func(conn net.Conn) { s.session(conn, options) }), "acme", client, host)
	return s
}

func (s *SFTP) session(conn net.Conn, options *ssh.ServerConfig) {
	_, channels, global, err := ssh.NewServerConn(conn, options)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		go func() {
			for request := range requests {
				_ = request.Reply(request.Type == "subsystem", nil)
			}
		}()
		if server, err := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(s.Home)); err == nil {
			_ = server.Serve()
		}
	}
}

// OpenSSH starts the real server, for the account that runs the test. The flags are those of sftp-server.
func OpenSSH(t testing.TB, flags ...string) *SFTP {
	own := t.TempDir()
	server := peer(t, "sshd", "-D", "-e", "-f", filepath.Join(own, "config"))
	s := &SFTP{t: t, Home: t.TempDir()}
	client, host, address := NewKey(t), NewKey(t), freeAddress(t)
	settings := fmt.Sprintf(`ListenAddress %s
HostKey %s/host
AuthorizedKeysFile %[2]s/authorized
PidFile none
StrictModes no
PerSourcePenalties no
AuthenticationMethods publickey
Subsystem sftp internal-sftp -d %s`, address, own, s.Home)
	for _, flag := range flags {
		settings += " " + flag
	}
	for name, text := range map[string]string{"config": settings, "host": host.Private, "authorized": client.Public} {
		must(t, os.WriteFile(filepath.Join(own, name), []byte(text+"\n"), 0o600))
	}
	start(t, server, func() bool {
		conn, err := net.DialTCP("tcp", nil, address)
		return err == nil && conn.Close() == nil
	})
	account, err := user.Current()
	must(t, err)
	s.reach(address, account.Username, client, host)
	return s
}

// Put writes a file under Home.
func (s *SFTP) Put(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.Home, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.WriteFile(path, []byte(content), 0o600))
}

// Collect takes the files out of a folder under Home, and gives their content by name.
func (s *SFTP) Collect(folder string) map[string]string {
	s.t.Helper()
	paths, err := filepath.Glob(filepath.Join(s.Home, folder, "*"))
	must(s.t, err)
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(s.t, errors.Join(err, os.Remove(path)))
		files[filepath.Base(path)] = string(content)
	}
	return files
}
