package gcs

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strconv"

	"go.etcd.io/bbolt"
)

const maxComposed = 32

// copyObject answers copyTo and rewriteTo. A rewrite is always done in one call.
func (s *Server) copyObject(w http.ResponseWriter, r *http.Request) (any, error) {
	verb := r.PathValue("verb")
	if verb != "copyTo" && verb != "rewriteTo" {
		return unsupportedCall(w, r)
	}
	var given settings
	if err := decode(r.Body, &given); err != nil {
		return nil, err
	}
	source := reference{
		bucket: r.PathValue("bucket"), name: r.PathValue("object"),
		generation: r.URL.Query().Get("sourceGeneration"), conditions: conditionsOf(r, "ifSource"),
	}
	var draft object
	err := s.db.Update(func(tx *bbolt.Tx) error {
		from, err := source.find(tx)
		if err != nil {
			return err
		}
		draft = from.object
		draft.Bucket, draft.Name = r.PathValue("toBucket"), r.PathValue("toObject")
		// Any setting in the request replaces all of the source's.
		if !reflect.ValueOf(given).IsZero() {
			draft.settings = given
		}
		return s.create(tx, &draft, conditionsOf(r, "if"), func(generation int64) error {
			return s.copyContent(tx, &from.object, generation)
		})
	})
	if verb == "copyTo" {
		return draft, err
	}
	size := strconv.FormatInt(draft.Size, 10)
	return map[string]any{
		"kind":                "storage#rewriteResponse",
		"done":                true,
		"totalBytesRewritten": size,
		"objectSize":          size,
		"resource":            draft,
	}, err
}

func (s *Server) compose(_ http.ResponseWriter, r *http.Request) (any, error) {
	var request struct {
		Destination         description
		DeleteSourceObjects bool
		SourceObjects       []struct {
			Name                string
			Generation          json.Number
			ObjectPreconditions struct{ IfGenerationMatch json.Number }
		}
	}
	if err := decode(r.Body, &request); err != nil {
		return nil, err
	}
	if request.DeleteSourceObjects {
		return nil, unsupported("deleteSourceObjects")
	}
	if n := len(request.SourceObjects); n == 0 || n > maxComposed {
		return nil, invalid("The number of source components provided (%d) must be from 1 to %d.", n, maxComposed)
	}
	draft := request.Destination.draft(r.PathValue("bucket"), r.PathValue("object"))
	sp := s.newSpool()
	defer sp.discard()
	for _, source := range request.SourceObjects {
		part, content, err := s.open(reference{
			bucket: draft.Bucket, name: source.Name, generation: source.Generation.String(),
			conditions: conditions{generation: source.ObjectPreconditions.IfGenerationMatch.String()},
		})
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(sp, content)
		if content.Close(); err != nil {
			return nil, err
		}
		draft.ComponentCount += max(part.ComponentCount, 1)
	}
	return draft, s.commit(draft, conditionsOf(r, "if"), sp)
}
