package gcs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	raw "google.golang.org/api/storage/v1"

	"github.com/bqsluice/sluice/emulator/statedb"
)

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]+[a-z0-9]$`)

func findBucket(tx *bbolt.Tx, name string) (*raw.Bucket, error) {
	bucket, err := statedb.Get[raw.Bucket](tx.Bucket([]byte(bucketTable)), name)
	if bucket == nil && err == nil {
		err = noBucket(name)
	}
	return bucket, err
}

func needBucket(tx *bbolt.Tx, name string) error {
	if tx.Bucket([]byte(bucketTable)).Get([]byte(name)) == nil {
		return noBucket(name)
	}
	return nil
}

func noBucket(name string) error { return notFound("The specified bucket does not exist: %s", name) }

func putBucket(tx *bbolt.Tx, bucket *raw.Bucket) error {
	if bucket.Versioning != nil && bucket.Versioning.Enabled {
		return unsupported("object versioning")
	}
	for _, rule := range lifecycleRules(bucket) {
		if rule.Action == nil || rule.Action.Type != "Delete" || rule.Condition == nil || rule.Condition.Age == nil ||
			!reflect.DeepEqual(
				*rule.Condition,
				raw.BucketLifecycleRuleCondition{Age: rule.Condition.Age, MatchesPrefix: rule.Condition.MatchesPrefix},
			) {
			return unsupported("lifecycle rules other than deletion by age and prefix")
		}
	}
	return statedb.Put(tx.Bucket([]byte(bucketTable)), bucket.Name, bucket)
}

func lifecycleRules(bucket *raw.Bucket) []*raw.BucketLifecycleRule {
	if bucket.Lifecycle == nil {
		return nil
	}
	return slices.DeleteFunc(bucket.Lifecycle.Rule, func(rule *raw.BucketLifecycleRule) bool { return rule == nil })
}

func (s *Server) insertBucket(_ http.ResponseWriter, r *http.Request) (any, error) {
	bucket := &raw.Bucket{}
	if err := decode(r.Body, bucket); err != nil {
		return nil, err
	}
	if !bucketName.MatchString(bucket.Name) || len(bucket.Name) > 222 {
		return nil, invalid("Invalid bucket name: %q", bucket.Name)
	}
	bucket.Kind, bucket.Id, bucket.Metageneration = "storage#bucket", bucket.Name, 1
	bucket.Location = strings.ToUpper(cmp.Or(bucket.Location, "US"))
	bucket.StorageClass = cmp.Or(bucket.StorageClass, "STANDARD")
	bucket.TimeCreated, bucket.Updated = s.timestamp(), s.timestamp()
	return bucket, s.db.Update(func(tx *bbolt.Tx) error {
		if needBucket(tx, bucket.Name) == nil {
			return &apiError{http.StatusConflict, "conflict", "You already own this bucket."}
		}
		return putBucket(tx, bucket)
	})
}

func (s *Server) getBucket(_ http.ResponseWriter, r *http.Request) (bucket any, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		bucket, err = findBucket(tx, r.PathValue("bucket"))
		return err
	})
	return bucket, err
}

func (s *Server) patchBucket(_ http.ResponseWriter, r *http.Request) (any, error) {
	var patch json.RawMessage
	if err := decode(r.Body, &patch); err != nil {
		return nil, err
	}
	var bucket *raw.Bucket
	err := s.db.Update(func(tx *bbolt.Tx) (err error) {
		if bucket, err = findBucket(tx, r.PathValue("bucket")); err != nil {
			return err
		}
		if err := conditionsOf(r, "if").check(&object{Metageneration: bucket.Metageneration}, false); err != nil {
			return err
		}
		if err := decode(bytes.NewReader(patch), bucket); err != nil {
			return err
		}
		bucket.Name, bucket.Updated = r.PathValue("bucket"), s.timestamp()
		bucket.Metageneration++
		return putBucket(tx, bucket)
	})
	return bucket, err
}

func (s *Server) deleteBucket(w http.ResponseWriter, r *http.Request) (any, error) {
	name := r.PathValue("bucket")
	return noContent(w, s.db.Update(func(tx *bbolt.Tx) error {
		if err := needBucket(tx, name); err != nil {
			return err
		}
		key, _ := tx.Bucket([]byte(objectTable)).Cursor().Seek([]byte(name + "/"))
		if bytes.HasPrefix(key, []byte(name+"/")) {
			return &apiError{http.StatusConflict, "conflict", "The bucket you tried to delete is not empty."}
		}
		return tx.Bucket([]byte(bucketTable)).Delete([]byte(name))
	}))
}

func noContent(w http.ResponseWriter, err error) (any, error) {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return nil, err
}

func allBuckets(tx *bbolt.Tx) (buckets []*raw.Bucket, err error) {
	err = tx.Bucket([]byte(bucketTable)).ForEach(func(name, _ []byte) error {
		bucket, err := findBucket(tx, string(name))
		buckets = append(buckets, bucket)
		return err
	})
	return buckets, err
}

func (s *Server) listBuckets(_ http.ResponseWriter, r *http.Request) (any, error) {
	list := &raw.Buckets{Kind: "storage#buckets"}
	err := s.db.View(func(tx *bbolt.Tx) (err error) {
		list.Items, err = allBuckets(tx)
		return err
	})
	list.Items = slices.DeleteFunc(list.Items, func(b *raw.Bucket) bool {
		return !strings.HasPrefix(b.Name, r.FormValue("prefix"))
	})
	return list, err
}

// testPermissions grants all that is asked, since the stand-in has no accounts.
func (s *Server) testPermissions(_ http.ResponseWriter, r *http.Request) (any, error) {
	return &raw.TestIamPermissionsResponse{Permissions: r.URL.Query()["permissions"]},
		s.db.View(func(tx *bbolt.Tx) error { return needBucket(tx, r.PathValue("bucket")) })
}

// applyLifecycles deletes the objects that have expired. Cloud Storage promises no time for that either.
func (s *Server) applyLifecycles() error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		buckets, err := allBuckets(tx)
		if err != nil {
			return err
		}
		for _, bucket := range buckets {
			for _, rule := range lifecycleRules(bucket) {
				prefixes := rule.Condition.MatchesPrefix
				if len(prefixes) == 0 {
					prefixes = []string{""}
				}
				for _, prefix := range prefixes {
					err := s.expire(tx, bucket.Name, prefix, s.options.Now().AddDate(0, 0, -int(*rule.Condition.Age)))
					if err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

func (s *Server) expire(tx *bbolt.Tx, bucket, prefix string, before time.Time) error {
	for query := (listing{bucket: bucket, prefix: prefix, limit: maxPage}); ; {
		page, err := query.page(tx)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if created, _ := time.Parse(time.RFC3339, item.TimeCreated); created.Before(before) {
				if err := s.drop(tx, item); err != nil {
					return err
				}
			}
		}
		if query.start = page.next; query.start == "" {
			return nil
		}
	}
}
