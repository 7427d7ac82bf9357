package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/storage"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/gcp/bq"
)

func (e *examination) checkBuckets(ctx context.Context) {
	written := []string{e.Config.Staging.Bucket}
	for _, p := range e.Config.Pipelines {
		folders := []string{p.To.Files, p.Errors.To, p.Archive.Succeeded, p.Archive.Failed}
		if p.Archive != (config.Archive{}) {
			folders = append(folders, p.Trigger.Files, p.From.Folder)
		}
		for _, folder := range folders {
			written = append(written, config.BucketOf(folder))
		}
	}
	for _, name := range e.Config.Buckets() {
		e.check(ctx, "bucket gs://"+name, "storage", func(ctx context.Context) (string, error) {
			return e.checkBucket(ctx, name, slices.Contains(written, name), e.Member, nil)
		})
	}
	for _, name := range slices.Sorted(maps.Keys(e.Config.Connections)) {
		credentials := e.Config.Connections[name].Credentials
		if credentials == (config.Credentials{}) {
			continue
		}
		// Its load and extract jobs act as it does.
		check := "connection " + name + " reaches the staging bucket"
		e.check(ctx, check, "storage", func(ctx context.Context) (string, error) {
			member := "serviceAccount:" + cmp.Or(credentials.Impersonate, "ITS_ACCOUNT")
			return e.checkBucket(ctx, e.Config.Staging.Bucket, true, member, &credentials)
		})
	}
}

// storageClient acts with the credentials, or else as the doctor does.
func (e *examination) storageClient(ctx context.Context, as *config.Credentials) (*storage.Client, error) {
	if as == nil || e.Endpoints.Storage != "" {
		return storage.NewClient(ctx, e.Endpoints.REST(e.Endpoints.Storage, "/storage/v1/")...)
	}
	options, err := bq.CredentialsOf(ctx, *as)
	if err != nil {
		return nil, err
	}
	return storage.NewClient(ctx, options...)
}

func (e *examination) checkBucket(
	ctx context.Context, name string, written bool, member string, as *config.Credentials,
) (string, error) {
	client, err := e.storageClient(ctx, as)
	if err != nil {
		return "", err
	}
	defer client.Close()
	grant := func(role string) string {
		const command = "gcloud storage buckets add-iam-policy-binding gs://%s --member %s --role roles/storage.%s"
		return fmt.Sprintf(command, name, member, role)
	}
	needed, role := []string{"storage.objects.get", "storage.objects.list"}, "objectViewer"
	if written {
		needed, role = append(needed, "storage.objects.create", "storage.objects.delete"), "objectUser"
	}
	held, err := client.Bucket(name).IAM().TestPermissions(ctx, needed)
	if gcp.HasStatus(err, http.StatusNotFound) || errors.Is(err, storage.ErrBucketNotExist) {
		return fmt.Sprintf(
				"gcloud storage buckets create gs://%s --project %s --uniform-bucket-level-access --location REGION",
				name,
				e.Project,
			),
			errors.New(
				"the bucket does not exist",
			)
	} else if err != nil {
		return "", err
	}
	if missing := slices.DeleteFunc(needed, func(permission string) bool {
		return slices.Contains(held,
			permission)
	}); len(missing) > 0 {
		return grant(role), fmt.Errorf("missing %s", strings.Join(missing, ", "))
	}
	if name != e.Config.Staging.Bucket {
		return "", nil
	}
	// A load job needs to see the bucket itself.
	attrs, err := client.Bucket(name).Attrs(ctx)
	if err != nil {
		return grant("legacyBucketReader"), err
	}
	e.stagingLocation = attrs.Location
	return e.checkLifecycle(attrs)
}

// checkLifecycle finds a rule that would delete the ledger, and with it the memory of what was loaded.
func (e *examination) checkLifecycle(bucket *storage.BucketAttrs) (string, error) {
	prefix := e.Config.Staging.Prefix
	reachesLedger := func(matched string) bool {
		rest, inside := strings.CutPrefix(matched, prefix)
		folder, _, _ := strings.Cut(rest, "/")
		disposable := slices.Contains([]string{"work", "uploads", "rejects", "cache", "selftest"}, folder)
		return strings.HasPrefix(prefix, matched) || inside && !disposable
	}
	for _, rule := range bucket.Lifecycle.Rules {
		when := rule.Condition
		live := when.Liveness != storage.Archived && when.NumNewerVersions == 0 && when.DaysSinceNoncurrentTime == 0
		if rule.Action.Type == storage.DeleteAction && live && len(when.MatchesSuffix) == 0 &&
			(len(when.MatchesPrefix) == 0 || slices.ContainsFunc(when.MatchesPrefix, reachesLedger)) {
			return fmt.Sprintf(
					"limit the rule to the prefixes %swork/ and %suploads/, or: "+
						"gcloud storage buckets update gs://%s --clear-lifecycle",
					prefix,
					prefix,
					bucket.Name,
				),
				errors.New(
					"a lifecycle rule deletes the ledger, after which a file can load twice",
				)
		}
	}
	return "", nil
}
