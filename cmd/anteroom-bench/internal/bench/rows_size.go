package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"anteroom/service/api"
	"anteroom/service/client"
)

// growthCase is one repository of the growth row, and what was measured in it.
type growthCase struct {
	tenant, name        string
	size, history, open int

	*repository
	reads, cycles, pages timings
}

func growthRow(r *row) error {
	documents, history, open := r.documents(), r.size(300), r.size(100)
	cases := []*growthCase{
		{tenant: "usual", size: documents, history: history, open: open},
		{tenant: "documents", name: "documents", size: 10 * documents, history: history, open: open},
		{tenant: "history", name: "history", size: documents, history: 10 * history, open: open},
		{tenant: "open", name: "open proposals", size: documents, history: history, open: 10 * open},
	}
	var tenants []tenant
	for _, sh := range cases {
		tenants = append(tenants, tenant{id: sh.tenant})
	}
	s, err := r.serve(tenants...)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, sh := range cases {
		group.Go(func() error { return sh.grow(s) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(3, 3))
	for range r.size(100) {
		for _, sh := range cases {
			if err := sh.sample(random, min(open, 50)); err != nil {
				return err
			}
		}
	}
	usual := cases[0]
	for _, sh := range cases[1:] {
		add := func(what string, grown, before timings) {
			r.add(figure(fmt.Sprintf("%s, 10x the %s", what, sh.name), grown.median(), "ms").beside("1x", before.median()).atMost(1.5))
		}
		add("read", sh.reads, usual.reads)
		add("cycle", sh.cycles, usual.cycles)
		add("queue page", sh.pages, usual.pages)
	}
	r.report.note("In the growth row, 1x is %d documents, %d acceptances and %d open proposals; figures are medians.", documents, history, open)
	return nil
}

func (sh *growthCase) grow(s *service) (err error) {
	sh.repository, err = s.seeded(sh.tenant, sh.size)
	for i := 0; err == nil && i < sh.history; i++ {
		err = sh.cycle(i % clients)
	}
	for i := 0; err == nil && i < sh.open; i++ {
		_, err = sh.propose([]document{{number: sh.size + i}}, true)
	}
	return err
}

// sample takes one cycle, then one page and some reads of the revision that it made.
func (sh *growthCase) sample(random *rand.Rand, pageSize int) error {
	err := errors.Join(sh.cycles.measure(func() error { return sh.cycle(0) }), sh.pages.measure(func() error {
		page, err := sh.person.Proposals(sh.s.r.ctx, client.ProposalFilter{State: api.Published}, api.Page{Limit: pageSize})
		if err == nil && len(page.Proposals) != pageSize {
			err = fmt.Errorf("a page of the queue has %d of %d proposals", len(page.Proposals), pageSize)
		}
		return err
	}))
	for i := 0; err == nil && i < 20; i++ {
		var took time.Duration
		took, err = sh.check(random.IntN(sh.size))
		sh.reads.add(took)
	}
	return err
}

func tenantsRow(r *row) error {
	const documents = 100
	tenants := make([]tenant, r.size(1000))
	for i := range tenants {
		tenants[i].id = fmt.Sprint("tenant-", i)
	}
	s, err := r.serve(tenants...)
	if err != nil {
		return err
	}
	each := func(work func(*repository) error) error {
		var group errgroup.Group
		group.SetLimit(4)
		for _, t := range tenants {
			group.Go(func() error { return work(s.asPerson(t.id, newChangePicker(documents))) })
		}
		return group.Wait()
	}
	if err := each((*repository).seed); err != nil {
		return err
	}
	s.stop()
	began := time.Now()
	if err := s.start(); err != nil {
		return err
	}
	r.add(figure(fmt.Sprintf("start to healthy, %d tenants of %d documents", len(tenants), documents), time.Since(began).Seconds(), "s").atMost(2))
	if err := each(func(p *repository) error { _, err := p.check(0); return err }); err != nil {
		return err
	}
	r.add(figure("start to one read from each", time.Since(began).Seconds(), "s"))
	if err := each((*repository).checkAll); err != nil {
		return err
	}
	peak, peakErr := megabytes(s.process.Pid, "VmHWM")
	now, err := s.gauges()
	if err := errors.Join(peakErr, err); err != nil {
		return err
	}
	r.add(figure("peak resident, every document read", peak, "MB").atMost(500))
	r.add(figure("descriptors", now.descriptors, "open").atMost(maxOpenFiles))
	return nil
}
