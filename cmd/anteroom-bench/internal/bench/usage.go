package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"anteroom/deploy/evidence/overload"
)

// megabytes reads a size such as VmRSS from Linux's account of a process.
func megabytes(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, fmt.Errorf("the process has ended, or this is not Linux: %w", err)
	}
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("the process reports no %s", field)
	}
	return kibibytes * 1024 / 1e6, nil
}

// memory is the most that services have held, in megabytes. Resident memory includes
// the mapped data files, which the kernel can take back; anonymous memory it cannot.
type memory struct{ anonymous, resident float64 }

// watch samples a service while work runs. The kernel keeps no peak of anonymous memory.
func (m *memory) watch(s *service, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	sample := func(field string, peak *float64) error {
		now, err := megabytes(s.process.Pid, field)
		*peak = max(*peak, now)
		return err
	}
	for {
		select {
		case <-ticker.C:
			_ = sample("RssAnon", &m.anonymous) // the last sample reports a failure
		case err := <-done:
			return errors.Join(err, sample("RssAnon", &m.anonymous), sample("VmHWM", &m.resident))
		}
	}
}

func (r *row) addMemory(of string, m memory) {
	const mebibytes = 1e6 / (1 << 20)
	r.add(figure(of+": peak anonymous", m.anonymous*mebibytes, "MiB").atMost(overload.MemoryLimit >> 20))
	r.add(figure(of+": with mapped files", m.resident*mebibytes, "MiB"))
}

// disk is the bytes of a folder: as its files' lengths, and as the blocks that they take.
type disk struct{ apparent, allocated float64 }

func (d disk) megabytes() float64 { return max(d.apparent, d.allocated) / 1e6 }

func diskOf(dir string) (d disk, err error) {
	err = filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			d.apparent += float64(info.Size())
			d.allocated += float64(allocated(info))
		} else if name != dir && errors.Is(err, fs.ErrNotExist) {
			return nil // a running service removed it meanwhile
		}
		return err
	})
	return d, err
}

// slope is the growth from one value to the next, by least squares. A data file grows
// in steps of megabytes, so its first and last size alone would say little.
func slope(values []float64) float64 {
	var products, squares float64
	for i, value := range values {
		x := float64(i) - float64(len(values)-1)/2
		products, squares = products+x*value, squares+x*x
	}
	return products / squares
}
