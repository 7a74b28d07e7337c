package access

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"anteroom/projection"
	"anteroom/service/api"
)

// Any member can be refused at will, so their entries are limited to keep them
// from filling the disk. An entry counts those left out before it.
const (
	refusalBurst    = 100
	refusalInterval = 10 * time.Second
)

// refusal is an error that RecordRefusal writes down.
type refusal struct {
	error
	action   Action
	on       Target
	recorded bool
}

func (r *refusal) Unwrap() error { return r.error }

// Refuse marks an error as a refusal that belongs in the audit log. The domain
// uses it for what only it can judge, such as a forged challenge. A request that
// is only malformed is no refusal.
func Refuse(action Action, on Target, cause error) error {
	if projection.CodeOf(cause) == projection.InvalidRequest {
		return cause
	}
	return &refusal{error: cause, action: action, on: on}
}

// RefusalLog writes one repository's refused writes.
type RefusalLog struct {
	Now func() time.Time
	// Write appends to the audit log.
	Write func(by api.Actor, on Target, token, detail string)

	mu sync.Mutex
	// An agent has its own allowance, so that it cannot use up its owner's.
	allowances map[api.Actor]*allowance
}

type allowance struct {
	limiter *rate.Limiter
	skipped int
}

// RecordRefusal writes *err to the audit log if it is a refusal. Every domain call
// that writes defers it, because the refusal itself can come from inside a
// transaction, which is then rolled back.
func (m *Member) RecordRefusal(err *error) {
	r, ok := errors.AsType[*refusal](*err)
	if !ok || r.recorded {
		return
	}
	r.recorded = true
	skipped, ok := m.refusals.take(m.Caller.Actor())
	if !ok {
		return
	}
	detail := fmt.Sprintf("%s, with token %s: %.500s", r.action, m.Caller.TokenID, api.FaultOf(r).Detail)
	if skipped > 0 {
		detail += fmt.Sprintf(" (%d earlier refusals came too fast to be listed.)", skipped)
	}
	on := r.on
	on.Path = fmt.Sprintf("%.500s", cmp.Or(on.Path, api.FaultOf(r).Path))
	m.refusals.Write(m.Caller.Actor(), on, m.Caller.TokenID, detail)
}

func (l *RefusalLog) take(by api.Actor) (skipped int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.allowances == nil {
		l.allowances = map[api.Actor]*allowance{}
	}
	a := l.allowances[by]
	if a == nil {
		a = &allowance{limiter: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
		l.allowances[by] = a
	}
	if !a.limiter.AllowN(l.Now(), 1) {
		a.skipped++
		return 0, false
	}
	skipped, a.skipped = a.skipped, 0
	return skipped, true
}
