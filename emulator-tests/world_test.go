package emulatortests

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/latency"
	"github.com/bqsluice/sluice/functions"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/gcp"
)

func TestMain(m *testing.M) {
	if os.Getenv("SLUICE_TEST_LOGS") == "" {
		slog.SetDefault(slog.New(slog.DiscardHandler))
	}
	os.Exit(m.Run())
}

// world is the stand-ins and some instances of the functions. In what a test writes, gs://b/ is a
// folder of its own, and a table with no dataset is in one of its own.
type world struct {
	testing.TB
	ctx      context.Context
	clock    *clock.Virtual
	emulator *emulator.Emulator
	faults   *faults.Injector
	wire     *wire
	server   *httptest.Server
	// user meets no faults, and is for what a test does and checks itself.
	user *engine.Engine

	project, folder, dataset string
	// top is what a config has besides its pipelines.
	top  string
	real bool
	partners
	budget time.Duration

	mu        sync.Mutex
	config    *config.Config
	instances []*instance
	pick      *mathrand.Rand
}

type instance struct {
	engine *engine.Engine
	mux    *http.ServeMux
}

type setup struct {
	seed uint64
	// faults is the share of the functions' calls and deliveries that go wrong, and kills the share of calls at which a
	// request dies.
	faults, kills float64
	instances     int
	// local says that the test needs what only the stand-ins have.
	local bool
	// dir, if set, holds the state, and the clock starts that many days later than usual.
	dir  string
	days int
	// budget is how long a task may work.
	budget time.Duration
	// latency makes the functions' calls and deliveries take as long as Google's, on the world's clock.
	latency bool
	// realTime has them wait that long, where the clock would jump. CPU time then counts as it should.
	realTime bool
}

func newWorld(t testing.TB, pipelines string) *world { return setup{}.world(t, pipelines) }

func newLocalWorld(t testing.TB, pipelines string) *world {
	return setup{local: true}.world(t, pipelines)
}

func (s setup) world(t testing.TB, pipelines string) *world {
	t.Helper()
	w := &world{
		TB:      t,
		ctx:     t.Context(),
		project: emulator.Project,
		folder:  "gs://drop/",
		dataset: "d",
		clock: clock.Running(
			time.Date(2024, 6, 1+s.days, 12, 0, 0, 0, time.UTC),
		),
		pick: mathrand.New(mathrand.NewPCG(s.seed, 1)),
		wire: newWire(s.seed, s.kills),
	}
	if project := os.Getenv("SLUICE_TEST_PROJECT"); project != "" {
		if s.local || s.faults > 0 || s.latency {
			t.Skip("needs the stand-ins")
		}
		w.real, w.project, w.dataset, w.clock = true, project, "sluice_test_"+rand.Text(), clock.Running(time.Now())
		w.folder = "gs://" + project + "-sluice/" + w.dataset + "/"
	}
	w.budget = s.budget
	if s.faults > 0 {
		w.faults = faults.New(s.faults, s.seed)
	}
	var err error
	options := emulator.Options{Dir: cmp.Or(s.dir, t.TempDir()), Now: w.clock.Now, Faults: w.faults}
	switch {
	case s.latency && s.realTime:
		options.Latency = latency.New()
	case s.latency:
		options.Latency = latency.Virtual(w.clock)
	}
	w.emulator, err = emulator.Start(options)
	w.must(err)
	w.server = httptest.NewServer(w.wire.mortal(http.HandlerFunc(w.serve)))
	t.Cleanup(w.close)
	w.config = w.parse(pipelines)
	w.user = w.newEngine(w.emulator.Endpoints.Endpoints)
	for range max(s.instances, 1) {
		engine := w.newEngine(w.wire.carry(w.emulator.ForFunctions.Endpoints))
		w.instances = append(w.instances, &instance{engine, functions.Mux(engine)})
	}
	w.configure(pipelines)
	w.must(w.emulator.Route(w.server.URL))
	w.sql("CREATE SCHEMA IF NOT EXISTS " + w.dataset)
	return w
}

func (w *world) close() {
	if w.real {
		w.ctx = context.Background()
		w.sql("DROP SCHEMA " + w.dataset + " CASCADE")
	}
	w.must(w.emulator.Route(""))
	w.server.CloseClientConnections()
	w.server.Close()
	for _, words := range w.wire.unfired() {
		w.Errorf("a hook never fired: no call had %q in its name", words)
	}
	w.must(w.user.Close())
	for _, one := range w.instances {
		w.must(one.engine.Close())
	}
	w.must(w.emulator.Close())
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "gs://b/", w.folder) }

// parse reads the pipelines of a config, written one level in, with tabs for the test's own indent.
func (w *world) parse(pipelines string) *config.Config {
	w.Helper()
	text := w.top + "connections: {default: {dataset: " + w.dataset + "}}\nstaging: {bucket: " + w.project +
		"-sluice, prefix: sluice-" + w.dataset + "/}\npipelines:"
	for line := range strings.Lines(w.expand(pipelines)) {
		text += "\n  " + strings.Trim(line, "\t\n")
	}
	if pipelines == "" {
		text += " {}"
	}
	c, err := config.Parse("sluice.yaml", []byte(w.remotes(pipelines)+text), config.Options{})
	w.must(err)
	return c
}

// configure changes the pipelines, as a deployment would.
func (w *world) configure(pipelines string) {
	w.Helper()
	w.config = w.parse(pipelines)
	w.must(w.emulator.Endpoints.EnsureBuckets(w.ctx, "drop"))
	w.must(w.emulator.Follow(w.ctx, w.config))
	w.user.Reload(w.config)
	for _, one := range w.instances {
		one.engine.Reload(w.config)
	}
}

func (w *world) newEngine(endpoints gcp.Endpoints) *engine.Engine {
	if w.real {
		endpoints = gcp.Endpoints{Tasks: endpoints.Tasks, PubSub: endpoints.PubSub}
	}
	engine, err := engine.New(w.ctx, engine.Options{
		Config:      w.config,
		Project:     w.project,
		Endpoints:   endpoints,
		Now:         w.clock.Now,
		TaskBudget:  w.budget,
		Queue:       emulator.Queue,
		ShardURL:    emulator.FunctionsURL + "/shard",
		FinalizeURL: emulator.FunctionsURL + "/finalize",
	})
	w.must(err)
	return engine
}

// serve gives each request to any instance, so that they share nothing but the ledger.
func (w *world) serve(response http.ResponseWriter, request *http.Request) {
	w.mu.Lock()
	chosen := w.instances[w.pick.IntN(len(w.instances))]
	w.mu.Unlock()
	chosen.mux.ServeHTTP(response, request)
}

// drain moves the clock from one delivery to the next until no run or inbox is open. With faults, events
// may be late, so it goes on until nothing at all is left to deliver.
func (w *world) drain() {
	w.Helper()
	root := "gs://" + w.config.Staging.Bucket + "/" + w.config.Staging.Prefix
	const sweepEvery = 5 * time.Minute
	for deadline, sweep := w.clock.Now().Add(48*time.Hour), w.clock.Now().Add(sweepEvery); ; {
		next, err := w.emulator.Settle(w.ctx)
		w.must(err)
		if len(w.objects(root+"open/"))+len(w.objects(root+"inbox/"))+len(w.objects(root+"parcels/")) == 0 &&
			(w.faults == nil || next.IsZero()) {
			return
		}
		if w.clock.Now().After(deadline) {
			w.Fatalf("runs are still open after two days: %v", w.objects(root+"open/"))
		}
		switch {
		case w.real:
			time.Sleep(200 * time.Millisecond)
		case next.IsZero() || next.After(sweep):
			w.clock.AdvanceTo(sweep)
			sweep = w.clock.Now().Add(sweepEvery)
			w.must(w.user.Sweep(w.ctx))
		default:
			w.clock.AdvanceTo(next)
		}
	}
}

// pass lets time go by, with the deliveries that fall in it.
func (w *world) pass(span time.Duration) {
	w.Helper()
	w.must(w.emulator.Advance(w.ctx, w.clock, span))
}

type reply struct {
	status int
	header http.Header
	body   string
	// broken is the error that cut the body off, if one did.
	broken error
}

// post calls a function. Headers come as names and values in turn.
func (w *world) post(path, body string, headers ...string) reply {
	w.Helper()
	request, err := http.NewRequestWithContext(
		w.ctx,
		http.MethodPost,
		w.server.URL+path,
		strings.NewReader(w.expand(body)),
	)
	w.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := w.server.Client().Do(request)
	if err != nil {
		return reply{broken: err}
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(content), err}
}
