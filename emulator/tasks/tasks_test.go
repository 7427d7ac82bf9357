package tasks_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "cloud.google.com/go/cloudtasks/apiv2/cloudtaskspb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/delivery"
	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/statedb"
	"github.com/bqsluice/sluice/emulator/tasks"
)

type queue struct {
	*tasks.Service
	t     *testing.T
	dir   string
	clock *clock.Virtual
	stop  func()

	mu sync.Mutex
	// statuses answer the next deliveries, and 200 those after.
	statuses []int
	seen     []string
}

func newQueue(t *testing.T, injector *faults.Injector) *queue {
	q := &queue{t: t, dir: t.TempDir(), clock: clock.Stopped(time.Unix(1_700_000_000, 0))}
	q.open(injector)
	return q
}

func (q *queue) open(injector *faults.Injector) {
	db, err := statedb.Open(q.dir)
	q.is(err, codes.OK)
	q.Service, err = tasks.Open(db, tasks.Options{Now: q.clock.Now, Faults: injector})
	q.is(err, codes.OK)
	target := httptest.NewServer(q)
	q.is(q.Queue.Route(target.URL), codes.OK)
	q.stop = sync.OnceFunc(func() {
		q.Queue.Close()
		target.Close()
		db.Close()
	})
	q.t.Cleanup(q.stop)
}

func (q *queue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	q.mu.Lock()
	defer q.mu.Unlock()
	header := func(name string) string { return r.Header.Get("X-CloudTasks-Task" + name) }
	q.seen = append(q.seen, strings.Join([]string{header("Name"), r.URL.String(), string(body), header("ETA"),
		header("RetryCount"), header("ExecutionCount"), header("PreviousResponse")}, " "))
	if len(q.statuses) > 0 {
		w.WriteHeader(q.statuses[0])
		q.statuses = q.statuses[1:]
	}
}

func (q *queue) is(err error, want codes.Code) {
	q.t.Helper()
	if status.Code(err) != want {
		q.t.Fatalf("got %v, want %v", err, want)
	}
}

func (q *queue) create(id string, changes ...func(*pb.Task)) error {
	task := &pb.Task{Name: tasks.QueueName + "/tasks/" + id, MessageType: &pb.Task_HttpRequest{
		HttpRequest: &pb.HttpRequest{Url: tasks.BaseURL + "/shard?n=1", Body: []byte("body")},
	}}
	for _, change := range changes {
		change(task)
	}
	_, err := q.CreateTask(q.t.Context(), &pb.CreateTaskRequest{Parent: tasks.QueueName, Task: task})
	return err
}

func (q *queue) in(delay time.Duration) func(*pb.Task) {
	return func(task *pb.Task) { task.ScheduleTime = timestamppb.New(q.clock.Now().Add(delay)) }
}

// drain jumps from one delivery to the next until there is none.
func (q *queue) drain() {
	for {
		next, err := delivery.Settle(q.t.Context(), q.Queue)
		if q.is(err, codes.OK); next.IsZero() {
			return
		}
		q.clock.AdvanceTo(next)
	}
}

func TestRetriesBackOffWithTheRealHeaders(t *testing.T) {
	q := newQueue(t, nil)
	q.statuses = []int{500, 404}
	q.is(q.create("a", q.in(time.Minute)), codes.OK)
	q.drain()
	want := []string{
		"a /shard?n=1 body 1700000060.000000 0 0 ",
		"a /shard?n=1 body 1700000060.100000 1 0 500",
		"a /shard?n=1 body 1700000060.300000 2 1 404",
	}
	if !slices.Equal(q.seen, want) {
		t.Errorf("got %q, want %q", q.seen, want)
	}
}

func TestAHopelessTaskIsDropped(t *testing.T) {
	q := newQueue(t, nil)
	q.statuses = slices.Repeat([]int{400}, 200)
	q.is(q.create("a"), codes.OK)
	if q.drain(); len(q.seen) != 100 {
		t.Errorf("got %d deliveries, want 100", len(q.seen))
	}
}

func TestTasksAndNamesOutliveTheProcess(t *testing.T) {
	q := newQueue(t, nil)
	get := func() error {
		_, err := q.GetTask(t.Context(), &pb.GetTaskRequest{Name: tasks.QueueName + "/tasks/a"})
		return err
	}
	q.is(q.create("a", q.in(time.Hour)), codes.OK)
	q.stop()
	q.open(nil)
	q.is(get(), codes.OK)
	q.is(q.create("a"), codes.AlreadyExists)
	if q.drain(); len(q.seen) != 1 {
		t.Errorf("got deliveries %q, want one", q.seen)
	}
	q.is(get(), codes.NotFound)
	q.is(q.create("a"), codes.AlreadyExists)
	q.clock.Advance(24 * time.Hour)
	q.is(q.create("a"), codes.OK)
}

func TestRefusals(t *testing.T) {
	q := newQueue(t, nil)
	for _, change := range []func(*pb.Task){
		func(task *pb.Task) { task.Name += "/x" },
		func(task *pb.Task) { task.Name = "projects/p/locations/l/queues/q/tasks/a" },
		func(task *pb.Task) { task.DispatchDeadline = durationpb.New(31 * time.Minute) },
		func(task *pb.Task) { task.GetHttpRequest().Body = make([]byte, 1<<20) },
		func(task *pb.Task) { task.GetHttpRequest().Url = "/shard" },
		q.in(31 * 24 * time.Hour),
	} {
		q.is(q.create("a", change), codes.InvalidArgument)
	}
	_, err := q.CreateTask(t.Context(), &pb.CreateTaskRequest{Parent: tasks.QueueName + "2"})
	q.is(err, codes.NotFound)
}

func TestFaultsRepeatDelayAndLose(t *testing.T) {
	injector := faults.New(0.4, 1)
	q := newQueue(t, injector)
	const created = 200
	for i := range created {
		q.is(q.create(fmt.Sprint(i)), codes.OK)
	}
	q.drain()
	drawn := injector.Counts()
	want := created + drawn[faults.Repeated] + drawn[faults.Overlapping] - drawn[faults.Lost]
	if len(q.seen) != want || len(drawn) != 4 {
		t.Errorf("got %d deliveries with faults %v, want %d", len(q.seen), drawn, want)
	}
}

func TestACallsOwnDeadlineIsAtMostThirtySeconds(t *testing.T) {
	q := newQueue(t, nil)
	answers := map[time.Duration]codes.Code{20 * time.Second: codes.NotFound, time.Minute: codes.InvalidArgument}
	for wait, want := range answers {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		_, err := q.CreateTask(ctx, &pb.CreateTaskRequest{Parent: "another queue"})
		q.is(err, want)
		_, err = q.GetTask(ctx, &pb.GetTaskRequest{Name: tasks.QueueName + "/tasks/none"})
		q.is(err, want)
		cancel()
	}
}
