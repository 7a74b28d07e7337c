package runs

import "time"

// After working for workTime, a terminal rests restFactor times as long.
const workTime, restFactor = 5 * time.Millisecond, 3

// pace keeps a terminal to a share of one core. Hostile output can cost far more to
// show than to send, and the command waits meanwhile, as it would for a slow screen.
type pace struct {
	worked time.Duration
	// rested is set during a rest, and fires at its end.
	rested <-chan time.Time
}

func (p *pace) count(work time.Duration) {
	if p.worked += work; p.worked >= workTime {
		p.worked, p.rested = 0, time.After(restFactor*p.worked)
	}
}
