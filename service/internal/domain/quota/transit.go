package quota

import (
	"io"
	"time"

	"anteroom/service/internal/host/connections"
)

// A client decides how long its body is under way. So what does not fit a small part of the
// memory spends that time in a scratch file, and the memory for work is never a client's to hold.
const (
	// tinyBody counts as part of its connection.
	tinyBody = 16 << 10
	// largestInMemory keeps one upload from sending all other bodies to the disk.
	largestInMemory = 1 << 20
)

// Receive reads a body of at most size bytes. Once all has arrived, it waits until there is
// memory for that many copies of it.
func (v *Visit) Receive(body io.Reader, size, copies int64) ([]byte, error) {
	if size <= tinyBody || size <= largestInMemory && v.takeMemory(size) {
		content, err := io.ReadAll(body)
		if err != nil {
			return nil, err
		}
		return content, v.makeRoom(int64(len(content)), copies)
	}
	file, err := v.scratchFile()
	if err != nil {
		return nil, err
	}
	defer file.close()
	// A body is refused before it is sent, or not at all.
	if err := file.grow(size); err != nil {
		return nil, err
	}
	if size, err = io.Copy(file, body); err != nil {
		return nil, err
	}
	if err := v.makeRoom(size, copies); err != nil {
		return nil, err
	}
	content := make([]byte, size)
	_, err = io.ReadFull(file, content)
	return content, err
}

func (v *Visit) makeRoom(size, copies int64) error {
	v.tenant.Charge(time.Duration(size) * byteWork)
	if err := v.job.Reserve(size * copies); err != nil {
		return err
	}
	return v.job.Keep(size)
}

// Detour says where an answer waits for its client. If all that the request holds fits the memory
// for bodies in transit, that is nowhere. Otherwise it is a scratch file.
func (v *Visit) Detour(size int, whole bool) (io.ReadWriter, error) {
	held := max(v.held(), int64(size))
	if whole {
		held = int64(size) // the answer is made, and all else is garbage
	}
	if held <= tinyBody || v.takeMemory(held) {
		v.job.Cover(held)
		v.finishLeft()
		v.endTurn()
		return nil, nil
	}
	file, err := v.scratchFile()
	if err != nil {
		return nil, err
	}
	v.undo = append(v.undo, file.close)
	file.beforeReading = v.Finish
	return file, nil
}

// Pass counts the work of sending. A long answer gives way to other tenants piece by piece.
func (v *Visit) Pass(n int) {
	if n <= tinyBody {
		v.job.Charge(time.Duration(n) * byteWork)
	} else {
		v.job.Yield(time.Duration(n) * byteWork)
	}
}

// Check ends a long answer whose caller has lost their access.
func (v *Visit) Check() error { return v.admitted() }

// Gather is [connections.Gather] for the visit's connection.
func (v *Visit) Gather() (send func()) { return connections.Gather(v.ctx) }

func (v *Visit) takeMemory(size int64) bool {
	release := v.tenant.machine.inMemory.take(v.tenant, v.member, size)
	if release != nil {
		v.undo = append(v.undo, release)
	}
	return release != nil
}
