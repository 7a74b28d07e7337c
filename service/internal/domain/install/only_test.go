package install_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/install"
	"anteroom/service/internal/domain/registry"
	st "anteroom/service/internal/testkit/servicetest"
)

func planOf(t *testing.T, h *registry.Handle, selection install.Selection) (plan api.Install) {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, install.WritePlan(t.Context(), h, selection, &out))
	require.NoError(t, json.Unmarshal(out.Bytes(), &plan))
	return plan
}

func targetsOf(plan api.Install) (targets []string) {
	for _, file := range plan.Files {
		targets = append(targets, file.Target)
	}
	return targets
}

func TestOnlyNarrowsTheSkillsAndNothingElse(t *testing.T) {
	t.Parallel()
	h := holding(t, 104, func(i int) string {
		if i < 2 {
			return []string{"docs/a.md", "skills/s003/Jenkinsfile"}[i]
		}
		return fmt.Sprintf("skills/s%03d/SKILL.md", i)
	}).As(st.Reader)
	outline := func(only ...string) api.InstallOutline {
		return st.Must(install.Outline(h, install.Selection{Only: only}, install.Checkout{}))(t)
	}

	plan := planOf(t, h, install.Selection{Only: []string{"s002"}})
	require.Equal(t, []string{".agents/skills/s002/SKILL.md", ".claude/skills/s002/SKILL.md", "docs/a.md"}, targetsOf(plan))
	require.Equal(t, api.Choice{Only: []string{"s002"}}, plan.Choice)
	require.Empty(t, plan.Skipped, "what another skill lacks is not this checkout's concern")
	require.NotEmpty(t, planOf(t, h, install.Selection{Only: []string{"s003"}}).Skipped)

	require.Equal(t, outline("s002", "s004"), outline("s004", "s002", "s004"))
	require.NotEqual(t, outline().Plan, outline("s002").Plan)
	mistyped := outline("s002", "typo")
	require.Equal(t, outline("s002").Parts, mistyped.Parts)
	require.Equal(t, []string{"typo"}, mistyped.NoSuchSkills)
	require.Equal(t, []any{100, "s002", 2}, []any{len(mistyped.Skills), mistyped.Skills[0], mistyped.MoreSkills})

	_, err := install.Outline(h, install.Selection{Only: []string{strings.Repeat("a", install.MaxOnlyBytes+1)}}, install.Checkout{})
	require.Equal(t, projection.TooLarge, projection.CodeOf(err))
	for _, checkout := range []install.Checkout{{Name: "my-laptop"}, {Name: "0123456z89abcdef"}, {Pinned: true}, {Holds: mistyped.Plan}, {Name: "0123456789abcdef", Holds: "x"}} {
		_, err = install.Outline(h, install.Selection{}, checkout)
		require.Equal(t, projection.InvalidRequest, projection.CodeOf(err), checkout)
	}
}
