package emulatortests

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bqsluice/sluice/shared/gcp"
)

// wire carries the functions' calls to the services. It records them, and kills requests between them.
type wire struct {
	transport http.RoundTripper

	mu     sync.Mutex
	random *rand.Rand
	rate   float64
	kills  int
	// calls are recorded while it is not nil.
	calls []string
	// spans, if set, gets each call as it ends.
	spans *[]span
	// jobs are the bodies of the requests that started BigQuery jobs, recorded while it is not nil.
	jobs [][]byte
	// hooks are all that the test has set, so that its end can name those that never fired.
	hooks []*hook
	// denial, if set, is the hook whose calls are refused: gRPC with the code, others with 403.
	denial *hook
	code   codes.Code
	// frozen are the calls at which a request always dies, and nextFrozen the entry at which the next run will.
	frozen     []string
	nextFrozen int
}

func newWire(seed uint64, killRate float64) *wire {
	transport := &http.Transport{MaxIdleConnsPerHost: 1024}
	return &wire{transport: transport, random: rand.New(rand.NewPCG(seed, 2)), rate: killRate}
}

type lifeKey struct{}

// mortal gives each request a life that the wire can end. A dead one makes no further call and gives no answer.
func (c *wire) mortal(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, kill := context.WithCancel(r.Context())
		defer kill()
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, lifeKey{}, kill)))
		if ctx.Err() != nil {
			panic(http.ErrAbortHandler)
		}
	})
}

// pass makes a call, unless its request dies just before. It may also die just after, with the call's effect in place.
func (c *wire) pass(ctx context.Context, name string, call func() error) error {
	c.mu.Lock()
	if c.calls != nil {
		c.calls = append(c.calls, name)
	}
	kill, mortal := ctx.Value(lifeKey{}).(context.CancelFunc)
	dies := mortal && ctx.Err() == nil && c.random.Float64() < c.rate
	early := c.random.IntN(2) == 0
	if mortal && c.isFrozen(name) {
		dies, early = true, true
	}
	if dies {
		c.kills++
	}
	c.mu.Unlock()
	for _, do := range c.due(name) {
		do()
	}
	if !dies {
		defer c.noteSpan(name, time.Now())
		return call()
	}
	if !early {
		_ = call() // its answer is lost
	}
	kill()
	return context.Canceled
}

func (c *wire) RoundTrip(request *http.Request) (response *http.Response, err error) {
	name := request.Method + " " + request.URL.Path
	if query := request.URL.Query(); query.Has("name") || query.Has("prefix") {
		name += " " + query.Get("name") + query.Get("prefix")
	}
	if c.denies(name) != codes.OK {
		recorder := httptest.NewRecorder()
		recorder.WriteHeader(http.StatusForbidden)
		fmt.Fprint(recorder, `{"error": {"code": 403, "message": "Denied", "errors": [{"reason": "accessDenied"}]}}`)
		return recorder.Result(), nil
	}
	if request, err = c.recordJob(request); err != nil {
		return nil, err
	}
	err = c.pass(request.Context(), name, func() (err error) {
		response, err = c.transport.RoundTrip(request)
		return err
	})
	if err != nil && response != nil {
		_ = response.Body.Close()
		response = nil
	}
	return response, err
}

func (c *wire) carry(endpoints gcp.Endpoints) gcp.Endpoints {
	endpoints.Transport = c
	endpoints.Dial = []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(
			func(ctx context.Context, method string, request, answer any, conn *grpc.ClientConn,
				invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
				if code := c.denies(method); code != codes.OK {
					return status.Error(code, "Denied")
				}
				return c.pass(
					ctx,
					method,
					func() error { return invoke(ctx, method, request, answer, conn, options...) },
				)
			},
		),
	}
	return endpoints
}

type span struct {
	name         string
	began, ended time.Time
}

func (c *wire) watch(spans *[]span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spans = spans
}

func (c *wire) noteSpan(name string, began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spans != nil {
		*c.spans = append(*c.spans, span{name, began, time.Now()})
	}
}

// record gives the calls that the functions make during some work.
func (c *wire) record(work func()) []string {
	c.mu.Lock()
	c.calls = []string{}
	c.mu.Unlock()
	work()
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := c.calls
	c.calls = nil
	return calls
}

// recordJobs gives the requests by which the functions start BigQuery jobs during some work.
func (c *wire) recordJobs(work func()) [][]byte {
	c.mu.Lock()
	c.jobs = [][]byte{}
	c.mu.Unlock()
	work()
	c.mu.Lock()
	defer c.mu.Unlock()
	jobs := c.jobs
	c.jobs = nil
	return jobs
}

// recordJob gives the request to send, since recording one uses up its body.
func (c *wire) recordJob(request *http.Request) (*http.Request, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jobs == nil || request.Method != http.MethodPost || !strings.HasSuffix(request.URL.Path, "/jobs") {
		return request, nil
	}
	defer func(body io.Closer) { _ = body.Close() }(request.Body)
	body, err := io.ReadAll(request.Body)
	c.jobs = append(c.jobs, body)
	request = request.Clone(request.Context())
	request.Body = io.NopCloser(bytes.NewReader(body))
	return request, err
}

func containing(calls []string, words string) []string {
	return slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return !strings.Contains(call, words) })
}
