package runs

import (
	"context"

	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/text/terminal"
)

// terminalMemory counts a terminal as it grows. Few commands come near their limit of
// output, and borrowing that for as long as they run would keep others waiting.
type terminalMemory struct {
	*budget.Loan
	screen, text int64
}

// awaitTerminal waits for a terminal's memory, unless its console or its session is killed first.
func awaitTerminal(ctx context.Context, repo *repository.Repository, size api.TerminalSize, c, session *console) (m *terminalMemory, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var sessionKilled chan struct{}
	if session != nil {
		sessionKilled = session.killed
	}
	go func() {
		defer cancel()
		select {
		case <-ctx.Done():
		case <-c.killed:
		case <-sessionKilled:
			c.kill(session.ending)
		}
	}()
	const usualOutput = 256 << 10
	m = &terminalMemory{screen: terminal.Memory(size), text: usualOutput}
	m.Loan, err = repo.Quota.Borrow(ctx, m.screen+m.text)
	return m, err
}

func (m *terminalMemory) resize(size api.TerminalSize) bool {
	if !m.Raise(terminal.Memory(size) + m.text) {
		return false
	}
	m.screen = terminal.Memory(size)
	return true
}

// transcribe counts a transcript twice, as it is copied when it grows.
func (m *terminalMemory) transcribe(length int) bool {
	if 2*int64(length) <= m.text {
		return true
	}
	m.text = 2 * int64(length)
	return m.Raise(m.screen + m.text)
}
