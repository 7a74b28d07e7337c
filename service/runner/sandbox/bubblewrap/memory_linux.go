package bubblewrap

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

const memorySampleInterval = 25 * time.Millisecond

// watchMemory kills the sandbox when its processes together pass the limit.
func (p *process) watchMemory(limit int64) {
	procfs := fmt.Sprintf("/proc/%d/root/proc", p.first.Pid)
	tick := time.NewTicker(memorySampleInterval)
	defer tick.Stop()
	for {
		select {
		case <-p.ended:
			return
		case <-tick.C:
		}
		// A sandbox that cannot be measured has ended, or must.
		used, err := memoryInUse(procfs)
		if err != nil || used > limit {
			p.outOfMemory.Store(err == nil)
			p.Kill()
			return
		}
	}
}

var memoryLine = regexp.MustCompile(`(?m)^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s*(\d+) kB$`)

func memoryInUse(procfs string) (int64, error) {
	entries, err := os.ReadDir(procfs)
	var total int64
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err == nil {
			total += memoryOf(filepath.Join(procfs, entry.Name(), "task"))
		}
	}
	return total, err
}

// memoryOf reads the first live thread, since the main thread may have exited.
func memoryOf(tasks string) (total int64) {
	threads, _ := os.ReadDir(tasks) // processes come and go
	for _, thread := range threads {
		status, _ := os.ReadFile(filepath.Join(tasks, thread.Name(), "status"))
		for _, line := range memoryLine.FindAllSubmatch(status, -1) {
			kilobytes, _ := strconv.ParseInt(string(line[1]), 10, 64)
			total += kilobytes << 10
		}
		if total > 0 {
			break
		}
	}
	return total
}
