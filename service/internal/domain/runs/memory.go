package runs

import (
	"anteroom/service/api"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/text/terminal"
)

// terminalMemory counts a terminal as it grows. Few commands come near their limit of
// output, and reserving that for as long as they run would crowd out requests.
type terminalMemory struct {
	job          *budget.Job
	screen, text int64
}

func (m *terminalMemory) start(size api.TerminalSize) error {
	const usualOutput = 256 << 10
	if err := m.job.Reserve(terminal.Memory(size) + usualOutput); err != nil {
		return err
	}
	return m.resize(size)
}

func (m *terminalMemory) resize(size api.TerminalSize) error {
	return m.raise(&m.screen, terminal.Memory(size))
}

// transcribe counts a transcript twice, as it is copied when it grows.
func (m *terminalMemory) transcribe(length int) error { return m.raise(&m.text, 2*int64(length)) }

func (m *terminalMemory) raise(counted *int64, to int64) error {
	more := max(to-*counted, 0)
	*counted += more
	return m.job.Keep(more)
}
