package bench

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// syncRow compares the sync and hook commands with Git on the same files.
func syncRow(r *row) error {
	p, gitURL, err := r.remote(newChangePicker(10*r.documents()), 1)
	if err != nil {
		return err
	}
	if err := p.s.start(); err != nil {
		return err
	}
	if err := p.await(); err != nil {
		return err
	}
	// Every run has new folders, since removing the last run's would weigh on the next.
	var c checkout
	var clone string
	first, err := medians(r.size(5), func() (took float64, err error) {
		c, took, err = p.firstSync()
		return took, err
	}, func() (float64, error) {
		clone = c.home + "/clone"
		return milliseconds(func() error { return r.git(nil, "clone", "--depth=1", gitURL+"/docs.git", clone) })
	})
	if err != nil {
		return err
	}
	r.add(figure(fmt.Sprintf("first sync, %d files", len(p.documents)), first[0]/1000, "s").beside("shallow clone", first[1]/1000).atMost(1))
	if err := c.nothingNew(clone); err != nil {
		return err
	}
	p.s.stop()
	return r.hooksForOneLine()
}

func (c checkout) nothingNew(clone string) error {
	r := c.s.r
	// Neither program can trust the time of a file that was written a moment ago.
	if err := r.pause(r.time(2 * time.Second)); err != nil {
		return err
	}
	unfinished := 0
	took, err := medians(r.size(11), func() (float64, error) {
		return milliseconds(func() error { return errors.Join(r.git(nil, "-C", clone, "pull"), r.git(nil, "-C", clone, "status")) })
	}, func() (float64, error) {
		return milliseconds(func() error { _, err := c.run("sync"); return err })
	}, func() (float64, error) {
		return milliseconds(func() error {
			// A hook exits 0 whatever happens, and says what did only if asked.
			complaint, err := c.run("hook", "--verbose")
			if len(complaint) > 0 {
				unfinished++
			}
			return err
		})
	})
	if err := errors.Join(err, c.holds(c.documents...)); err != nil {
		return err
	}
	r.add(figure("sync, nothing new", took[1], "ms").beside("git pull and status", took[0]).atMost(1.5))
	r.add(figure("hook, nothing new", took[2], "ms").beside("git pull and status", took[0]).atMost(1.5))
	r.add(count("hook, nothing new: gave up", unfinished).atMost(0))
	return nil
}

func (r *row) hooksForOneLine() error {
	const most = 4
	p, err := r.alone(newChangePicker(20 * r.documents()))
	if err != nil {
		return err
	}
	c, _, err := p.firstSync()
	if err != nil {
		return err
	}
	// The last in the order of paths, which a hook that runs out of time reaches last.
	changed := &p.documents[len(p.documents)-1]
	changed.version++
	if _, err := p.land([]document{*changed}); err != nil {
		return err
	}
	hooks := 0
	for ; hooks <= most && c.holds(*changed) != nil; hooks++ {
		if hooks == most {
			r.report.note("The one-line change had not arrived after %d hooks; it counts as %d.", most, most+1)
		} else if _, err := c.run("hook"); err != nil {
			return err
		}
	}
	r.add(count(fmt.Sprintf("hook run until one line changes in %d files", len(p.documents)), hooks).atMost(1))
	return nil
}

// checkout is a synced folder, in a home of its own so that it starts with no cache.
type checkout struct {
	*repository
	home string
}

func (p *repository) firstSync() (c checkout, took float64, err error) {
	c.repository = p
	if c.home, err = os.MkdirTemp(p.s.r.dir, "home-"); err != nil {
		return c, 0, err
	}
	if err := os.Mkdir(c.dir(), 0o700); err != nil {
		return c, 0, err
	}
	if took, err = milliseconds(func() error { _, err := c.run("sync", "--project", "docs", "--dir", "."); return err }); err != nil {
		return c, 0, err
	}
	return c, took, c.holds(p.documents...)
}

func (c checkout) dir() string { return c.home + "/work" }

// run runs the program as an agent would, and returns all that it printed.
func (c checkout) run(args ...string) ([]byte, error) {
	cmd := exec.CommandContext(c.s.r.ctx, c.s.r.Anteroom, args...)
	cmd.Dir, cmd.Env = c.dir(), []string{"HOME=" + c.home, "ANTEROOM_URL=" + c.s.url, "ANTEROOM_TOKEN=" + c.agentToken}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("anteroom %s: %w: %.500s", args[0], err, out)
	}
	return out, err
}

func (c checkout) holds(documents ...document) error {
	for _, d := range documents {
		content, err := os.ReadFile(filepath.Join(c.dir(), d.path()))
		if err != nil {
			return err
		}
		if !bytes.Equal(content, d.content()) {
			return fmt.Errorf("the synced %s is not at version %d", d.path(), d.version)
		}
	}
	return nil
}
