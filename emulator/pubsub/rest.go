package pubsub

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxBodyBytes leaves room for the largest request in base64, so that Publish words its own refusal.
const maxBodyBytes = 2 * maxRequestBytes

// httpStatuses are those of the codes that the service gives. Any other is a 500.
var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
}

// method answers a REST call about the resource that its path names.
type method func(r *http.Request, resource string) (proto.Message, error)

// REST serves the API's REST form.
func (s *Service) REST() http.Handler {
	methods := map[string]method{
		"GET topics":                             bind("project", s.ListTopics),
		"PUT topics/*":                           bind("name", s.CreateTopic),
		"GET topics/*":                           bind("topic", s.GetTopic),
		"DELETE topics/*":                        bind("topic", s.DeleteTopic),
		"POST topics/*:publish":                  bind("topic", s.Publish),
		"GET topics/*/subscriptions":             bind("topic", s.ListTopicSubscriptions),
		"GET subscriptions":                      bind("project", s.ListSubscriptions),
		"PUT subscriptions/*":                    bind("name", s.CreateSubscription),
		"GET subscriptions/*":                    bind("subscription", s.GetSubscription),
		"DELETE subscriptions/*":                 bind("subscription", s.DeleteSubscription),
		"POST subscriptions/*:pull":              bind("subscription", s.Pull),
		"POST subscriptions/*:acknowledge":       bind("subscription", s.Acknowledge),
		"POST subscriptions/*:modifyAckDeadline": bind("subscription", s.ModifyAckDeadline),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=UTF-8")
		shape, resource := parsePath(r.URL.Path)
		call := methods[r.Method+" "+shape]
		if call == nil {
			const unsupported = "The Pub/Sub stand-in does not support %s %s."
			refuse(w, status.Errorf(codes.NotFound, unsupported, r.Method, r.URL.Path))
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		reply, err := call(r, resource)
		if err != nil {
			refuse(w, err)
			return
		}
		_, _ = io.WriteString(w, protojson.Format(reply)+"\n")
	})
}

// parsePath takes /v1/projects/p/topics/t:publish apart into topics/*:publish and projects/p/topics/t.
func parsePath(path string) (shape, resource string) {
	parts := strings.Split(path, "/")
	if len(parts) < 5 || parts[1] != "v1" || parts[2] != "projects" {
		return "", ""
	}
	project, collection := "projects/"+parts[3], parts[4]
	if len(parts) == 5 {
		return collection, project
	}
	id, _, _ := strings.Cut(parts[5], ":")
	if id == "" {
		return "", ""
	}
	return collection + "/*" + strings.Join(parts[5:], "/")[len(id):], project + "/" + collection + "/" + id
}

// bind makes a method of a gRPC one. The body is its request, and the path gives one field of that.
func bind[Request, Reply proto.Message](
	field protoreflect.Name, call func(context.Context, Request) (Reply, error),
) method {
	return func(r *http.Request, resource string) (proto.Message, error) {
		var kind Request
		request := kind.ProtoReflect().New()
		body, err := io.ReadAll(r.Body)
		if err == nil && len(body) > 0 {
			err = protojson.Unmarshal(body, request.Interface())
		}
		if err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. %v", err)
		}
		request.Set(request.Descriptor().Fields().ByName(field), protoreflect.ValueOfString(resource))
		return call(r.Context(), request.Interface().(Request))
	}
}

func refuse(w http.ResponseWriter, err error) {
	refusal := status.Convert(err)
	httpStatus, known := httpStatuses[refusal.Code()]
	if !known {
		httpStatus = http.StatusInternalServerError
	}
	w.WriteHeader(httpStatus)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{
		"code": httpStatus, "message": refusal.Message(), "status": code.Code(refusal.Code()).String(),
	}})
}
