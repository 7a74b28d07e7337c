//go:build linux || darwin

package maintenance_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/delivery"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/gittest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestReclaimKeepsTheHeadThatACommentIsAbout(t *testing.T) {
	d, remote := startWithRemote(t)
	d.Land("docs", st.Files{"docs/a.md": "a\n"})
	ada := d.As(st.Admin)
	p := d.Publish(ada, "docs", st.Files{"docs/a.md": "first\n"})
	forcePush := func(content string) {
		remote.Git("update-ref", "refs/heads/"+p.Branch, gittest.Main)
		head := remote.Commit("refs/heads/"+p.Branch, "Again", st.Files{"docs/a.md": content})
		require.NoError(t, delivery.Refresh(t.Context(), ada))
		require.Equal(t, head, st.Must(proposal.Get(ada, p.ID))(t).Head)
	}
	forcePush("second\n")
	st.Must(proposal.Comment(ada, p.ID, api.CreateComment{Body: "Why?", Path: "docs/a.md", Line: 1}))(t)
	forcePush("third\n")
	reclaimKeeps(t, d, "proposal.comments")
}
