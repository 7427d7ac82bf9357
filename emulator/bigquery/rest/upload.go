package rest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/jobs"
	bq "google.golang.org/api/bigquery/v2"
)

// upload is a load job's file on its way in.
type upload struct {
	sync.Mutex
	job  *bq.Job
	path string
	size int64
}

func (a *api) newUpload(id string, job []byte) *upload {
	return &upload{job: decode[bq.Job](parse(job)), path: filepath.Join(a.engine.Store.ScratchDir(), id)}
}

func (u *upload) write(from int64, data io.Reader) {
	out := must(os.OpenFile(u.path, os.O_WRONLY|os.O_CREATE, 0o600))
	written, err := io.Copy(io.NewOffsetWriter(out, from), data)
	u.size = max(u.size, from+written)
	failure.Check(errors.Join(err, out.Close()))
}

// upload takes a load job with its file, in one multipart request or in a resumable session.
func (a *api) upload(r *request) any {
	id := rand.Text()
	switch {
	case r.param("upload_id") != "":
		return a.resume(r, r.param("upload_id"))
	case r.param("uploadType") == "resumable":
		a.uploads.Store(id, a.newUpload(id, r.body()))
		r.header.Set("Location", "http://"+r.Host+r.URL.EscapedPath()+"?uploadType=resumable&upload_id="+id)
		return nil
	}
	_, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	parts := multipart.NewReader(r.Body, must(parameters, err)["boundary"])
	u := a.newUpload(id, readLimited(must(parts.NextPart())))
	u.write(0, must(parts.NextPart()))
	return a.start(r, jobs.Request{Job: u.job, Upload: u.path}, r.linger())
}

func (a *api) resume(r *request, id string) any {
	found, ok := a.uploads.Load(id)
	if !ok {
		failure.Check(failure.NotFound.New("Not found: Upload %s", id))
	}
	u := found.(*upload)
	u.Lock()
	defer u.Unlock()
	span, total, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Content-Range"), "bytes "), "/")
	first, _, _ := strings.Cut(span, "-")
	from, _ := strconv.ParseUint(first, 10, 63) // a range of * has no bytes
	if int64(from) > u.size {
		refuse("The upload has %d bytes, so a part cannot start at %d", u.size, from)
	}
	if u.write(int64(from), r.Body); total == "" || total == strconv.FormatInt(u.size, 10) {
		a.uploads.Delete(id)
		return a.start(r, jobs.Request{Job: u.job, Upload: u.path}, r.linger())
	}
	if u.size > 0 {
		r.header.Set("Range", fmt.Sprintf("bytes=0-%d", u.size-1))
	}
	if r.Header.Get("X-GUploader-No-308") == "yes" {
		r.header.Set("X-Http-Status-Code-Override", "308")
	} else {
		r.status = http.StatusPermanentRedirect
	}
	return nil
}
