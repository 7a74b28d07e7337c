package quota

import (
	"io"
	"time"

	"anteroom/dataroot"
)

// A client decides how long its body is under way. So what does not fit a small part of the
// memory spends that time in a scratch file, and the memory for work is never a client's to hold.
const (
	// tinyBody counts as part of its connection.
	tinyBody = 16 << 10
	// largestInMemory keeps one upload from sending all other bodies to the disk.
	largestInMemory = 1 << 20
	maxSpoolBytes   = 4 << 30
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
	file, done, err := v.scratchFile(size)
	if err != nil {
		return nil, err
	}
	defer done()
	if size, err = io.Copy(file, body); err != nil {
		return nil, err
	}
	if err := v.makeRoom(size, copies); err != nil {
		return nil, err
	}
	content := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, size), content)
	return content, err
}

func (v *Visit) makeRoom(size, copies int64) error {
	v.tenant.Charge(time.Duration(size) * byteWork)
	if err := v.job.Reserve(size * copies); err != nil {
		return err
	}
	return v.job.Keep(size)
}

// Send returns where to read an answer from while the client takes it, or nil if it may stay
// in memory. The request's work is done, so its other memory is given back.
func (v *Visit) Send(answer []byte) (io.Reader, error) {
	size := int64(len(answer))
	v.tenant.Charge(time.Duration(size) * byteWork)
	defer v.job.Finish()
	if size <= tinyBody || v.takeMemory(int64(cap(answer))) {
		return nil, nil
	}
	file, done, err := v.scratchFile(size)
	if err != nil {
		return nil, err
	}
	v.undo = append(v.undo, done)
	_, err = file.Write(answer)
	return io.NewSectionReader(file, 0, size), err
}

func (v *Visit) takeMemory(size int64) bool {
	memory := v.tenant.machine.inMemory
	if !memory.TryAcquire(size) {
		return false
	}
	v.undo = append(v.undo, func() { memory.Release(size) })
	return true
}

func (v *Visit) scratchFile(size int64) (file *dataroot.Spool, done func(), err error) {
	m := v.tenant.machine
	// Each file also takes a descriptor, so small ones count for more than they are.
	release := m.onDisk.take(v.tenant, v.member, max(size, 4<<20))
	if release == nil {
		return nil, nil, refuse(5*time.Second, "You, or this tenant's %s, are sending or receiving too much at once.", v.member.kind())
	}
	if file, err = m.spool(); err != nil {
		release()
		return nil, nil, err
	}
	return file, func() {
		_ = file.Close() // it has no name, and nothing to lose
		release()
	}, nil
}
