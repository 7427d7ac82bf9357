package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	_ "github.com/bqsluice/sluice" // registers the functions, as the buildpack's main package does
	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/emulator/loopback"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/run"
)

func serveFunction() { log.Fatal(funcframework.StartHostPort("127.0.0.1", os.Getenv("PORT"))) }

// reservePort gives a port that a process can ask for by number. The system gives it to nobody else for a while,
// because a connection lingers on it.
func (u *user) reservePort() *net.TCPAddr {
	listener, err := loopback.Listen(0)
	u.ok(err)
	defer listener.Close()
	caller, err := net.Dial("tcp", listener.Addr().String())
	u.ok(err)
	defer caller.Close()
	lingering, err := listener.Accept()
	u.ok(err)
	u.ok(lingering.Close())
	return listener.Addr().(*net.TCPAddr)
}

// deploy starts a function as a process of its own, and gives its URL.
func (u *user) deploy(name string) *url.URL {
	address := u.reservePort()
	logs, err := os.Create(filepath.Join(u.dir, name+".log"))
	u.ok(err)
	defer logs.Close()
	process := u.command()
	process.Env, process.Stderr = append(process.Env, "FUNCTION_TARGET="+name, "K_SERVICE="+name,
		fmt.Sprint("PORT=", address.Port)), logs
	u.ok(process.Start())
	u.Cleanup(func() { _ = process.Wait() })
	u.eventually(name+" to listen", func() bool {
		connection, err := net.Dial("tcp", address.String())
		return err == nil && connection.Close() == nil
	})
	return &url.URL{Scheme: "http", Host: address.String()}
}

// deployAll starts the stand-ins and some functions for the user's config, and gives each function's URL.
func (u *user) deployAll(names ...string) (standIns *emulator.Emulator, at map[string]string) {
	standIns, err := emulator.Start(emulator.Options{Dir: u.TempDir()})
	u.ok(err)
	u.Cleanup(func() { _ = standIns.Close() })
	cfg, err := config.Load(filepath.Join(u.dir, "sluice.yaml"), config.Options{})
	u.ok(err)
	u.ok(standIns.Follow(u.Context(), cfg))
	endpoints, err := json.Marshal(standIns.Endpoints)
	u.ok(err)
	u.env = append(u.env,
		"SLUICE_CONFIG=sluice.yaml",
		"SLUICE_PROJECT=local",
		"SLUICE_ENDPOINTS="+string(endpoints),
		"SLUICE_QUEUE="+emulator.Queue,
		"SLUICE_SHARD_URL="+emulator.FunctionsURL+"/shard",
		"SLUICE_FINALIZE_URL="+emulator.FunctionsURL+"/finalize",
	)
	// The stand-ins deliver to one address, from which each function's requests go to the root of its own.
	at, router := map[string]string{}, http.NewServeMux()
	for _, name := range names {
		address := u.deploy(name)
		at[name] = address.String()
		router.Handle("/"+name, http.StripPrefix("/"+name, httputil.NewSingleHostReverseProxy(address)))
	}
	front := httptest.NewServer(router)
	u.Cleanup(front.Close)
	u.ok(standIns.Route(front.URL))
	u.Cleanup(func() { _ = standIns.Route("") }) // The empty address is always taken.
	return standIns, at
}

func TestEachFunctionAsItsOwnProcess(t *testing.T) {
	u := newUser(t, `
staging: {bucket: stage}
pipelines:
  orders: {kind: write, trigger: {files: "gs://drop/*.csv"}, shard_size: 1KiB,
    to: {table: d.orders, mode: merge, keys: id}}
  lake: {kind: export, from: {folder: gs://drop/lake/}, to: {table: d.lake}}
  name: {kind: lookup, lookup: {table: d.orders, match: {id: id}, return: name}}
  log: {kind: write, trigger: {files: "gs://drop/log/*.csv"}, shard_size: 1KiB, to: {table: d.log}}
  count: {kind: read, from: {query: "SELECT COUNT(*) AS n, COUNT(DISTINCT id) AS different FROM d.log"}}
  all: {kind: read, from: {table: d.lake}}
`)
	traces := &collector{services: map[string]map[string]bool{}}
	otlp := httptest.NewServer(traces)
	defer otlp.Close()
	u.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + otlp.URL}
	standIns, at := u.deployAll("write", "write-event", "read", "lookup", "export", "shard", "finalize", "console")

	u.upload(standIns.Endpoints.Storage, "drop", "a.csv", "id,name\n1,Ada\n"+strings.Repeat("2,Bo\n", 999))
	dropped := u.ended(at["console"], 1)[0]
	u.same(dropped.Rows, run.Counts{Read: 1000, Superseded: 998, Inserted: 2})
	var ids strings.Builder
	for id := range 1000 {
		fmt.Fprintln(&ids, id)
	}
	u.upload(standIns.Endpoints.Storage, "drop", "log/a.csv", "id\n"+ids.String())
	u.same(u.ended(at["console"], 2)[0].Shards, 4)
	u.upload(standIns.Endpoints.Storage, "drop", "lake/day=2024-01-01/part.csv", "n\n5\n")
	for _, call := range [][3]string{
		{at["write"] + "/?pipeline=orders&wait=60s", `{"rows": [{"id": 2, "name": "Bob"}]}`, `"updated":1`},
		{at["lookup"] + "/?pipeline=name", `{"rows": [{"id": 2}]}`, `{"rows":[{"id":2,"name":"Bob"}]}`},
		{at["export"] + "/?pipeline=lake&wait=60s", `{}`, `"inserted":1`},
		{at["read"] + "/?pipeline=all", `{}`, `{"n":5,"day":"2024-01-01"}`},
	} {
		_, answer := u.call(http.MethodPost, call[0], call[1])
		u.mentions(answer, call[2])
	}
	_, landed := u.call(http.MethodPost, at["read"]+"/?pipeline=count", `{}`)
	u.same(landed, `{"n":1000,"different":1000}`+"\n")
	status, _ := u.call(http.MethodPost, at["finalize"]+"/?sweep=1", "")
	u.same(status, http.StatusNoContent)
	u.mentions(u.sluice("selftest", "--target", at["console"]), "ok    write, mode: merge (4 shards",
		"yes   an answer that breaks off", "ok    the dataset and the folder are removed")
	// The deployment's alert matches these fields.
	u.mentions(u.read("finalize.log"), `"severity":"INFO"`, `"pipeline":"orders"`, `"status":"succeeded"`)
	u.mentions(u.read("finalize.log"), `"message":"sweep done"`)
	u.mentions(u.read("shard.log"), `"run":"`+dropped.Run, `"shard":1`, "logging.googleapis.com/trace")
	u.eventually("a trace that follows the run through its functions", func() bool {
		traces.mu.Lock()
		defer traces.mu.Unlock()
		return slices.ContainsFunc(
			slices.Collect(maps.Values(traces.services)),
			func(in map[string]bool) bool { return in["write-event"] && in["shard"] && in["finalize"] },
		)
	})
}

// collector notes which services had spans in each trace.
type collector struct {
	mu       sync.Mutex
	services map[string]map[string]bool
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var data tracepb.TracesData
	if body, _ := io.ReadAll(r.Body); r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &data) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, source := range data.ResourceSpans {
		name := slices.IndexFunc(
			source.Resource.Attributes,
			func(kv *commonpb.KeyValue) bool { return kv.Key == "service.name" },
		)
		for _, scope := range source.ScopeSpans {
			for _, span := range scope.Spans {
				id := fmt.Sprintf("%x", span.TraceId)
				if c.services[id] == nil {
					c.services[id] = map[string]bool{}
				}
				c.services[id][source.Resource.Attributes[name].Value.GetStringValue()] = true
			}
		}
	}
}
