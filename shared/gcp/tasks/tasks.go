// Package tasks enqueues HTTP calls through Cloud Tasks.
package tasks

import (
	"context"
	"fmt"
	"time"

	cloudtasks "cloud.google.com/go/cloudtasks/apiv2"
	"cloud.google.com/go/cloudtasks/apiv2/cloudtaskspb"
	"github.com/googleapis/gax-go/v2"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
)

// Deadline is how long a task may run, the most that Cloud Tasks allows.
const Deadline = 30 * time.Minute

// callLimit ends a call to the service, which refuses one whose deadline is over 30 seconds away by its own clock.
const callLimit = 20 * time.Second

// Queue is one queue. None of its errors is final: a queue that is missing or forbidden says nothing of
// the run, and a new grant takes minutes to arrive.
type Queue struct {
	client  *cloudtasks.Client
	name    string
	account string
}

// Dial reaches the queue projects/P/locations/L/queues/Q. Its calls carry an ID token of the account, if there is one.
func Dial(ctx context.Context, endpoints gcp.Endpoints, name, account string) (*Queue, error) {
	client, err := cloudtasks.NewClient(ctx, endpoints.GRPC(endpoints.Tasks)...)
	if err != nil {
		return nil, fmt.Errorf("connecting to Cloud Tasks: %w", err)
	}
	return &Queue{client, name, account}, nil
}

// Close frees the connection.
func (q *Queue) Close() error { return q.client.Close() }

// Task is a POST of JSON. Its ID stays taken for up to a day after it has run.
type Task struct {
	ID   string
	URL  string
	Body []byte
	At   time.Time // now, if zero
}

// Add enqueues a task, and reports false if its ID is taken.
func (q *Queue) Add(ctx context.Context, task Task) (bool, error) {
	call := &cloudtaskspb.HttpRequest{
		Url:        task.URL,
		HttpMethod: cloudtaskspb.HttpMethod_POST,
		Body:       task.Body,
		Headers:    map[string]string{"Content-Type": "application/json"},
	}
	otel.GetTextMapPropagator().Inject(ctx, propagation.MapCarrier(call.Headers))
	if q.account != "" {
		call.AuthorizationHeader = &cloudtaskspb.HttpRequest_OidcToken{
			OidcToken: &cloudtaskspb.OidcToken{ServiceAccountEmail: q.account},
		}
	}
	message := &cloudtaskspb.Task{
		Name: q.taskName(
			task.ID,
		),
		DispatchDeadline: durationpb.New(Deadline),
		MessageType:      &cloudtaskspb.Task_HttpRequest{HttpRequest: call},
	}
	if !task.At.IsZero() {
		message.ScheduleTime = timestamppb.New(task.At)
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	_, err := q.client.CreateTask(ctx, &cloudtaskspb.CreateTaskRequest{Parent: q.name, Task: message}, retry())
	if status.Code(err) == codes.AlreadyExists {
		return false, nil
	}
	return err == nil, failure.Passing(gcp.Wrap(err, "adding a task to %s", q.name))
}

// Holds reports whether the task is still waiting or running.
func (q *Queue) Holds(ctx context.Context, id string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	_, err := q.client.GetTask(ctx, &cloudtaskspb.GetTaskRequest{Name: q.taskName(id)}, retry())
	if status.Code(err) == codes.NotFound {
		return false, nil
	}
	return err == nil, failure.Passing(gcp.Wrap(err, "finding a task in %s", q.name))
}

func (q *Queue) taskName(id string) string { return q.name + "/tasks/" + id }

// retry is safe because every task is named. callLimit ends it.
func retry() gax.CallOption {
	return gax.WithRetry(func() gax.Retryer {
		return gax.OnCodes([]codes.Code{codes.Unavailable, codes.ResourceExhausted, codes.Internal, codes.Aborted},
			gax.Backoff{Initial: 20 * time.Millisecond, Max: 2 * time.Second, Multiplier: 2})
	})
}
