package bq

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Locate settles where a job will run, because outside the US and EU it cannot be found again otherwise.
func (c *Client) Locate(ctx context.Context, job *Job) (err error) {
	job.Location = cmp.Or(job.Location, c.location)
	if job.Location == "" && job.Query != nil {
		job.Location, err = c.inferLocation(ctx, *job.Query, job.Near)
	}
	job.Location = cmp.Or(job.Location, c.home)
	return err
}

// inferLocation asks a dry run. That says US of SQL in which it sees no dataset, and says nothing of a script
// that it cannot check, which may be valid all the same.
func (c *Client) inferLocation(ctx context.Context, q Query, near *table.Name) (string, error) {
	inferred, err := c.DryRun(ctx, q, "")
	if failure.Final(err) {
		return c.firstLocation(ctx, c.datasetsOf(q, near))
	}
	if err != nil || near == nil || !strings.EqualFold(inferred.Location, defaultLocation) {
		return inferred.Location, err
	}
	nearby, err := c.firstLocation(ctx, []table.Name{*near})
	if err != nil || nearby == "" || strings.EqualFold(nearby, defaultLocation) {
		return inferred.Location, err
	}
	_, err = c.DryRun(ctx, q, nearby)
	if failure.Final(err) {
		return inferred.Location, nil // its data really is in the US
	}
	return nearby, err
}

var dottedName = regexp.MustCompile(`(?:([\w-]+)[.:])?(\w+)\.\S`)

// datasetsOf guesses at the datasets that a query uses, the likeliest first. Some may be aliases instead.
func (c *Client) datasetsOf(q Query, near *table.Name) (names []table.Name) {
	const maxGuesses = 30
	if near != nil {
		names = append(names, *near)
	}
	for _, match := range dottedName.FindAllStringSubmatch(strings.ReplaceAll(q.SQL, "`", ""), -1) {
		name := table.Name{Project: cmp.Or(match[1], c.rest.Project()), Dataset: match[2]}
		if len(names) < maxGuesses && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if c.dataset != "" {
		names = append(names, table.Name{Project: c.Project, Dataset: c.dataset})
	}
	return names
}

// LocationOf gives where the dataset of a name is, or nothing if there is none.
func (c *Client) LocationOf(ctx context.Context, name table.Name) (string, error) {
	return c.firstLocation(ctx, []table.Name{name})
}

// firstLocation gives that of the first of these tables' datasets that can be seen, or "".
func (c *Client) firstLocation(ctx context.Context, names []table.Name) (string, error) {
	for _, name := range names {
		meta, err := c.rest.DatasetInProject(name.Project, name.Dataset).Metadata(ctx)
		if err == nil {
			return meta.Location, nil
		}
		if _, refused := gcp.Refusal(err); !refused {
			return "", gcp.Wrap(err, "finding the dataset %s", name.Dataset)
		}
	}
	return "", nil
}

var duplicateJob = regexp.MustCompile(`Already Exists: Job \S+:([\w-]+)\.`)

// locationIn reads where a job is from the refusal of its duplicate. A stored job may not say.
func locationIn(duplicate error) string {
	if match := duplicateJob.FindStringSubmatch(duplicate.Error()); match != nil {
		return match[1]
	}
	return ""
}

var pairOfRegions = regexp.MustCompile(`^(NAM|EUR|ASIA)\d+$`)

// LocationNear gives the location for a dataset that is loaded from a bucket in this one.
func LocationNear(bucket string) string {
	bucket = strings.ToUpper(bucket)
	if pair := pairOfRegions.FindStringSubmatch(bucket); pair != nil {
		return map[string]string{"NAM": "US", "EUR": "EU", "ASIA": "asia-northeast1"}[pair[1]]
	}
	if strings.Contains(bucket, "-") {
		return strings.ToLower(bucket)
	}
	return bucket
}
