// Package loopback serves this machine alone.
package loopback

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc"
)

// maxMessage is past the limits of the services, so that each stand-in words its own refusal.
const maxMessage = 160 << 20

// Listen opens a port on loopback. Port 0 picks a free one. A fixed port opens on every address if SLUICE_LISTEN is
// 0.0.0.0, which a container needs to publish it.
func Listen(port int) (net.Listener, error) {
	if port == 0 || os.Getenv("SLUICE_LISTEN") != "0.0.0.0" {
		return net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	}
	listener, err := net.Listen("tcp4", ":"+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	return published{Listener: listener, port: port}, nil
}

// published is a listener on every address, which this machine still reaches by loopback.
type published struct {
	net.Listener
	port int
}

func (p published) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: p.port} }

// URL is the base URL of a listener.
func URL(listener net.Listener) string { return "http://" + listener.Addr().String() }

// IsLocal reports whether a host, with or without a port, names this machine.
func IsLocal(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Guard refuses what a web page could make a browser send: a request under another host's name, as in DNS
// rebinding, or one from another origin.
func Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); !IsLocal(r.Host) || origin != "" && origin != "http://"+r.Host {
			http.Error(
				w,
				"this server answers only its own machine: the Host or Origin header names another",
				http.StatusForbidden,
			)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Serve answers guarded requests in the background until the returned function is called.
func Serve(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: Guard(handler), ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It returns only once stopped.
	return func() { _ = server.Close() }
}

// NewGRPC makes a gRPC server that takes messages as large as Google's do. It needs no guard, since no browser
// speaks HTTP/2 in the clear.
func NewGRPC(options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(maxMessage))...)
}

// ServeGRPC answers in the background until the returned function is called.
func ServeGRPC(listener net.Listener, server *grpc.Server) (stop func()) {
	go server.Serve(listener) //nolint:errcheck // It returns only once stopped.
	return server.Stop
}
