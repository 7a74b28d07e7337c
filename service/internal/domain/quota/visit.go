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
	// leave gives back its place among the open requests.
	leave func()
	// left has its jobs in the tenants that it has moved from.
	left []*budget.Job
	// undo gives back what the visit has taken.
	undo []func()
	// turn, if set, ends the member's turn that the visit has.
	turn func()
}

// Enter counts a request as open until its task ends, and gives it its turn.
func (t *Tenant) Enter(ctx context.Context, m Member, admitted func() error) (*Visit, error) {
	v := &Visit{ctx: ctx, admitted: admitted}
	if err := v.takePlace(t, m); err != nil {
		return nil, err
	}
	budget.AtEnd(ctx, v.end)
	return v, t.Pace(ctx)
}

func (v *Visit) takePlace(t *Tenant, m Member) error {
	leave := t.machine.requests.take(t, m, 1)
	if leave == nil {
		return refuse(time.Second, "You, or this tenant's %s, have as many requests open as the service's memory allows.", m.kind())
	}
	if v.leave != nil {
		v.leave()
	}
	v.tenant, v.member, v.job, v.leave = t, m, t.Job(v.ctx), leave
	v.undo = append(v.undo, connections.Own(v.ctx, t))
	return nil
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
	v.finishLeft()
	v.endTurn()
}

func (v *Visit) end() {
	v.endTurn()
	for _, undo := range slices.Backward(v.undo) {
		undo()
	}
	v.leave()
}
