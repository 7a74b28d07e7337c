package proposal_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/proposal"
	st "anteroom/service/internal/testkit/servicetest"
)

func skills(folders ...string) st.Files {
	files := st.Files{}
	for _, folder := range folders {
		files[folder+"/SKILL.md"] = "---\nname: " + path.Base(folder) + "\ndescription: Does it.\n---\n"
	}
	return files
}

func TestOneProjectGetsOneSkillOfAName(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	split := st.Must(f.try("skills", skills("skills/ops/deploy")))(t)
	elsewhere := st.Must(f.publish(skills("docs/deploy")))(t)
	f.Land("skills", skills("skills/web/deploy"))
	assert.ErrorContains(t, f.refusal("skills", skills("skills/data/Deploy")), `"skills/data/Deploy" and "skills/web/deploy"`)
	assert.ErrorContains(t, f.accept(split), `"skills/ops/deploy" and "skills/web/deploy"`)

	found := f.Decide(f.As(st.Admin), elsewhere, api.Accept).Files[0].Findings
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Message, `The project skills has a skill of this name, "skills/web/deploy"`)
	assert.Empty(t, findingsOf(st.Must(f.publish(skills("docs/more/deploy")))(t)), "an agent does not hear of it")
	require.NoError(t, f.accept(elsewhere))

	const together = "projects: {both: {paths: [docs/, skills/]"
	assert.ErrorContains(t, f.refusal(api.RulesProject, st.Files{layout.RulesFile: together + "}}"}), "The project both would install two skills")
	f.Land(api.RulesProject, st.Files{layout.RulesFile: together + ", install: {docs/deploy/: .claude/skills/publish/}}}"})
	assert.ErrorContains(t, f.refusal("skills", skills("skills/publish")), `"skills/publish" and "docs/deploy"`)

	f.Land("skills", skills("skills/pack", "skills/pack/deploy"))
	assert.ErrorContains(t, f.refusal("skills", st.Files{"skills/pack/SKILL.md": st.Deleted}), `"skills/pack/deploy" and "skills/web/deploy"`)
}

func TestAnAgentIsNotRefusedForASkillThatItCannotSee(t *testing.T) {
	t.Parallel()
	sameAnswers(t, st.Options{}, func(f *fixture) {
		f.push("main", st.Files{layout.RulesFile: "projects: {both: {paths: [docs/, skills/]}}"})
		f.push("main", f.either(skills("skills/other"), skills("skills/deploy")))
		p := st.Must(f.publish(skills("docs/deploy")))(f.t)
		f.noteAll(p.ID)
		f.note(f.publish(skills("docs/a/deploy", "docs/b/deploy")))
		assert.Equal(t, f.second, st.Must(proposal.Get(f.As(st.Admin), p.ID))(f.t).Problem != nil, "people are")
	})
}

func TestASharedCollectionIsDeclaredAndFilledAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{Shared: true})
	f.Land("global", skills("skills/global/deploy"))
	created, _, err := proposal.Create(t.Context(), f.As(st.Admin), api.CreateProposal{
		Project: "web", ProjectTitle: "Web", Title: "Web", Publish: true, Files: st.Edits(st.Files{"projects/web/docs/a.md": "a\n"})}, "")
	require.NoError(t, err)
	require.NoError(t, f.accept(created))
	assert.ErrorContains(t, f.refusal("web", skills("projects/web/skills/deploy")), `"projects/web/skills/deploy" and "skills/global/deploy"`)

	assigning := func(files st.Files, exclude string) st.Files {
		files["skill-locations.json"] = `{"version": 1, "collections": [{"id": "global", "path": "skills/global"}, {"id": "kit", "path": "kit"}], "assignments": [
			{"id": "all", "collectionId": "global", "scope": "shared", "providers": ["codex"]},
			{"id": "web", "collectionId": "kit", "scope": "project", "projectIds": ["web"], "providers": ["opencode"], "exclude": [` + exclude + `]}]}`
		return files
	}
	assert.ErrorContains(t, f.refusal("skills", assigning(skills("kit/deploy"), "")), `"kit/deploy" and "skills/global/deploy"`)
	f.Land("skills", assigning(skills("kit/deploy", "kit/test"), `"deploy"`))
	assert.ErrorContains(t, f.refusal("skills", assigning(st.Files{}, "")), `"kit/deploy" and "skills/global/deploy"`)

	instructions := func(target string) st.Files {
		return st.Files{"team/a.md": "a\n", "instruction-locations.json": `{"version": 1, "collections": [{"id": "team", "path": "team"}], "assignments": [
			{"id": "all", "collectionId": "team", "scope": "shared", "files": [{"source": "a.md", "target": "` + target + `", "providers": ["codex"]}]}]}`}
	}
	assert.ErrorContains(t, f.refusal("instructions", instructions("Why?.md")), "Windows")
	f.Land("instructions", instructions("AGENTS.md"))
}

// The repository starts with namesakes, which must hold up nothing else.
func TestOnlyANewPairOfNamesakesIsRefused(t *testing.T) {
	t.Parallel()
	f, random := newFixture(t, st.Options{}), rand.New(rand.NewPCG(15, 20))
	folders := strings.Fields("docs/a docs/a/x docs/a/y docs/b/x docs/b/y docs/c/X docs/c/a docs/d/y")
	pairs := func(have []string) (all []string) {
		outermost := slices.DeleteFunc(slices.Clone(have), func(folder string) bool { return slices.Contains(have, path.Dir(folder)) })
		for _, a := range outermost {
			for _, b := range outermost {
				if a < b && strings.EqualFold(path.Base(a), path.Base(b)) {
					all = append(all, a+" "+b)
				}
			}
		}
		return all
	}
	pick := func(oneIn int) []string {
		return slices.DeleteFunc(slices.Clone(folders), func(string) bool { return random.IntN(oneIn) > 0 })
	}
	outcomes := map[bool]int{}
	for round := range 12 {
		have, start := pick(2), st.Files{"docs/round.md": fmt.Sprint(round)}
		for _, folder := range folders {
			if start[folder+"/SKILL.md"] = st.Deleted; slices.Contains(have, folder) {
				start[folder+"/SKILL.md"] = "a\n"
			}
		}
		f.push("main", start)
		for range 12 {
			after, change := slices.Clone(have), st.Files{"docs/other.md": "a\n"}
			for _, folder := range pick(4) {
				if at := slices.Index(after, folder); at >= 0 {
					after, change[folder+"/SKILL.md"] = slices.Delete(after, at, at+1), st.Deleted
				} else {
					after, change[folder+"/SKILL.md"] = append(after, folder), "b\n"
				}
			}
			refused := slices.ContainsFunc(pairs(after), func(pair string) bool { return !slices.Contains(pairs(have), pair) })
			_, err := f.try("docs", change)
			require.Equal(t, refused, err != nil, "%v to %v: %v", have, after, err)
			outcomes[refused]++
		}
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 30)
}
