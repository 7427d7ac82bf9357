package loopback_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/bqsluice/sluice/emulator/loopback"
)

func TestGuard(t *testing.T) {
	guarded := loopback.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"127.0.0.1:80", "", 200},
		{"localhost:80", "http://localhost:80", 200},
		{"[::1]:80", "", 200},
		{"other.test", "", 403},
		{"localhost.other.test:80", "", 403},
		{"localhost:80", "http://other.test", 403},
		{"localhost:80", "http://localhost:81", 403},
		{"localhost:80", "null", 403},
	} {
		request, reply := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
		request.Host = c.host
		request.Header.Set("Origin", c.origin)
		if guarded.ServeHTTP(reply, request); reply.Code != c.want {
			t.Errorf("host %q, origin %q: got %d, want %d", c.host, c.origin, reply.Code, c.want)
		}
	}
}

func TestOnlyAContainersFixedPortsListenOnEveryAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs 127.0.0.2, as a second address of this machine")
	}
	// listen gives the port that it opened, and whether the second address reaches that.
	listen := func(port int) (int, bool) {
		listener, err := loopback.Listen(port)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		own := listener.Addr().(*net.TCPAddr)
		if !own.IP.IsLoopback() {
			t.Errorf("its address is %s", own)
		}
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2), Port: own.Port})
		return own.Port, err == nil && conn.Close() == nil
	}
	t.Setenv("SLUICE_LISTEN", "")
	port, _ := listen(0)
	_, byDefault := listen(port)
	t.Setenv("SLUICE_LISTEN", "0.0.0.0")
	_, free := listen(0)
	if _, fixed := listen(port); byDefault || free || !fixed {
		t.Errorf("reached by default: %t; on a free port: %t; on a fixed one: %t", byDefault, free, fixed)
	}
}
