package gcs

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

func (s *Server) download(w http.ResponseWriter, r *http.Request) (any, error) {
	found, content, err := s.open(referenceOf(r))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	header := w.Header()
	describe(header, found)
	if found.ContentEncoding == "gzip" && !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") &&
		!strings.Contains(found.CacheControl, "no-transform") {
		return nil, inflate(w, content)
	}
	if found.Size == 0 && r.Header.Get("Range") != "" && !strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
		// ServeContent would answer 200.
		return nil, &apiError{
			http.StatusRequestedRangeNotSatisfiable,
			"requestedRangeNotSatisfiable",
			"The requested range cannot be satisfied.",
		}
	}
	if found.ContentEncoding != "" {
		header.Set("Content-Encoding", found.ContentEncoding)
		if r.Header.Get("Range") == "" {
			header.Set("Content-Length", strconv.FormatInt(found.Size, 10))
		}
	}
	updated, _ := time.Parse(time.RFC3339, found.Updated)
	http.ServeContent(w, r, "", updated, content)
	return nil, nil
}

func describe(header http.Header, o *object) {
	storedEncoding := "identity"
	if o.ContentEncoding != "" {
		storedEncoding = o.ContentEncoding
	}
	hashes := "crc32c=" + o.CRC32C
	if o.MD5 != "" {
		hashes += ",md5=" + o.MD5
	}
	for name, value := range map[string]string{
		"Content-Type":                   o.ContentType,
		"Content-Disposition":            o.ContentDisposition,
		"Content-Language":               o.ContentLanguage,
		"Cache-Control":                  o.CacheControl,
		"ETag":                           strconv.Quote(o.ETag),
		"X-Goog-Hash":                    hashes,
		"X-Goog-Storage-Class":           o.StorageClass,
		"X-Goog-Generation":              strconv.FormatInt(o.Generation, 10),
		"X-Goog-Metageneration":          strconv.FormatInt(o.Metageneration, 10),
		"X-Goog-Stored-Content-Encoding": storedEncoding,
		"X-Goog-Stored-Content-Length":   strconv.FormatInt(o.Size, 10),
		// A page among the objects must not run as this server's own.
		"Content-Security-Policy": "sandbox",
		"X-Content-Type-Options":  "nosniff",
	} {
		if value != "" {
			header.Set(name, value)
		}
	}
	for key, value := range o.Metadata {
		header.Set("X-Goog-Meta-"+key, value)
	}
}

// inflate serves a whole gzip object as plain bytes, whatever range was asked for, as Cloud Storage does.
func inflate(w http.ResponseWriter, content io.Reader) error {
	plain, err := gzip.NewReader(content)
	if err != nil {
		return invalid("The object has Content-Encoding: gzip but is not gzip: %v", err)
	}
	w.Header().Set("Warning", "214 UploadServer gunzipped")
	w.Header().Set("X-Guploader-Response-Body-Transformations", "gunzipped")
	if _, err := io.Copy(w, plain); err != nil {
		panic(http.ErrAbortHandler)
	}
	return nil
}
