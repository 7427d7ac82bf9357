package emulatortests

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/pgp/pgptest"
	"github.com/bqsluice/sluice/shared/remote/remotetest"
	"github.com/bqsluice/sluice/shared/run"
)

// partners are the remotes that a world's pipelines name: sftp://partner/ and s3://lake/.
type partners struct {
	sftp *remotetest.SFTP
	s3   *remotetest.S3
}

// remotes starts the servers that some pipelines need, and gives their part of the config.
func (w *world) remotes(pipelines string) (text string) {
	if strings.Contains(pipelines, "sftp://") {
		if w.sftp == nil {
			w.sftp = remotetest.NewSFTP(w)
		}
		const form = "  partner: {host: %s, port: %d, user: %s, key: %q, host_key: %q}\n"
		r := w.sftp.Settings
		text += fmt.Sprintf(form, r.Host, r.Port, r.User, string(r.Key), r.HostKey)
	}
	if strings.Contains(pipelines, "s3://") {
		if w.s3 == nil {
			w.s3 = remotetest.NewS3(w)
		}
		const form = "  lake: {endpoint: %q, region: %s, key_id: %s, secret: %s}\n"
		r := w.s3.Settings
		text += fmt.Sprintf(form, r.Endpoint, r.Region, string(r.KeyID), string(r.Secret))
	}
	return "remotes:\n" + text
}

// poll calls as Cloud Scheduler does, until a call gets through, and lets the runs end.
func (w *world) poll() {
	w.Helper()
	for calls := 0; w.post("/finalize?poll=p", "").status != http.StatusNoContent; calls++ {
		if calls == 200 {
			w.Fatal("the poll never got through")
		}
	}
	w.drain()
}

// stored joins all that the staging bucket holds.
func (w *world) stored() string {
	bucket := "gs://" + w.config.Staging.Bucket + "/"
	var all strings.Builder
	for _, name := range w.objects(bucket) {
		all.WriteString(w.get(bucket + name))
	}
	return all.String()
}

const pollsSFTP = `p: {kind: write, trigger: {files: "sftp://partner/~/out/*", settle: %s}, to: {table: t}}`

func remoteScenarios() []scenario {
	// A script has no memory of files, so only the poll keeps it from taking one twice.
	const (
		script = `to: {mode: statement, sql: "INSERT t SELECT id, v FROM TEMP_EXTERNAL_TABLE"}`
		polls  = "p: {kind: write, trigger: {%s}, archive: {succeeded: gs://b/done/}, %s}"
		sftp   = `files: "sftp://partner/~/out/*.csv", poll: 1m, settle: 1ms`
		s3     = `files: "s3://lake/out/*", batch: {}`
	)
	viaSFTP := func(w *world, r *rand.Rand) { pollTwins(w, r, w.sftp.Put, &w.sftp.Link) }
	viaS3 := func(w *world, r *rand.Rand) { pollTwins(w, r, w.s3.Put, &w.s3.Link) }
	return []scenario{
		{"polls of SFTP start scripts", fmt.Sprintf(polls, sftp, script), viaSFTP},
		{"polls of S3 start batches", fmt.Sprintf(polls, s3, "to: {table: t}"), viaS3},
		{"read with a cursor to SFTP", `
			p: {kind: read, from: {table: source, cursor: n}, ` +
			`to: {files: "sftp://partner/~/in/", name: "{n}", split_by: n, header: false, delimiter: "|"}}`,
			func(w *world, r *rand.Rand) { followWithCursor(w, r, destination{rows: collectedRows}) }},
	}
}

func collectedRows(w *world) (rows []string) {
	for _, content := range w.sftp.Collect("in") {
		rows = append(rows, strings.Fields(content)...)
	}
	return rows
}

// pollTwins runs polls side by side, over connections that break, while files come.
func pollTwins(w *world, r *rand.Rand, put func(name, content string), link *remotetest.Link) {
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	total := 0
	for round := range 2 {
		for file := range 1 + r.IntN(3) {
			count := 1 + r.IntN(200)
			put(fmt.Sprintf("out/%d_%d.csv", round, file), numbered(total, count))
			total += count
		}
		link.Drop(r.IntN(2), r.Int64N(5000))
		twin := make(chan reply)
		go func() { twin <- w.post("/finalize?poll=p", "") }()
		w.post("/finalize?poll=p", "")
		<-twin
		w.poll()
	}
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprintf("%d|%[1]d", total))
}

func TestAPollWaitsForAFileThatIsStillBeingWritten(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, fmt.Sprintf(pollsSFTP, "300ms"))
	w.sftp.Put("out/whole.csv", numbered(0, 2))
	w.sftp.Put("out/later.csv.filepart", numbered(100, 1))
	w.sftp.Put("out/growing.csv", "id,v\n2,")
	growing, err := os.OpenFile(filepath.Join(w.sftp.Home, "out/growing.csv"), os.O_WRONLY|os.O_APPEND, 0)
	w.must(err)
	polled := make(chan reply)
	go func() { polled <- w.post("/finalize?poll=p", "") }()
	for isPolling := true; isPolling; {
		select {
		case <-polled:
			isPolling = false
		case <-time.After(time.Millisecond):
			_, err = io.WriteString(growing, "x")
			w.must(err)
		}
	}
	w.drain()
	w.holds("SELECT id FROM t", "0", "1")

	_, err = io.WriteString(growing, "\n3,last\n")
	w.must(err)
	w.must(growing.Close())
	runs, err := w.user.Backfill(w.ctx, "p")
	w.must(err)
	w.poll()
	w.same("runs", []any{len(runs), w.statuses()}, "[1 [succeeded succeeded]]")
	w.holds("SELECT id FROM t", "0", "1", "2", "3")
}

func TestAnUploadThatStallsLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	const whole = "id,v\n1,one\n2,two\n3,three\n"
	for _, c := range []struct {
		name, to              string
		stall                 int
		meanwhile, afterwards []string
		statuses              string
	}{
		{"inside a value", "", 15, []string{"1|one", "2|tw"}, []string{"1|one", "2|tw"}, "[succeeded failed]"},
		{"at a line end", "", 11, []string{"1|one"}, []string{"1|one"}, "[succeeded failed]"},
		{"in a merge", "mode: merge, keys: id", 15, []string{"1|one", "2|tw"},
			[]string{"1|one", "2|two", "3|three"}, "[succeeded succeeded]"},
		{"with resent", "resent: replace", 11, []string{"1|one"},
			[]string{"1|one", "2|two", "3|three"}, "[succeeded succeeded]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			pipelines := strings.Replace(fmt.Sprintf(pollsSFTP, "1ms"), "table: t", "table: t, "+c.to, 1)
			w := newLocalWorld(t, pipelines)
			w.sql("CREATE TABLE t (id INT64, v STRING)")
			w.sftp.Put("out/a.csv", whole[:c.stall])
			w.poll()
			w.holds("SELECT id, v FROM t", c.meanwhile...)
			w.sftp.Put("out/a.csv", whole)
			w.poll()
			w.holds("SELECT id, v FROM t", c.afterwards...)
			w.same("runs", w.statuses(), c.statuses)
			if last := w.reports()[1]; last.Status == run.Failed {
				w.failed(last, "has grown", "stalled")
				w.sql("DELETE t WHERE TRUE")
				w.configure(strings.Replace(pipelines, "table: t", "table: t, resent: append", 1))
				w.ok(w.retry(last.Run, false))
				w.holds("SELECT id FROM t", "1", "2", "3")
			}
		})
	}
}

func TestAPolledFileNeedsNoLastLineEnd(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, fmt.Sprintf(pollsSFTP, "1ms"))
	w.sftp.Put("out/a.csv", "id\r\n1\r\n2")
	w.poll()
	w.holds("SELECT id FROM t", "1", "2")
}

func TestACopyGoesWithTheLastRunThatHasIt(t *testing.T) {
	t.Parallel()
	const days = 24 * time.Hour
	w := newLocalWorld(t, fmt.Sprintf(pollsSFTP, "1ms"))
	w.sql("CREATE TABLE t (id INT64)")
	w.sftp.Put("out/good.csv", "id\n1\n")
	w.poll()
	w.sftp.Put("out/wide.csv", "id,v\n2,x\n")
	w.poll()
	first := w.failed(w.reports()[1], "no column v")
	copies := func() int { return len(w.objects(w.user.Root + "fetched/")) }

	w.tidyAfter(60 * days)
	w.same("copies before any run expires", copies(), 2)
	second := w.failed(w.retry(first.Run, false), "no column v")
	w.tidyAfter(60 * days)
	w.same("copies while a retry is kept", copies(), 1)
	w.sql("ALTER TABLE t ADD COLUMN v STRING")
	w.ok(w.retry(second.Run, false))

	w.tidyAfter(100 * days)
	w.same("copies and claims in the end", copies()+len(w.objects(w.user.Root+"claims/")), 0)
	w.poll()
	w.holds("SELECT id FROM t", "1", "2")

	w.sftp.Put("out/never.csv", "id,other\n3,x\n")
	w.poll()
	w.tidyAfter(100 * days)
	w.same("copies of a file that never loaded", copies(), 1)
}

func TestAChangedHostKeyIsToldOnceAndLosesNothing(t *testing.T) {
	t.Parallel()
	pipelines := fmt.Sprintf(pollsSFTP, "1ms")
	w := newLocalWorld(t, pipelines)
	w.sftp.Put("out/a.csv", "id\n1\n")
	w.sftp.Put("out/bad.csv", "id\n1,2,3\n\"")
	right := w.sftp.Settings.HostKey
	w.sftp.Settings.HostKey = remotetest.NewKey(t).Public
	w.configure(pipelines)
	w.poll()
	w.poll()
	w.same("runs", len(w.reports()), 1)
	w.failed(w.reports()[0], "remotes.partner.host_key", "SHA256:")

	w.sftp.Settings.HostKey = right
	w.configure(pipelines)
	w.poll()
	w.holds("SELECT id FROM t", "1")
	w.failed(w.reports()[2], "sftp://partner/~/out/bad.csv")
}

func TestAMarkerOnARemoteStartsOneRunOfItsFiles(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, trigger: {files: "s3://lake/{day}/*", marker: "s3://lake/{day}/done"}, `+
		`to: {table: "t_{day}", action: truncate}}`)
	w.s3.Put("mon/a.csv", "id\n1\n")
	w.s3.Put("mon/b.csv", "id\n2\n")
	w.s3.Put("tue/a.csv", "id\n9\n")
	w.poll()
	w.s3.Put("mon/done", "")
	w.poll()
	w.poll()
	w.same("runs", w.statuses(), []run.Status{run.Succeeded})
	w.holds("SELECT id FROM t_mon", "1", "2")
	w.s3.Put("mon/late.csv", "id\n3\n")
	w.poll()
	w.holds("SELECT id FROM t_mon", "1", "2", "3")
}

func TestAPollOfManyFilesKnowsThemAll(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, reload: true, trigger: {files: "s3://lake/*", batch: {}}, to: {table: t}}`)
	for n := range 60 {
		w.s3.Put(fmt.Sprint(n, ".csv"), numbered(n, 1))
	}
	w.poll()
	w.s3.Put("60.csv", numbered(60, 1))
	w.poll()
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "61|61")
}

func TestEncryptedFeedsLeaveNoSecretBehind(t *testing.T) {
	t.Parallel()
	us, them := pgptest.NewKey(t), pgptest.NewKey(t)
	w := newLocalWorld(t, fmt.Sprintf(`
		p: {kind: write, trigger: {files: "s3://lake/*"}, keep_staging: true, from: {pgp: {key: %q, signer: %q}}, `+
		`to: {table: t}}
		back: {kind: read, trigger: {after: p}, keep_staging: true, from: {table: t}, `+
		`to: {files: "sftp://partner/~/in/", name: t.csv, pgp: {key: %[1]q, recipient: %[2]q}}}`,
		string(us.Private), them.Public))
	signed := config.Encryption{Recipient: us.Public, Key: them.Private}
	w.s3.Put("a.csv.pgp", pgptest.Encrypt(t, signed, false, "id\n1\n"))
	w.s3.Put("b.csv.pgp", pgptest.Encrypt(t, config.Encryption{Recipient: us.Public}, false, "id\n2\n"))
	w.poll()
	w.failed(w.reports()[1], "s3://lake/b.csv.pgp", "signer")
	sent := w.sftp.Collect("in")["t.csv.pgp"]
	got, err := pgptest.Decrypt(t, config.Decryption{Key: them.Private, Signer: us.Public}, sent)
	w.must(err)
	w.same("the file that was sent", got, "id\n1\n")
	w.lacks("the bucket", w.stored(), "PRIVATE KEY", string(w.s3.Settings.KeyID), string(w.s3.Settings.Secret))
}
