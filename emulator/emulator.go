// Package emulator runs stand-ins for BigQuery, Cloud Storage, Cloud Tasks, Pub/Sub and Eventarc on loopback.
// Google's own clients reach them over REST and gRPC.
package emulator

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/delivery"
	"github.com/bqsluice/sluice/emulator/eventarc"
	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/gcs"
	"github.com/bqsluice/sluice/emulator/latency"
	"github.com/bqsluice/sluice/emulator/loopback"
	"github.com/bqsluice/sluice/emulator/pubsub"
	"github.com/bqsluice/sluice/emulator/statedb"
	"github.com/bqsluice/sluice/emulator/tasks"
	"github.com/bqsluice/sluice/shared/gcp"
)

const (
	// Project holds everything local.
	Project = "local"
	// Queue names the task queue.
	Queue = tasks.QueueName
	// FunctionsURL is the base of tasks' URLs. It stands for the address that Route gives.
	FunctionsURL = tasks.BaseURL
)

// waitingTasks may be in flight under the latency model, where a task mostly waits and needs no CPU of its own.
const waitingTasks = 100

// Options configure the stand-ins. Only Dir is required.
type Options struct {
	// Dir keeps the data. One process at a time may use it.
	Dir string
	// Now is the clock of every stand-in.
	Now func() time.Time
	// Faults spoil deliveries, and the calls made to ForFunctions.
	Faults *faults.Injector
	// Latency slows deliveries, and the calls made to ForFunctions.
	Latency *latency.Model
	// Port is the first of four in a row for Endpoints. With 0, free ones are picked.
	Port int
	// TaskConcurrency bounds the tasks in flight.
	TaskConcurrency int
	// OnTasksUse, if set, is called whenever a client creates a task or asks after one.
	OnTasksUse func()
	// BeforeUpload, if set, is called before each upload, in time to make its bucket or change the triggers.
	BeforeUpload func()
}

// Emulator is the running stand-ins.
type Emulator struct {
	// Endpoints answer at once, and never inject faults.
	Endpoints Endpoints
	// ForFunctions reach the same data through Options.Faults and Options.Latency.
	ForFunctions Endpoints

	storage  *gcs.Server
	tasks    *tasks.Service
	pubsub   *pubsub.Service
	events   *eventarc.Router
	bigQuery *lazyBigQuery
	// closers run last first.
	closers []func() error
}

// Start opens the data and serves it. Tasks and events wait until Route says where the functions are.
func Start(options Options) (*Emulator, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Latency != nil {
		options.TaskConcurrency = cmp.Or(options.TaskConcurrency, waitingTasks)
	}
	e := &Emulator{}
	if err := e.start(options); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Emulator) start(options Options) error {
	db, err := statedb.Open(options.Dir)
	if err != nil {
		return err
	}
	e.closers = append(e.closers, func() error { return statedb.Close(db) })
	e.events, err = eventarc.Open(db, options.Now, options.Faults, options.Latency.Delay(latency.EventDelivery))
	if err != nil {
		return err
	}
	storageOptions := gcs.Options{
		Dir:          options.Dir,
		Now:          options.Now,
		Finalized:    e.events.Finalized,
		BeforeUpload: options.BeforeUpload,
	}
	if e.storage, err = gcs.Open(db, storageOptions); err != nil {
		return err
	}
	e.atClose(e.storage.Close)
	if e.pubsub, err = pubsub.Open(db, e.events, options.Now); err != nil {
		return err
	}
	e.atClose(e.pubsub.Close)
	e.tasks, err = tasks.Open(db, tasks.Options{
		Now: options.Now, Faults: options.Faults, Concurrency: options.TaskConcurrency, OnUse: options.OnTasksUse,
		Delay: options.Latency.Delay(latency.TaskDispatch),
	})
	if err != nil {
		return err
	}
	options.Latency.StopAt(func() time.Time { return delivery.Wake(e.events.Queue, e.tasks.Queue) })
	e.bigQuery = &lazyBigQuery{open: func() (bigQuery, error) {
		return openBigQuery(filepath.Join(options.Dir, "bigquery"), e.Endpoints, options)
	}}
	if err := e.serve(&e.Endpoints, options.Port, nil, nil); err != nil {
		return err
	}
	e.ForFunctions = e.Endpoints
	if options.Faults != nil || options.Latency != nil {
		err = e.serve(&e.ForFunctions, 0, options.Faults, options.Latency)
	}
	// BigQuery's jobs read from Cloud Storage, so they end while it is still served.
	e.closers = append(e.closers, e.bigQuery.Close)
	e.atClose(e.events.Queue.Close)
	e.atClose(e.tasks.Queue.Close)
	return err
}

// serve opens a set of endpoints.
func (e *Emulator) serve(at *Endpoints, firstPort int, injector *faults.Injector, model *latency.Model) error {
	var listeners [4]net.Listener
	for i := range listeners {
		port := 0
		if firstPort != 0 {
			port = firstPort + i
		}
		listener, err := loopback.Listen(port)
		if err != nil {
			return err
		}
		e.atClose(func() { listener.Close() })
		listeners[i] = listener
	}
	storageAt, bigQueryAt, bigQueryGRPCAt, messagingAt := listeners[0], listeners[1], listeners[2], listeners[3]
	at.Endpoints = gcp.Endpoints{
		Storage:      loopback.URL(storageAt),
		BigQuery:     loopback.URL(bigQueryAt),
		BigQueryGRPC: bigQueryGRPCAt.Addr().String(),
		PubSub:       messagingAt.Addr().String(),
		Tasks:        messagingAt.Addr().String(),
	}
	var storage, bigQuery http.Handler = e.storage, e.bigQuery
	var grpcOptions []grpc.ServerOption
	if injector != nil {
		storage = injector.Handler(storage, http.StatusTooManyRequests)
		bigQuery = injector.Handler(withJobFaults(bigQuery), http.StatusForbidden)
		grpcOptions = injector.ServerOptions()
	}
	if model != nil {
		storage, bigQuery = model.Storage(storage), model.BigQuery(bigQuery)
	}
	messaging := loopback.NewGRPC(append(model.ServerOptions(latency.MessagingCall), grpcOptions...)...)
	storageAPIs := loopback.NewGRPC(append(model.ServerOptions(latency.BigQueryCall), grpcOptions...)...)
	messagingGRPCAt, pubSubRESTAt := loopback.Split(messagingAt)
	e.tasks.Register(messaging)
	e.pubsub.Register(messaging)
	e.atClose(loopback.Serve(storageAt, storage))
	e.atClose(loopback.Serve(bigQueryAt, bigQuery))
	e.atClose(e.bigQuery.serveGRPC(bigQueryGRPCAt, storageAPIs))
	e.atClose(loopback.ServeGRPC(messagingGRPCAt, messaging))
	e.atClose(loopback.Serve(pubSubRESTAt, e.pubsub.REST()))
	return nil
}

func (e *Emulator) atClose(stop func()) {
	e.closers = append(e.closers, func() error {
		stop()
		return nil
	})
}

// Close stops the stand-ins. Deliveries in flight are made again after the next Start.
func (e *Emulator) Close() (err error) {
	for _, closer := range slices.Backward(e.closers) {
		err = errors.Join(err, closer())
	}
	e.closers = nil
	return err
}

// Warm opens BigQuery now, which otherwise waits for its first call.
func (e *Emulator) Warm() error {
	_, err := e.bigQuery.get()
	return err
}

// Route delivers tasks and events to the functions at a base URL on loopback. The empty address holds them back.
func (e *Emulator) Route(functions string) error {
	return errors.Join(e.RouteTasks(functions), e.events.Queue.Route(functions))
}

// RouteTasks is Route for tasks alone.
func (e *Emulator) RouteTasks(functions string) error { return e.tasks.Queue.Route(functions) }

// SetTriggers says which buckets' and topics' events go to which functions.
func (e *Emulator) SetTriggers(triggers []eventarc.Trigger) { e.events.SetTriggers(triggers) }

// Settle makes the deliveries that are due, and those that they cause, and waits until none is in flight.
// It returns when the next is due, or the zero time if none waits.
func (e *Emulator) Settle(ctx context.Context) (time.Time, error) {
	return delivery.Settle(ctx, e.events.Queue, e.tasks.Queue)
}

// Advance moves the clock of Options.Now forward from one delivery to the next, and settles at each.
func (e *Emulator) Advance(ctx context.Context, virtual *clock.Virtual, by time.Duration) error {
	until := virtual.Now().Add(by)
	for {
		next, err := e.Settle(ctx)
		if err != nil {
			return err
		}
		if next.IsZero() || next.After(until) {
			virtual.AdvanceTo(until)
			return nil
		}
		virtual.AdvanceTo(next)
	}
}
