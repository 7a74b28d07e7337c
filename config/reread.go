package config

import (
	"slices"
	"time"
)

// A file that stops short can still be valid, and a member's removal is for good. So a
// reload that removes somebody first sees the files stay the same for a while: briefly if
// the kernel can say that no program has them open for writing.
const (
	quietIfClosed  = 200 * time.Millisecond
	quietIfUnknown = 2 * time.Second
	// A reload waits this long for a write to end, and looks this often.
	writePatience, writePause = 3 * time.Second, 50 * time.Millisecond
)

// occasion is why the files are read.
type occasion int

const (
	starting occasion = iota
	comparing
	reloading
)

// clone is for a loader that has read the environment, and no more.
func (l *loader) clone() *loader {
	config := *l.config
	config.sensitive = slices.Clone(config.sensitive)
	return &loader{config: &config, environ: l.environ, secrets: slices.Clone(l.secrets), remotes: map[string]int{}}
}

// tenantsFile reads it, with every file that it names.
func (l *loader) tenantsFile() {
	l.config.source, l.files = l.clone().clone, nil
	l.tenants()
	if len(l.files) > 0 {
		l.config.TenantsFile, l.config.NamedFiles = l.files[0], slices.Compact(slices.Sorted(slices.Values(l.files[1:])))
	}
}

func (c *Config) readAgain(why occasion) *loader {
	l := c.source()
	l.occasion = why
	l.tenantsFile()
	l.checkSecretsDiffer()
	return l
}

func (l *loader) result() (*Config, error) {
	if len(l.faults) > 0 {
		return nil, l.redactedFaults()
	}
	return l.config, nil
}

// Peek returns c with the tenants file, and the files that it names, as they are now. All
// that came from the environment stays. It does not wait for a write to end, so its
// answer is for comparing. Its error is Faults.
func (c *Config) Peek() (*Config, error) { return c.readAgain(comparing).result() }

// Reread is Peek for putting in force. It refuses a file that is still being written.
func (c *Config) Reread() (*Config, error) {
	var last *Config // what was read before the quiet time
	for deadline := time.Now().Add(writePatience); ; {
		l, pause := c.readAgain(reloading), writePause
		next, err := l.result()
		switch late := time.Now().After(deadline); {
		case l.writing && !late:
			last = nil
		case err != nil:
			return nil, err
		case !c.losesMember(next) || last != nil && last.Digest() == next.Digest():
			return next, nil
		case late && last != nil:
			return nil, Faults{{tenantsVariable, "names a file that " + errBeingWritten.Error()}}
		case l.writersUnknown:
			last, pause = next, quietIfUnknown
		default:
			last, pause = next, quietIfClosed
		}
		time.Sleep(pause)
	}
}
