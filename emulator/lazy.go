package emulator

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync"

	"google.golang.org/grpc"
)

// bigQuery is the BigQuery stand-in, which only a build with cgo has.
type bigQuery interface {
	http.Handler
	RegisterGRPC(*grpc.Server)
	Close() error
}

// lazyBigQuery opens the stand-in at its first call. Opening it costs more than all the others together, and
// many commands never call it.
type lazyBigQuery struct {
	open func() (bigQuery, error)
	once sync.Once
	real bigQuery
	err  error
}

func (l *lazyBigQuery) get() (bigQuery, error) {
	l.once.Do(func() { l.real, l.err = l.open() })
	return l.real, l.err
}

func (l *lazyBigQuery) Close() error {
	l.once.Do(func() { l.err = errors.New("the BigQuery stand-in has stopped") })
	if l.err != nil {
		return nil
	}
	return l.real.Close()
}

func (l *lazyBigQuery) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	opened, err := l.get()
	if err == nil {
		opened.ServeHTTP(w, r)
		return
	}
	// Clients would retry a server error, which cannot help.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{
		"code":    http.StatusBadRequest,
		"message": err.Error(),
		"errors":  []map[string]string{{"reason": "invalid", "message": err.Error()}},
	}})
}

// serveGRPC serves from the first connection on, since services must be registered before a server starts.
func (l *lazyBigQuery) serveGRPC(listener net.Listener, server *grpc.Server) (stop func()) {
	go func() {
		first, err := listener.Accept()
		if err != nil {
			return
		}
		if opened, err := l.get(); err == nil {
			opened.RegisterGRPC(server)
		}
		_ = server.Serve(&primedListener{listener, first})
	}()
	return server.Stop
}

// primedListener hands out a connection that was already accepted.
type primedListener struct {
	net.Listener
	first net.Conn
}

func (p *primedListener) Accept() (net.Conn, error) {
	if first := p.first; first != nil {
		p.first = nil
		return first, nil
	}
	return p.Listener.Accept()
}
