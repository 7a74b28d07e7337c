// Package sample fills the demo's repository, through the same API as any client.
package sample

import (
	"context"
	"embed"
	"io/fs"
	"path"
	"strings"

	"anteroom/service/api"
	"anteroom/service/client"
)

// The names in the demo.
const (
	Tenant      = "acme"
	Repository  = "handbook"
	Project     = "docs"
	Admin       = "ada@example.test"
	Reviewer    = "grace@example.test"
	Contributor = "sam@example.test"
	Reader      = "rita@example.test"
	// The owners are two of the payments team of the sample's rules.
	Owner       = "lin@example.test"
	SecondOwner = "omar@example.test"
)

// Members are the subjects, each with a role.
var Members = [][2]string{
	{Admin, "admin"}, {Reviewer, "reviewer"}, {Owner, "contributor"}, {SecondOwner, "contributor"}, {"noor@example.test", "contributor"},
	{Contributor, "contributor"}, {Reader, "reader"},
}

//go:embed all:files
var files embed.FS

// Agent stands for the reviewer's agent where a subject would.
const Agent = "agent"

// changes are proposed in order. Each has its files in a folder.
var changes = []struct {
	folder, project, author, title, description string
	accepted                                    bool
}{
	{"1-start", Project, Reviewer, "Start the handbook", "What we have been telling each new colleague, written down.", true},
	{"2-skill", Project, Agent, "Add a skill for release notes", "So that every agent drafts them the same way.", true},
	{"3-script", Project, Agent, "List removals in the release notes", "Customers missed that a feature was gone. Try it with: scripts/group.sh example.txt", false},
	{"4-hidden", Project, Agent, "Link the deprecation checklist", "A one-line addition to the API style guide.", false},
	{"5-canary", Project, Reviewer, "Release daily, through a canary", "Smaller releases are easier to roll back. The last two incidents took twenty minutes to show.", false},
	{"6-payments", Project, Owner, "Add the payments team's instructions", "What an agent must know before it touches money.", true},
	{"7-rules", api.RulesProject, Owner, "Let the payments team own its folder", "A mistake there costs money, so two of us read every change.", true},
	{"8-refunds", "payments", Contributor, "Raise the limit for refunds", "Support waits a day for approvals that are always given.", false},
}

// Seed makes the proposals, and accepts some as the admin. as has a client for each subject, and for Agent.
func Seed(ctx context.Context, as map[string]*client.Client) error {
	for _, change := range changes {
		edits, err := editsIn("files/" + change.folder)
		if err != nil {
			return err
		}
		author := as[change.author].Repository(Tenant, Repository)
		now, err := author.Get(ctx)
		if err != nil {
			return err
		}
		p, err := author.Propose(ctx, api.CreateProposal{
			Project: change.project, Title: change.title, Description: change.description, Base: now.Revision, Files: edits, Publish: true,
		})
		if err == nil && change.accepted {
			err = accept(ctx, as[Admin], p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func editsIn(folder string) (edits []api.FileEdit, err error) {
	err = fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(name)
		edit := client.Edit(strings.TrimPrefix(name, folder+"/"), content)
		edit.Executable = new(path.Ext(name) == ".sh") // embedding keeps no modes
		edits = append(edits, edit)
		return err
	})
	return edits, err
}

func accept(ctx context.Context, admin *client.Client, p api.Proposal) error {
	opened, err := admin.Repository(Tenant, Repository).OpenReview(ctx, p.ID, p.Head)
	if err != nil {
		return err
	}
	var decisions []api.FileDecision
	for _, file := range opened.Files {
		decisions = append(decisions, api.FileDecision{Path: file.Path, Decision: api.Accept})
	}
	review := admin.Review(opened.ID)
	if _, err := review.Decide(ctx, decisions...); err != nil {
		return err
	}
	challenge, err := review.Challenge(ctx, api.Accept)
	if err == nil {
		_, err = review.Accept(ctx, challenge.Challenge)
	}
	return err
}
