package review_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/domain/maintenance"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/domain/review"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/testkit/domaintest"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

const quoted = "a hidden sentence"

// flagged makes files that have 20 findings each, none of them alike.
func flagged(count int) st.Files {
	files := st.Files{}
	for n := range count {
		var text strings.Builder
		for i := range 20 {
			fmt.Fprintf(&text, "<!-- %s, number %d of file %d -->\n\n", quoted, i, n)
		}
		files[fmt.Sprintf("docs/%03d.md", n)] = text.String()
	}
	return files
}

func inFile(t *testing.T, d *domaintest.Domain, fn func(*bbolt.Tx)) {
	require.NoError(t, repository.Of(d.As(st.Admin)).Files.View(func(tx *bbolt.Tx) error { fn(tx); return nil }))
}

// written counts the bytes that the process writes during fn. Its test must not be parallel.
func written(t *testing.T, fn func()) int64 {
	soFar := func() (bytes int64) {
		text, err := os.ReadFile("/proc/self/io")
		if err != nil {
			t.Skip("this system does not count a process's writes")
		}
		st.Must(fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", new(int64), &bytes))(t)
		return bytes
	}
	before := soFar()
	fn()
	return soFar() - before
}

func TestASmallChangeBesideALargeReviewWritesLittle(t *testing.T) {
	needtest.Time(t)
	d := domaintest.New(t, st.Options{})
	author, admin := d.As(st.Contributor), d.As(st.Admin)
	var p api.Proposal
	var rv api.Review
	whole := written(t, func() { p = d.Publish(author, "docs", flagged(600)) })
	opening := written(t, func() {
		var err error
		rv, _, err = review.Open(t.Context(), admin, p.ID, api.OpenReview{Head: p.Head})
		require.NoError(t, err)
	})
	assert.Less(t, opening, whole/3, "the review shares the proposal's findings")

	decide := func(decision api.Decision) func() {
		return func() {
			st.Must(review.Decide(t.Context(), admin, rv.ID, api.Decide{Decisions: []api.FileDecision{{Path: "docs/300.md", Decision: decision}}}))(t)
		}
	}
	for _, c := range []struct {
		name string
		do   func()
	}{
		{"a decision", decide(api.Accept)},
		{"a request for changes", decide(api.NeedsChanges)},
		{"a comment", func() { st.Must(proposal.Comment(admin, p.ID, api.CreateComment{Body: "Why?"}))(t) }},
		{"another proposal", func() { d.Publish(author, "docs", st.Files{"docs/other.md": "other\n"}) }},
		{"another with findings", func() { d.Publish(author, "docs", flagged(1)) }},
		{"a new title", func() {
			st.Must(proposal.Update(t.Context(), author, p.ID, api.UpdateProposal{Head: p.Head, Title: new("Other")}))(t)
		}},
		{"withdrawing", func() { st.Must(proposal.Withdraw(t.Context(), author, p.ID, api.Withdraw{}))(t) }},
	} {
		bytes := written(t, c.do)
		t.Logf("%s writes %d bytes; the proposal wrote %d", c.name, bytes, whole)
		assert.Positive(t, bytes, c.name)
		assert.Less(t, bytes, int64(150_000), c.name)
	}
}

func TestALongReviewIsReadBackWhole(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	p := d.Publish(d.As(st.Contributor), "docs", flagged(30))
	decided := d.Decide(d.As(st.Reviewer), p, api.Accept)
	d.Backup()()
	admin := d.As(st.Admin)
	rv := st.Must(review.Get(admin, decided.ID))(t)
	require.Equal(t, p.Files, rv.Proposal.Files)
	require.Equal(t, decided.Files, rv.Files)
	require.Len(t, rv.Files, 30)
	require.Contains(t, rv.Files[29].Findings[19].Message, "number 19 of file 29")

	// A shorter head leaves no part of the longer one, and its review keeps the decisions.
	var edits []api.FileEdit
	for _, f := range p.Files[:20] {
		edits = append(edits, api.FileEdit{Path: f.Path, Delete: true})
	}
	next := st.Must(proposal.Update(t.Context(), d.As(st.Contributor), p.ID, api.UpdateProposal{Head: p.Head, Files: edits}))(t)
	assert.Equal(t, p.Files[20:], st.Must(proposal.Get(admin, p.ID))(t).Files)
	rv, _, err := review.Open(t.Context(), admin, p.ID, api.OpenReview{Head: next.Head})
	require.NoError(t, err)
	assert.Equal(t, decided.Files[20:], rv.Files)
	assert.Len(t, st.Must(d.Conclude(admin, rv.ID, api.Accept))(t).Receipt.Files, 10)
	inFile(t, d, func(tx *bbolt.Tx) { assert.Equal(t, 1, tx.Bucket([]byte("proposal.parts")).Stats().KeyN) })
}

func TestPurgeRemovesThePartsAndTheFindings(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	admin := d.As(st.Admin)
	kept := d.Publish(d.As(st.Contributor), "docs", flagged(1))
	keys := func() (n int) {
		inFile(t, d, func(tx *bbolt.Tx) {
			for _, name := range []string{"proposal.findings", "proposal.parts", "review.parts", "review.records"} {
				if b := tx.Bucket([]byte(name)); b != nil {
					n += b.Stats().KeyN
				}
			}
		})
		return n
	}
	before := keys()
	p := d.Publish(d.As(st.Contributor), "docs", flagged(30))
	rv := d.Decide(admin, p, api.Reject)
	st.Must(d.Conclude(admin, rv.ID, api.Reject))(t)
	require.Greater(t, keys(), before+90)

	assert.Empty(t, st.Must(maintenance.Purge(t.Context(), admin, p.ID))(t).Files)
	assert.Equal(t, before, keys())
	assert.Empty(t, st.Must(review.Get(admin, rv.ID))(t).Files)
	assert.Equal(t, kept.Files, st.Must(proposal.Get(admin, kept.ID))(t).Files)
}

func TestALongReviewGoesStaleByItsLastFile(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	admin := d.As(st.Admin)
	rv := d.Decide(admin, d.Publish(d.As(st.Contributor), "docs", flagged(30)), api.Accept)
	d.Land("docs", st.Files{"docs/029.md": "other\n"})
	assert.Equal(t, []string{"docs/029.md"}, st.Must(review.Get(admin, rv.ID))(t).Moved)
}

// keepWhole stores the one record of a table as data format 1 did: with all its lists and findings in it.
func keepWhole(t *testing.T, tx *gitstore.Tx, kind string, files []api.ChangedFile) {
	records, parts := gitstore.Table[map[string]any](kind+".records"), gitstore.Table[map[string][]any](kind+".parts")
	var write gitstore.Write
	for key, value := range tx.Scan(gitstore.Bucket(records), "", "") {
		record := *st.Must(records.Decode(value))(t)
		require.NoError(t, parts.Each(tx, func(part *map[string][]any) {
			for name, items := range *part {
				record[name] = append(record[name].([]any), items...)
			}
		}))
		for i, f := range record["files"].([]any) {
			f.(map[string]any)["findings"] = files[i].Findings
			delete(f.(map[string]any), "aside")
		}
		delete(record, "parts")
		text := st.Must(json.Marshal(record))(t)
		write = gitstore.Write{Bucket: gitstore.Bucket(records), Key: key, Value: binary.BigEndian.AppendUint32(text, crc32.Checksum(text, crc32.MakeTable(crc32.Castagnoli)))}
	}
	require.NoError(t, errors.Join(tx.Apply(write), tx.Drop(gitstore.Bucket(parts)), tx.Drop("proposal.findings")))
}

func TestRecordsThatWereKeptWholeAreRead(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	admin := d.As(st.Admin)
	r, want := repository.Of(admin), d.Decide(admin, d.Publish(d.As(st.Contributor), "docs", flagged(30)), api.Accept)
	require.NoError(t, r.Store.Update(func(tx *gitstore.Tx) error {
		keepWhole(t, tx, "proposal", want.Proposal.Files)
		keepWhole(t, tx, "review", want.Proposal.Files)
		return nil
	}))
	require.Equal(t, want, st.Must(review.Get(admin, want.ID))(t))

	decision := api.FileDecision{Path: "docs/029.md", Decision: api.Reject}
	st.Must(review.Decide(t.Context(), admin, want.ID, api.Decide{Decisions: []api.FileDecision{decision}}))(t)
	got := st.Must(review.Get(admin, want.ID))(t)
	assert.Equal(t, want.Files[:29], got.Files[:29])
	assert.Equal(t, api.Reject, got.Files[29].Decision)
}
