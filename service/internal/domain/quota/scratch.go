package quota

import (
	"time"

	"anteroom/dataroot"
)

const (
	maxSpoolBytes = 4 << 30
	// A file is counted in pieces this large, which also bounds the descriptors of small ones.
	spoolPiece = 4 << 20
)

// A scratch is a file that counts as a visit's. It is written, and then read.
type scratch struct {
	visit *Visit
	file  *dataroot.Spool
	// beforeReading, if set, is called once the file is whole.
	beforeReading func()

	releases               []func()
	counted, written, read int64
}

func (v *Visit) scratchFile() (s *scratch, err error) {
	s = &scratch{visit: v}
	if err := s.grow(1); err != nil {
		return nil, err
	}
	if s.file, err = v.tenant.machine.spool(); err != nil {
		s.releases[0]()
		return nil, err
	}
	return s, nil
}

func (s *scratch) grow(to int64) error {
	for v := s.visit; s.counted < to; s.counted += spoolPiece {
		release := v.tenant.machine.onDisk.take(v.tenant, v.member, spoolPiece)
		if release == nil {
			return refuse(5*time.Second, "You, or this tenant's %s, are sending or receiving too much at once.", v.member.kind())
		}
		s.releases = append(s.releases, release)
	}
	return nil
}

func (s *scratch) Write(p []byte) (int, error) {
	if err := s.grow(s.written + int64(len(p))); err != nil {
		return 0, err
	}
	n, err := s.file.Write(p)
	s.written += int64(n)
	return n, err
}

func (s *scratch) Read(p []byte) (int, error) {
	if s.beforeReading != nil {
		s.beforeReading()
		s.beforeReading = nil
	}
	n, err := s.file.ReadAt(p, s.read)
	s.read += int64(n)
	return n, err
}

func (s *scratch) close() {
	_ = s.file.Close() // it has no name, and nothing to lose
	for _, release := range s.releases {
		release()
	}
}
