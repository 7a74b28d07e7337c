package install

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"strings"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/internal/repository"
	"anteroom/service/internal/git/gitstore"
)

const (
	// A part is small enough to cross a slow link within one hook.
	minPartBytes, maxPartBytes = 8 << 10, 48 << 10
	// One name in cutEvery ends a part.
	cutEvery = 128
	// itemBytes is about what JSON adds to an item's paths.
	itemBytes = 140
	// bufferBytes is the most that is written at once. An answer that fits keeps nothing while it waits.
	bufferBytes = 128 << 10
)

// part has one of files, skipped and recalled.
type part struct {
	id       string
	size     int
	files    []entry
	skipped  []api.Skipped
	recalled []recalledEntry
}

func (p part) view() api.InstallPart {
	files := make([]api.InstallFile, len(p.files))
	for i, e := range p.files {
		files[i] = e.view()
	}
	view := api.InstallPart{Files: files, Skipped: p.skipped}
	for _, e := range p.recalled {
		view.Recalled = append(view.Recalled, api.RecalledFile{InstallFile: e.view(), Recall: e.recall})
	}
	return view
}

func encode(value any) []byte {
	content, _ := json.Marshal(value) // strings and booleans
	return content
}

func (p *plan) cut() {
	for run := range runs(p.files, func(e entry) (string, string) { return e.target, e.path }) {
		p.parts = append(p.parts, part{files: run})
	}
	for run := range runs(p.skipped, func(s api.Skipped) (string, string) { return s.Path, s.Reason }) {
		p.parts = append(p.parts, part{skipped: run})
	}
	for run := range runs(p.recalled, func(e recalledEntry) (string, string) { return e.target, e.path }) {
		p.parts = append(p.parts, part{recalled: run})
	}
	for i := range p.parts {
		content := encode(p.parts[i].view())
		sum := sha256.Sum256(content)
		p.parts[i].id, p.parts[i].size = hex.EncodeToString(sum[:]), len(content)
	}
}

// runs cuts a list where the names say, so that a new item leaves the other runs as they were.
func runs[T any](items []T, texts func(T) (name, other string)) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		start, size := 0, 0
		for i, item := range items {
			name, other := texts(item)
			size += itemBytes + len(name) + len(other)
			if i == len(items)-1 || size >= maxPartBytes || size >= minPartBytes && crc32.ChecksumIEEE([]byte(name))%cutEvery == 0 {
				if !yield(items[start : i+1]) {
					return
				}
				start, size = i+1, 0
			}
		}
	}
}

func load(h *repository.Handle, selection Selection) (p *plan, head api.Install, err error) {
	err = view(h, selection, func(tx *gitstore.Tx, in *inputs) (err error) {
		head = api.Install{Snapshot: in.snapshot, Projects: in.projects}
		if p, err = in.plan(tx); err == nil {
			head.Choice = p.choice
		}
		return err
	})
	return p, head, err
}

// WriteParts writes some parts of a plan, as [api.DownloadParts] says.
func WriteParts(ctx context.Context, h *repository.Handle, selection Selection, in api.DownloadParts, w io.Writer) error {
	p, _, err := load(h, selection)
	if err != nil {
		return err
	}
	byID, wanted := map[string]part{}, []part{}
	for _, part := range p.parts {
		byID[part.id] = part
	}
	for _, id := range in.Parts {
		part, ok := byID[id]
		if !ok {
			return projection.Fail(projection.Interrupted, "The outline has no such part, or has changed. Ask for it again.").In("parts")
		}
		wanted = append(wanted, part)
	}
	out := bufio.NewWriterSize(w, bufferBytes)
	err = p.send(ctx, h, wanted, out, func(part api.InstallPart) []byte {
		content := encode(part)
		return fmt.Appendf(nil, "%d\n%s", len(content), content)
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// WritePlan writes a whole plan as an [api.Install], without ever holding all its JSON.
// An agent that asks this way is taken to install it.
func WritePlan(ctx context.Context, h *repository.Handle, selection Selection, w io.Writer) error {
	p, head, err := load(h, selection)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, bufferBytes)
	fmt.Fprintf(out, `{"revision":%s,"stale":%t,"projects":%s,`, encode(head.Revision), head.Stale, encode(head.Projects))
	if head.Only != nil {
		choice := encode(head.Choice)
		fmt.Fprintf(out, "%s,", choice[1:len(choice)-1])
	}
	if p.recalls != nil {
		fmt.Fprintf(out, `"recalls":%s,`, encode(p.recalls))
	}
	fmt.Fprint(out, `"files":[`)
	// The parts come list by list. Each of these ends one list, and begins the next.
	const toSkipped, toRecalled = `],"skipped":[`, `],"recalled":[`
	separator, begun := "", 0
	err = p.send(ctx, h, p.parts, out, func(part api.InstallPart) []byte {
		list, number := encode(part.Files), 0
		if part.Skipped != nil {
			list, number = encode(part.Skipped), 1
		} else if part.Recalled != nil {
			list, number = encode(part.Recalled), 2
		}
		if number > begun {
			separator, begun = strings.Join([]string{toSkipped, toRecalled}[begun:number], ""), number
		}
		content := append([]byte(separator), list[1:len(list)-1]...)
		separator = ","
		return content
	})
	if err != nil {
		return err
	}
	if begun == 0 {
		fmt.Fprint(out, toSkipped)
	}
	fmt.Fprint(out, "]}\n")
	if err = out.Flush(); err == nil && h.Caller.IsAgent() {
		Checkout{Pinned: selection.Revision != ""}.note(h, head.Revision, &p.holds)
	}
	return err
}

// send writes parts, and counts the plan for as long as a slow client could keep it in memory.
func (p *plan) send(ctx context.Context, h *repository.Handle, parts []part, out io.Writer, format func(api.InstallPart) []byte) error {
	total := 0
	for _, part := range parts {
		total += part.size
	}
	if total > bufferBytes/2 {
		held, release, err := h.Hold(ctx)
		if err != nil {
			return err
		}
		defer release()
		// The plan exists already, so waiting for its memory would save none.
		if err := h.Job.Keep(p.bytes + 2*bufferBytes); err != nil {
			return err
		}
		ctx = held
	}
	for _, part := range parts {
		var content []byte
		err := h.Job.Step(4*int64(part.size), func() error {
			content = format(part.view())
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		if _, err := out.Write(content); err != nil {
			return err
		}
	}
	return nil
}
