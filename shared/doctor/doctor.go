// Package doctor checks that a config's services, rights and locations are in order, and says how to mend what
// is not. It changes none of the user's data.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	cloudtasks "cloud.google.com/go/cloudtasks/apiv2"
	"cloud.google.com/go/cloudtasks/apiv2/cloudtaskspb"
	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/gcp/topics"
)

// patience bounds one check, since Google's clients retry some errors without end.
const patience = 20 * time.Second

// Subject is what is checked.
type Subject struct {
	Config    *config.Config
	Project   string
	Endpoints gcp.Endpoints
	// Queue is the full name of the task queue, if there is one to check.
	Queue string
	// Ping, if set, sends a task through the queue to the functions.
	Ping func(context.Context) error
	// Member is who the checks run as, for the commands that grant a role.
	Member string
}

// Finding is the outcome of one check.
type Finding struct {
	Check string `json:"check"`
	// Problem is empty if the check passed.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

type examination struct {
	Subject
	findings []Finding
	// stagingLocation is that of the staging bucket, if it was found.
	stagingLocation string
}

// Examine runs every check.
func Examine(ctx context.Context, subject Subject) []Finding {
	e := &examination{Subject: subject}
	e.Member = cmp.Or(e.Member, `"user:$(gcloud config get-value account)"`)
	e.checkBuckets(ctx)
	e.checkBigQuery(ctx)
	e.checkRemotes(ctx)
	for _, topic := range e.Config.Topics() {
		e.check(
			ctx,
			"topic "+topic,
			"pubsub",
			func(ctx context.Context) (string, error) { return e.checkTopic(ctx, topic) },
		)
	}
	queueRuns := e.Queue != "" && e.check(ctx, "queue "+e.Queue, "cloudtasks", e.checkQueue)
	if queueRuns && e.Ping != nil {
		e.check(ctx, "a task reaches finalize and shard", "cloudtasks", e.checkTasks)
	}
	return e.findings
}

// check runs one check of an API. Its own fix gives way to those of faults that any call may meet.
func (e *examination) check(
	ctx context.Context,
	name, api string,
	run func(context.Context) (fix string, err error),
) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fix, err := run(ctx)
	if err == nil {
		e.findings = append(e.findings, Finding{Check: name})
		return true
	}
	problem := err.Error()
	mentions := func(text string) bool { return strings.Contains(problem, text) }
	switch {
	case mentions("SERVICE_DISABLED") || mentions("accessNotConfigured") || mentions("before or it is disabled"):
		fix = fmt.Sprintf("gcloud services enable %s.googleapis.com --project %s", api, e.Project)
	case gcp.HasStatus(err, http.StatusUnauthorized) || status.Code(err) == codes.Unauthenticated ||
		mentions("default credentials") || mentions("invalid_grant"):
		fix = "gcloud auth application-default login"
	}
	if message, refused := gcp.Refusal(err); refused {
		problem = message
	}
	e.findings = append(e.findings, Finding{Check: name, Problem: problem, Fix: fix})
	return false
}

func (e *examination) grantOnProject(project, role string) string {
	return fmt.Sprintf("gcloud projects add-iam-policy-binding %s --member %s --role roles/%s", project, e.Member, role)
}

func (e *examination) checkTopic(ctx context.Context, topic string) (string, error) {
	client, err := pubsub.NewTopicAdminClient(ctx, e.Endpoints.GRPC(e.Endpoints.PubSub)...)
	if err != nil {
		return "", err
	}
	defer client.Close()
	name := topics.FullName(e.Project, topic)
	_, err = client.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: name})
	if status.Code(err) == codes.PermissionDenied && !strings.Contains(err.Error(), "disabled") {
		return "", nil // A publisher may not look at its topic.
	}
	return "gcloud pubsub topics create " + name, err
}

func (e *examination) checkQueue(ctx context.Context) (string, error) {
	client, err := cloudtasks.NewClient(ctx, e.Endpoints.GRPC(e.Endpoints.Tasks)...)
	if err != nil {
		return "", err
	}
	defer client.Close()
	queue, err := client.GetQueue(ctx, &cloudtaskspb.GetQueueRequest{Name: e.Queue})
	switch {
	case status.Code(err) == codes.PermissionDenied:
		return fmt.Sprintf("gcloud tasks queues add-iam-policy-binding %s --member %s --role roles/cloudtasks.viewer",
			e.Queue, e.Member), err
	case err != nil:
		return "gcloud tasks queues create " + e.Queue, err
	case queue.State != cloudtaskspb.Queue_RUNNING:
		return "gcloud tasks queues resume " + e.Queue, fmt.Errorf(
			"the queue is %s, so no run goes on",
			strings.ToLower(queue.State.String()),
		)
	}
	return "", nil
}

func (e *examination) checkTasks(ctx context.Context) (string, error) {
	const fix = "the functions' account needs roles/cloudtasks.enqueuer, and roles/iam.serviceAccountUser on the " +
		"tasks' account; that one needs roles/run.invoker on finalize and shard. A new grant can take ten minutes"
	return fix, e.Ping(ctx)
}
