package loopback

import (
	"bufio"
	"net"
	"time"
)

// http2Start begins every HTTP/2 connection, and no request of HTTP/1.
const http2Start = "PRI "

// Split shares a port between gRPC and HTTP/1, by how each connection starts. Both halves close with the listener.
func Split(listener net.Listener) (forGRPC, forHTTP net.Listener) {
	closed := make(chan struct{})
	grpcHalf := half{listener, make(chan net.Conn), closed}
	httpHalf := half{listener, make(chan net.Conn), closed}
	sort := func(conn net.Conn) {
		reader := bufio.NewReaderSize(conn, len(http2Start))
		_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
		// A connection that fails here fails again in its server, which closes it.
		start, _ := reader.Peek(len(http2Start))
		_ = conn.SetReadDeadline(time.Time{})
		chosen := httpHalf
		if string(start) == http2Start {
			chosen = grpcHalf
		}
		select {
		case chosen.conns <- peeked{conn, reader}:
		case <-closed:
			conn.Close()
		}
	}
	go func() {
		defer close(closed)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go sort(conn)
		}
	}()
	return grpcHalf, httpHalf
}

type half struct {
	net.Listener
	conns  chan net.Conn
	closed <-chan struct{}
}

func (h half) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

// peeked is a connection whose first bytes are in a buffer.
type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(into []byte) (int, error) { return p.reader.Read(into) }
