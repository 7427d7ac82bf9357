// Package remotetest serves SFTP and S3 on loopback, for tests. Each kind has a server in the process, and a real one
// if SLUICE_TEST_PEERS names the folder that holds sshd and minio.
package remotetest

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Link is the way to a server, which a test can break.
type Link struct {
	mu sync.Mutex
	// Each of the next drops connections breaks after so many bytes.
	after int64
	drops int
}

// Drop breaks each of the next connections once so many bytes have passed in one direction.
func (l *Link) Drop(connections int, after int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drops = connections
	l.after = after
}

// Pending counts the drops that are still to come.
func (l *Link) Pending() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.drops
}

func (l *Link) allowance() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.drops == 0 {
		return 1 << 62
	}
	l.drops--
	return l.after
}

// open gives the port at which the link leads to a server.
func (l *Link) open(t testing.TB, server *net.TCPAddr) int {
	return serve(t, func(client net.Conn) {
		upstream, err := net.DialTCP("tcp", nil, server)
		if err != nil {
			return
		}
		defer upstream.Close()
		allowance := l.allowance()
		go func() {
			_, _ = io.CopyN(upstream, client, allowance)
			_ = upstream.Close()
		}()
		_, _ = io.CopyN(client, upstream, allowance)
	}).Port
}

func listen(t testing.TB) *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serve(t testing.TB, handle func(net.Conn)) *net.TCPAddr {
	listener := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr)
}

func freeAddress(t testing.TB) *net.TCPAddr {
	listener := listen(t)
	must(t, listener.Close())
	return listener.Addr().(*net.TCPAddr)
}

// peer gives a real server's command, or skips the test.
func peer(t testing.TB, program string, args ...string) *exec.Cmd {
	folder := os.Getenv("SLUICE_TEST_PEERS")
	if folder == "" {
		t.Skipf("SLUICE_TEST_PEERS does not name a folder that holds %s", program)
	}
	return exec.Command(filepath.Join(folder, program), args...)
}

// start runs a server until the test ends, and waits until it is ready.
func start(t testing.TB, server *exec.Cmd, isReady func() bool) {
	var log strings.Builder
	server.Stdout = &log
	server.Stderr = &log
	server.WaitDelay = time.Second
	must(t, server.Start())
	ended := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill()
		<-ended
	})
	for !isReady() {
		select {
		case <-ended:
			t.Fatalf("%s did not start:\n%s", server.Path, log.String())
		case <-time.After(20 * time.Millisecond):
		}
	}
}
