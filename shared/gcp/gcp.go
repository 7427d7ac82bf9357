// Package gcp says how Google's clients reach their services, and sorts the errors that they return.
package gcp

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/bqsluice/sluice/shared/failure"
)

// Endpoints put other addresses in place of Google's. A service with an address is reached without
// credentials; one without is Google's own.
type Endpoints struct {
	Storage      string `json:"storage"`       // a URL
	BigQuery     string `json:"bigquery"`      // a URL
	BigQueryGRPC string `json:"bigquery_grpc"` // host:port
	PubSub       string `json:"pubsub"`        // host:port
	Tasks        string `json:"tasks"`         // host:port

	// Transport and Dial, if set, carry the calls to these addresses.
	Transport http.RoundTripper `json:"-"`
	Dial      []grpc.DialOption `json:"-"`
}

// REST gives the options of a client for the API at path under one of the URLs.
func (e Endpoints) REST(url, path string) []option.ClientOption {
	if url == "" {
		return nil
	}
	transport := e.Transport
	if transport == nil {
		transport = &http.Transport{MaxIdleConnsPerHost: 1024}
	}
	return []option.ClientOption{
		option.WithEndpoint(
			url + path,
		),
		option.WithoutAuthentication(),
		option.WithHTTPClient(&http.Client{Transport: transport}),
	}
}

// GRPC gives the options of a client for one of the addresses.
func (e Endpoints) GRPC(address string) []option.ClientOption {
	if address == "" {
		return nil
	}
	options := []option.ClientOption{option.WithEndpoint(address), option.WithoutAuthentication()}
	plain := grpc.WithTransportCredentials(insecure.NewCredentials())
	for _, dial := range append([]grpc.DialOption{plain}, e.Dial...) {
		options = append(options, option.WithGRPCDialOption(dial))
	}
	return options
}

// Reason is the service's word for what went wrong in a REST call, such as quotaExceeded.
func Reason(err error) string {
	if api, ok := errors.AsType[*googleapi.Error](err); ok && len(api.Errors) > 0 {
		return api.Errors[0].Reason
	}
	return ""
}

// Passes reports whether a Reason is one that goes away by itself.
func Passes(reason string) bool {
	return slices.Contains([]string{
		"rateLimitExceeded", "userRateLimitExceeded", "jobRateLimitExceeded",
		"backendError", "jobBackendError", "internalError", "jobInternalError", "tableUnavailable",
	}, reason)
}

// HasStatus reports whether a REST call was answered with this status.
func HasStatus(err error, code int) bool {
	api, ok := errors.AsType[*googleapi.Error](err)
	return ok && api.Code == code
}

// Wrap says what was being done, and marks as final what the service would refuse again.
func Wrap(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	action := fmt.Sprintf(format, args...)
	if message, refused := Refusal(err); refused {
		forbidden := HasStatus(err, http.StatusForbidden) && Reason(err) != "quotaExceeded"
		if forbidden || status.Code(err) == codes.PermissionDenied {
			return failure.New("%s: %w", action, denial(message))
		}
		return failure.New("%s: %s", action, message)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// Passed on, either could be taken for the end of what was being read.
		return fmt.Errorf("%s: the connection broke (%s)", action, err.Error())
	}
	return fmt.Errorf("%s: %w", action, err)
}

// denial is a refusal for want of a right.
type denial string

func (d denial) Error() string { return string(d) }

// Denied reports whether an error from Wrap is for want of a right.
func Denied(err error) bool {
	_, denied := errors.AsType[denial](err)
	return denied
}

// Refusal gives the service's message if it would answer the same call the same way again.
func Refusal(err error) (string, bool) {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		refusals := []int{
			http.StatusBadRequest,
			http.StatusForbidden,
			http.StatusNotFound,
			http.StatusRequestEntityTooLarge,
		}
		message := api.Message
		if message == "" {
			message = http.StatusText(api.Code)
		}
		return message, slices.Contains(refusals, api.Code) && !Passes(Reason(err))
	}
	refusals := []codes.Code{
		codes.InvalidArgument,
		codes.NotFound,
		codes.PermissionDenied,
		codes.FailedPrecondition,
		codes.Unimplemented,
	}
	if rpc, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		return rpc.GRPCStatus().Message(), slices.Contains(refusals, rpc.GRPCStatus().Code())
	}
	return "", false
}
