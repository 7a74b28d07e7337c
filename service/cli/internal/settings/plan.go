package settings

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Status is what became of a setting or, before a plan is written, would.
type Status string

// Only Git's settings are ever updated.
const (
	Added     Status = "added"
	Updated   Status = "updated"
	Present   Status = "present"
	LeftAlone Status = "left_alone"
)

// A Change is about one setting.
type Change struct {
	// Client is a client's ID, or "git".
	Client string `json:"client"`
	// Setting is "mcp", "hook", "credential_helper" or "certificates".
	Setting string `json:"setting"`
	File    string `json:"file"`
	Status  Status `json:"status"`
	// Reason and ByHand are set if it was left alone: why, and what the file should have.
	Reason string `json:"reason,omitempty"`
	ByHand string `json:"by_hand,omitempty"`
	// Notes say what else bears on it.
	Notes []string `json:"notes,omitempty"`

	byHand string
	file   *file
}

func (c *Change) leaveAlone(cause error) {
	c.Status, c.Reason, c.ByHand = LeftAlone, cause.Error(), c.byHand
}

func (c *Change) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Request says what a checkout is to be set up for.
type Request struct {
	Machine
	Dir string
	// Origin is the service's address. It never comes from the checkout.
	Origin  string
	Clients []Client
	// Synced reports whether sync keeps a file, which an edit would cut off from updates.
	Synced func(name string) bool
}

// A Plan is the changes to a checkout's settings.
type Plan struct {
	Changes []*Change

	request Request
	root    *os.Root
	// files are by their real names, as two clients' may be one, through a link.
	files map[string]*file
}

// NewPlan works out the changes, and writes nothing.
func NewPlan(request Request) (*Plan, error) {
	dir, err := filepath.Abs(request.Dir)
	if err != nil {
		return nil, err
	} else if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	p := &Plan{request: request, files: map[string]*file{}}
	if p.root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	for _, client := range request.Clients {
		p.consider(client, "mcp", client.serverFile, server{client, p})
		p.consider(client, "hook", client.hookFile, hook{client, p})
	}
	return p, nil
}

// Close releases the checkout.
func (p *Plan) Close() error { return p.root.Close() }

// A setting is what one file should have.
type setting interface {
	// isIn fails if the settings say something else. It may add notes to change.
	isIn(settings table, change *Change) (bool, error)
	addTo(content []byte, settings table) ([]byte, error)
	// String is the setting as a file of its own.
	String() string
}

func (p *Plan) consider(client Client, kind, name string, wanted setting) {
	change := &Change{Client: client.ID, Setting: kind, File: name, byHand: wanted.String()}
	p.Changes = append(p.Changes, change)
	if err := p.edit(client, change, wanted); err != nil {
		change.leaveAlone(err)
	}
}

func (p *Plan) edit(client Client, change *Change, wanted setting) error {
	name := change.File
	f, settings, err := p.read(name)
	if err != nil {
		return err
	}
	change.File = f.name
	present, err := wanted.isIn(settings, change)
	switch {
	case err != nil:
		return err
	case present:
		change.Status = Present
	case p.request.Synced(f.name):
		return errors.New(`it is an accepted file, which sync keeps; send the edit with "anteroom propose"`)
	case f.info != nil && f.info.Mode()&0o200 == 0:
		return errors.New("it is read-only")
	default:
		edited, err := wanted.addTo(f.edited, settings)
		if err != nil {
			return err
		}
		f.edited, change.file, change.Status = edited, f, Added
	}
	if client.strict && !isTOML(name) && len(f.edited) > 0 && !isStrictJSON(f.edited) {
		change.notef("%s does not read %s until its comments and trailing commas are taken out", client.Name, name)
	}
	return nil
}

// read returns a file with the edits so far, and its settings.
func (p *Plan) read(name string) (*file, table, error) {
	resolved, err := resolve(p.root, name)
	if err != nil {
		return nil, nil, err
	}
	f := p.files[resolved]
	if f == nil {
		if f, err = readFile(p.root, resolved); err != nil {
			return nil, nil, err
		}
		p.files[resolved] = f
	}
	settings, err := decode(name, f.edited)
	return f, settings, err
}

// Write makes the changes. Those to a file that cannot be written become [LeftAlone].
func (p *Plan) Write() {
	for _, f := range p.files {
		if bytes.Equal(f.old, f.edited) {
			continue
		}
		err := f.write(p.root)
		for _, change := range p.Changes {
			if err != nil && change.file == f {
				change.leaveAlone(err)
			}
		}
	}
}
