package budget

import "time"

// smallStep is the memory below which a step is over sooner than a wait for it would be.
const smallStep = 256 << 10

// Step runs fn once it is the tenant's turn for a processor and for that much
// memory. fn only computes: it takes no lock, begins no transaction, does no
// network I/O, and runs no other step. What it returns is no longer counted.
func (j *Job) Step(bytes int64, fn func() error) error {
	if j == nil {
		return fn()
	}
	if err := j.ctx.Err(); err != nil {
		return err
	}
	b := j.share.budget
	if bytes > smallStep {
		bytes = b.steps.clamp(bytes)
		err := j.await(b.steps, bytes)
		for err != nil && j.isCommitted() && j.ctx.Err() == nil {
			err = j.await(b.steps, bytes)
		}
		if err != nil {
			return err
		}
		defer b.steps.release(j.share, loans{bytes, 1})
	}
	began := b.now()
	defer func() { j.share.Charge(b.now() - began) }()
	return fn()
}

// Charge counts work that the job did outside a step.
func (j *Job) Charge(work time.Duration) {
	if j != nil {
		j.share.Charge(work)
	}
}

// mayStep leaves a processor free while another tenant is about.
func (b *Budget) mayStep(p *pool, s *Share, _ int64) bool {
	if b.activity.hasOther(s, b.now()) {
		return p.total.count < b.cores-1
	}
	return p.total.count < b.cores
}
