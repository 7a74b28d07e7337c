package bench

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"anteroom/service/api"
	"anteroom/service/client"
)

// filesPerProposal is how many documents one proposal brings while seeding.
const filesPerProposal = 250

// repository is one tenant's repository, as its agent and its admin reach it.
type repository struct {
	*changePicker
	s             *service
	agent, person client.Repository
	agentToken    string
}

// asPerson needs no token of its own, which matters with a thousand tenants.
func (s *service) asPerson(tenant string, e *changePicker) *repository {
	person := s.person.Repository(tenant, "docs")
	return &repository{changePicker: e, s: s, agent: person, person: person}
}

func (s *service) repository(tenant string, e *changePicker) (_ *repository, err error) {
	p := s.asPerson(tenant, e)
	p.agentToken, err = s.token("--kind", "agent", "--subject", person, "--tenant", tenant, "--repository", "docs", "--project", "docs")
	p.agent = s.person.WithToken(p.agentToken).Repository(tenant, "docs")
	return p, err
}

// seeded fills an embedded repository in the only way there is: by acceptance.
func (s *service) seeded(tenant string, documents int) (*repository, error) {
	p, err := s.repository(tenant, newChangePicker(documents))
	if err != nil {
		return nil, err
	}
	return p, p.seed()
}

// alone starts a service with one tenant. A baseline needs that: where tenants share
// a process, whatever one does to the others is in both sides of the comparison.
func (r *row) alone(e *changePicker) (*repository, error) {
	s, err := r.serve(tenant{id: "acme"})
	if err != nil {
		return nil, err
	}
	p, err := s.repository("acme", e)
	if err != nil {
		return nil, err
	}
	return p, p.seed()
}

func (p *repository) seed() error {
	for batch := range slices.Chunk(p.documents, filesPerProposal) {
		if _, err := p.land(batch); err != nil {
			return err
		}
	}
	return nil
}

func (p *repository) propose(changed []document, publish bool) (api.Proposal, error) {
	now, err := p.agent.Get(p.s.r.ctx)
	if err != nil {
		return api.Proposal{}, err
	}
	return p.proposeOn(now.Revision, changed, publish)
}

func (p *repository) proposeOn(base string, changed []document, publish bool) (api.Proposal, error) {
	in := api.CreateProposal{Project: "docs", Title: "Change", Base: base, Publish: publish}
	for _, d := range changed {
		in.Files = append(in.Files, client.Edit(d.path(), d.content()))
	}
	return p.agent.Propose(p.s.r.ctx, in)
}

func (p *repository) cycle(client int) error {
	_, err := p.land(p.next(client))
	return err
}

// land proposes, reviews and accepts, with no retry. It returns how long the
// last call took.
func (p *repository) land(changed []document) (accepting time.Duration, err error) {
	proposal, err := p.propose(changed, true)
	if err != nil {
		return 0, err
	}
	return p.accept(proposal, len(changed))
}

func (p *repository) accept(proposal api.Proposal, files int) (accepting time.Duration, err error) {
	ctx := p.s.r.ctx
	opened, err := p.person.OpenReview(ctx, proposal.ID, proposal.Head)
	if err != nil {
		return 0, err
	}
	var decisions []api.FileDecision
	for _, file := range opened.Files {
		decisions = append(decisions, api.FileDecision{Path: file.Path, Decision: api.Accept})
	}
	review := p.s.person.Review(opened.ID)
	if _, err := review.Decide(ctx, decisions...); err != nil {
		return 0, err
	}
	challenge, err := review.Challenge(ctx, api.Accept)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	outcome, err := review.Accept(ctx, challenge.Challenge)
	if err == nil && (outcome.State != api.Accepted || len(outcome.Receipt.Files) != files) {
		err = fmt.Errorf("an acceptance ended as %s with %d of %d files", outcome.State, len(outcome.Receipt.Files), files)
	}
	return time.Since(began), err
}

// check reads a document and wants the version that was accepted last.
func (p *repository) check(number int) error {
	d := p.documents[number]
	got, err := p.agent.Read(p.s.r.ctx, d.path(), "")
	if err == nil && !bytes.Equal(got.Content, d.content()) {
		err = fmt.Errorf("%s is not at version %d", d.path(), d.version)
	}
	return err
}

func (p *repository) checkAll() error {
	for number := range p.documents {
		if err := p.check(number); err != nil {
			return err
		}
	}
	return nil
}

// await returns once a repository with a remote has been imported.
func (p *repository) await() error { return p.s.r.until(func() error { return p.check(0) }) }

// get makes a request for a path below the repository's address.
func (p *repository) get(path, token string, want []byte) request {
	return newRequest(p.s.url, "/api/v1/tenants/"+p.agent.Tenant+"/repositories/docs"+path, "Bearer "+token, want)
}

func (p *repository) read(d document) request {
	return p.get("/files/"+d.path(), p.agentToken, d.content())
}
