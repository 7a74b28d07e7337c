package library_test

import (
	"bytes"
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/audit"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

// noteLargeDecisions writes entries of 1 MB, as decisions on a large review do.
func noteLargeDecisions(d *domaintest.Domain, n int) {
	decisions := slices.Repeat([]audit.FileDecision{{Path: strings.Repeat("a", 500), Decision: api.NeedsChanges}}, 2000)
	for range n {
		d.Registry.Find(st.Tenant, st.Repository).Note(audit.Entry{Kind: api.EventChangesRequested, Project: "docs", Decisions: decisions})
	}
}

func TestALogOfLargeEntriesComesWholeInShortPages(t *testing.T) {
	t.Parallel()
	d := domaintest.New(t, st.Options{})
	noteLargeDecisions(d, 3)
	d.Land("docs", st.Files{"docs/a.md": "a"})
	noteLargeDecisions(d, 3)
	admin := d.As(st.Admin)
	var export bytes.Buffer
	require.NoError(t, library.ExportAudit(admin, &export))
	var exported []api.AuditEntry
	for line := range bytes.Lines(export.Bytes()) {
		var e api.AuditEntry
		require.NoError(t, json.Unmarshal(line, &e))
		exported = append(exported, e)
		require.EqualValues(t, len(exported), e.Seq)
	}
	for _, order := range []string{"oldest", "newest"} {
		var listed []api.AuditEntry
		for page, more := (api.Page{Limit: 1000}), true; more; more = page.Cursor != "" {
			log := st.Must(library.Audit(admin, api.AuditFilter{Order: order}, page))(t)
			require.Less(t, len(st.Must(json.Marshal(log))(t)), 4<<20)
			listed, page.Cursor = append(listed, log.Entries...), log.Next
		}
		require.Equal(t, exported, listed)
		slices.Reverse(exported)
	}
}

// It counts the whole process's allocations, and so runs alone.
func TestALargeEntryIsReadOnceForAllWhoWait(t *testing.T) {
	d := domaintest.New(t, st.Options{})
	agent := d.Agent(st.Reader)
	page := api.Page{Cursor: st.Must(library.Events(t.Context(), agent, api.Page{Cursor: library.Now}, 0))(t).Next}
	noteLargeDecisions(d, 1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 50 {
		require.Len(t, st.Must(library.Events(t.Context(), agent, page, 0))(t).Events, 1)
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10<<20))
}
