package runs_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/maintenance"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestAPurgeLeavesNoTextOfARun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	admin, words := f.As(st.Admin), []string{"in-the-command", "in-the-policy", "in-the-reason"}
	stored := func() (found []string) {
		var all []byte
		require.NoError(t, filepath.WalkDir(f.Config.DataRoot, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				all = append(all, st.Must(os.ReadFile(name))(t)...)
			}
			return err
		}))
		for _, word := range words {
			if bytes.Contains(all, []byte(word)) {
				found = append(found, word)
			}
		}
		return found
	}
	in := api.CreateRun{Head: f.proposal.Head, Command: []string{"echo", words[0]}, Policy: []byte(`{"process": {"env": {"A": "` + words[1] + `"}}}`)}
	declined := st.Must(f.runs.Request(admin, f.proposal.ID, in, ""))(t).ID
	waiting := st.Must(f.runs.Request(admin, f.proposal.ID, in, ""))(t).ID
	st.Must(f.runs.Decline(admin, declined, api.DeclineRun{Reason: words[2]}))(t)
	require.Equal(t, words, stored())

	f.runs.Close() // so that the second still waits
	f.withdraw()
	st.Must(maintenance.Purge(t.Context(), admin, f.proposal.ID))(t)
	assert.Empty(t, stored())
	for id, state := range map[string]api.RunState{declined: api.RunDeclined, waiting: api.RunVoid} {
		run := f.get(admin, id)
		assert.Equal(t, []any{state, "Its proposal was purged.", []string{}}, []any{run.State, run.Reason, run.May})
	}
}
