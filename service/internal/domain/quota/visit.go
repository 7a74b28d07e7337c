package quota

import (
	"context"
	"slices"
	"time"

	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/host/connections"
)

// byteWork is what a byte of a body costs to encode, encrypt and pass through the kernel and a proxy.
const byteWork = 8 * time.Nanosecond

// Visit is one request that has been let in.
type Visit struct {
	ctx    context.Context
	tenant *Tenant
	member Member
	job    *budget.Job
	// admitted fails once the caller has lost their access.
	admitted func() error
	// undo gives back what the visit has taken.
	undo []func()
	// turn, if set, ends the member's turn that the visit has.
	turn func()
}

// Enter counts a request as open until its task ends, and gives it its turn.
func (t *Tenant) Enter(ctx context.Context, m Member, admitted func() error) (*Visit, error) {
	leave := t.machine.requests.take(t, m, 1)
	if leave == nil {
		return nil, refuse(time.Second, "You, or this tenant's %s, have as many requests open as the service's memory allows.", m.kind())
	}
	v := &Visit{ctx: ctx, tenant: t, member: m, job: t.Job(ctx), admitted: admitted, undo: []func(){leave, connections.Own(ctx, t)}}
	budget.AtEnd(ctx, v.end)
	return v, t.Pace(ctx)
}

// AwaitTurn is [Tenant.Turn] until the visit's answer is made.
func (v *Visit) AwaitTurn(ctx context.Context) (err error) {
	v.turn, err = v.tenant.Turn(ctx, v.member)
	return err
}

func (v *Visit) endTurn() {
	if v.turn != nil {
		v.turn()
		v.turn = nil
	}
}

// Finish gives back what the work has taken, so that a client cannot hold it by not reading.
func (v *Visit) Finish() {
	v.job.Finish()
	v.endTurn()
}

func (v *Visit) end() {
	v.endTurn()
	for _, undo := range slices.Backward(v.undo) {
		undo()
	}
}
