// Package tasks stands in for Cloud Tasks, with one queue of HTTP tasks.
package tasks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	pb "cloud.google.com/go/cloudtasks/apiv2/cloudtaskspb"
	"go.etcd.io/bbolt"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bqsluice/sluice/emulator/delivery"
	"github.com/bqsluice/sluice/emulator/faults"
)

const (
	// QueueName names the queue.
	QueueName = "projects/local/locations/local/queues/sluice"
	// BaseURL starts the URL of every task. Tasks outlive the process and its port, so the queue puts the
	// functions' current address in its place.
	BaseURL = "http://functions.localhost"
)

// The limits of Cloud Tasks.
const (
	maxIDLength     = 500
	maxTaskBytes    = 1 << 20
	maxAhead        = 30 * 24 * time.Hour
	nameTakenFor    = 24 * time.Hour
	minDeadline     = 15 * time.Second
	maxDeadline     = 30 * time.Minute
	defaultDeadline = 10 * time.Minute
	// maxCallDeadline bounds the deadline of a call to the API itself.
	maxCallDeadline = 30 * time.Second
)

// The queue's settings, as in a deployment.
const (
	maxAttempts = 100
	minBackoff  = 100 * time.Millisecond
	maxBackoff  = 30 * time.Second
)

var taskID = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Options configure the service.
type Options struct {
	Now    func() time.Time
	Faults *faults.Injector
	// Concurrency bounds the tasks in flight. By default it is the number of CPUs, and at least 8.
	Concurrency int
	// Delay passes between a task's time and its first delivery.
	Delay time.Duration
	// OnUse, if set, is called whenever a client creates a task or asks after one.
	OnUse func()
}

// Service answers the Cloud Tasks API.
type Service struct {
	pb.UnimplementedCloudTasksServer
	// Queue delivers the tasks once it is given a route.
	Queue   *delivery.Queue
	db      *bbolt.DB
	options Options
}

// Open opens the queue with the tasks that it held before.
func Open(db *bbolt.DB, options Options) (*Service, error) {
	if options.Concurrency == 0 {
		options.Concurrency = max(8, runtime.NumCPU())
	}
	if options.OnUse == nil {
		options.OnUse = func() {}
	}
	queue, err := delivery.Open(db, delivery.Options{
		Name:        "tasks",
		Now:         options.Now,
		Concurrency: options.Concurrency,
		Remember:    nameTakenFor,
		Headers:     addHeaders,
		MinBackoff:  minBackoff,
		MaxBackoff:  maxBackoff,
		MaxAttempts: maxAttempts,
		Delay:       options.Delay,
		Faults:      options.Faults,
		FaultKinds:  []faults.Kind{faults.Late, faults.Repeated, faults.Overlapping, faults.Lost},
	})
	return &Service{Queue: queue, db: db, options: options}, err
}

// Register adds the service to a server.
func (s *Service) Register(server *grpc.Server) { pb.RegisterCloudTasksServer(server, s) }

// GetQueue describes the queue.
func (s *Service) GetQueue(ctx context.Context, request *pb.GetQueueRequest) (*pb.Queue, error) {
	if err := checkDeadline(ctx); err != nil {
		return nil, err
	}
	if request.Name != QueueName {
		return nil, noQueue()
	}
	return &pb.Queue{
		Name: QueueName, State: pb.Queue_RUNNING,
		RateLimits: &pb.RateLimits{MaxConcurrentDispatches: int32(s.options.Concurrency)},
		RetryConfig: &pb.RetryConfig{
			MaxAttempts: maxAttempts,
			MinBackoff:  durationpb.New(minBackoff),
			MaxBackoff:  durationpb.New(maxBackoff),
		},
	}, nil
}

// CreateTask stores a task.
func (s *Service) CreateTask(ctx context.Context, request *pb.CreateTaskRequest) (*pb.Task, error) {
	if err := checkDeadline(ctx); err != nil {
		return nil, err
	}
	if request.Parent != QueueName {
		return nil, noQueue()
	}
	call, err := s.callOf(request.Task)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	s.options.OnUse()
	err = s.db.Update(func(tx *bbolt.Tx) error { return s.Queue.Add(tx, call) })
	if errors.Is(err, delivery.ErrNameTaken) {
		return nil, status.Error(codes.AlreadyExists, "Requested entity already exists")
	} else if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return taskOf(call), nil
}

// GetTask describes a task that has not ended.
func (s *Service) GetTask(ctx context.Context, request *pb.GetTaskRequest) (*pb.Task, error) {
	if err := checkDeadline(ctx); err != nil {
		return nil, err
	}
	s.options.OnUse()
	call, err := s.Queue.Get(request.Name)
	if err := notFound(call != nil, err); err != nil {
		return nil, err
	}
	return taskOf(call), nil
}

// DeleteTask ends a task. Its name stays taken.
func (s *Service) DeleteTask(ctx context.Context, request *pb.DeleteTaskRequest) (*emptypb.Empty, error) {
	if err := checkDeadline(ctx); err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, notFound(s.Queue.Remove(request.Name))
}

func checkDeadline(ctx context.Context) error {
	if deadline, set := ctx.Deadline(); set && time.Until(deadline) > maxCallDeadline {
		return status.Error(codes.InvalidArgument, "The deadline cannot be more than 30s in the future.")
	}
	return nil
}

func noQueue() error {
	return status.Error(codes.NotFound, "Queue does not exist. The stand-in has only "+QueueName)
}

func notFound(found bool, err error) error {
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	} else if !found {
		return status.Error(codes.NotFound, "Requested entity was not found.")
	}
	return nil
}

func (s *Service) callOf(task *pb.Task) (*delivery.Call, error) {
	request := task.GetHttpRequest()
	if request == nil {
		return nil, errors.New("the stand-in takes only tasks with an http_request")
	}
	call := &delivery.Call{
		Name:     task.Name,
		Method:   http.MethodPost,
		Header:   http.Header{},
		Body:     request.Body,
		Deadline: defaultDeadline,
	}
	if call.Name == "" {
		call.Name = QueueName + "/tasks/" + rand.Text()
	}
	if request.HttpMethod != pb.HttpMethod_HTTP_METHOD_UNSPECIFIED {
		call.Method = request.HttpMethod.String()
	}
	if task.ScheduleTime != nil {
		call.Due = task.ScheduleTime.AsTime().Truncate(time.Microsecond)
	}
	if task.DispatchDeadline != nil {
		call.Deadline = task.DispatchDeadline.AsDuration()
	}
	for name, value := range request.Headers {
		call.Header.Set(name, value)
	}
	call.Target = strings.TrimPrefix(request.Url, BaseURL)
	id, inQueue := strings.CutPrefix(call.Name, QueueName+"/tasks/")
	switch {
	case !inQueue:
		return nil, fmt.Errorf("the task %s is not in the queue %s", call.Name, QueueName)
	case !taskID.MatchString(id) || len(id) > maxIDLength:
		return nil, errors.New("a task ID has 1 to 500 letters, digits, hyphens or underscores")
	case !strings.HasPrefix(request.Url, BaseURL+"/"):
		return nil, fmt.Errorf("the stand-in delivers only to URLs under %s/, not to %s", BaseURL, request.Url)
	case proto.Size(task) > maxTaskBytes:
		return nil, errors.New("task size too large")
	case call.Due.After(s.options.Now().Add(maxAhead)):
		return nil, errors.New("the schedule time must be no more than 720h in the future")
	case call.Deadline < minDeadline || call.Deadline > maxDeadline:
		return nil, errors.New("the dispatch deadline must be between 15s and 30m")
	case len(call.Body) > 0 && call.Method != http.MethodPost && call.Method != http.MethodPut &&
		call.Method != http.MethodPatch:
		return nil, errors.New("a body is allowed only with POST, PUT or PATCH")
	}
	return call, nil
}

// taskOf gives the basic view of a task, which leaves out the body.
func taskOf(call *delivery.Call) *pb.Task {
	return &pb.Task{
		Name:             call.Name,
		View:             pb.Task_BASIC,
		DispatchCount:    int32(call.Attempts),
		ResponseCount:    int32(call.Answered),
		CreateTime:       timestamppb.New(call.Created),
		ScheduleTime:     timestamppb.New(call.Due),
		DispatchDeadline: durationpb.New(call.Deadline),
		MessageType: &pb.Task_HttpRequest{HttpRequest: &pb.HttpRequest{
			Url: BaseURL + call.Target, HttpMethod: pb.HttpMethod(pb.HttpMethod_value[call.Method]),
		}},
	}
}

func addHeaders(call delivery.Call, header http.Header) {
	header.Set("User-Agent", "Google-Cloud-Tasks")
	header.Set("X-CloudTasks-QueueName", path.Base(QueueName))
	header.Set("X-CloudTasks-TaskName", path.Base(call.Name))
	header.Set("X-CloudTasks-TaskETA", fmt.Sprintf("%d.%06d", call.Due.Unix(), call.Due.Nanosecond()/1000))
	header.Set("X-CloudTasks-TaskRetryCount", strconv.Itoa(call.Attempts))
	header.Set("X-CloudTasks-TaskExecutionCount", strconv.Itoa(call.Answered))
	if call.LastStatus != 0 {
		header.Set("X-CloudTasks-TaskPreviousResponse", strconv.Itoa(call.LastStatus))
		header.Set("X-CloudTasks-TaskRetryReason", "")
	}
}
