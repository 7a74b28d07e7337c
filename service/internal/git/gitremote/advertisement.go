package gitremote

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// An advertisement opens an exchange.
type advertisement struct {
	version2     bool
	capabilities []string
	// head is the full name of the default branch.
	head string
	// refs counts the refs, and bytes the whole.
	refs  int
	bytes int64
}

// A visitor sees each ref below refs/ as it arrives, so that no list has to be kept.
type visitor func(name string, id ID) error

func (a *advertisement) supports(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

// commonCapabilities returns those of the capabilities that the remote has too.
func (a *advertisement) commonCapabilities(capabilities ...string) string {
	return strings.Join(slices.DeleteFunc(capabilities, func(c string) bool { return !a.supports(c) }), " ")
}

// readAdvertisement also reads the answer to ls-refs, which has the same lines. It
// insists on the closing flush: a list that was cut short would look like deleted branches.
func readAdvertisement(r io.Reader, visit visitor) (*advertisement, error) {
	ad := &advertisement{}
	limited := &io.LimitedReader{R: r, N: MaxAdvertisementBytes}
	lines := pktline.NewScanner(limited)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			ad.bytes = MaxAdvertisementBytes - limited.N
			return ad, nil
		}
		if err := ad.add(strings.TrimSuffix(string(lines.Bytes()), "\n"), visit); err != nil {
			return nil, err
		}
	}
	if limited.N == 0 {
		return nil, fail(TooLarge, fmt.Sprintf("the remote's list of refs is larger than %d MiB", MaxAdvertisementBytes>>20))
	}
	return nil, truncatedError(lines)
}

func (a *advertisement) add(line string, visit visitor) error {
	switch {
	case a.version2:
		return a.addCapability(line)
	case line == "version 2" && a.refs == 0:
		a.version2 = true
		return nil
	}
	line, capabilities, _ := strings.Cut(line, "\x00")
	for capability := range strings.FieldsSeq(capabilities) {
		if err := a.addCapability(capability); err != nil {
			return err
		}
	}
	digits, rest, _ := strings.Cut(line, " ")
	name, attributes, _ := strings.Cut(rest, " ")
	if digits == "shallow" {
		return errShallow()
	}
	id, err := hex.DecodeString(digits)
	if err != nil || len(id) != len(ID{}) || name == "" {
		return errMalformed().withDetail(line)
	}
	if target, ok := strings.CutPrefix(attributes, "symref-target:"); ok && name == "HEAD" {
		a.head = target
	}
	if !strings.HasPrefix(name, "refs/") || strings.HasSuffix(name, "^{}") || ID(id).IsZero() {
		return nil
	}
	a.refs++
	return visit(name, ID(id))
}

// Git has about twenty capabilities.
const maxCapabilities, maxCapabilityBytes = 256, 256

func (a *advertisement) addCapability(capability string) error {
	if len(a.capabilities) < maxCapabilities && len(capability) <= maxCapabilityBytes {
		a.capabilities = append(a.capabilities, strings.Clone(capability))
	}
	if head, ok := strings.CutPrefix(capability, "symref=HEAD:"); ok {
		a.head = head
	}
	if format, ok := strings.CutPrefix(capability, "object-format="); ok && format != "sha1" {
		return fail(Unsupported, "the remote names objects with SHA-256, and only SHA-1 repositories are supported")
	}
	return nil
}

func errShallow() *Error {
	return fail(Unsupported, "the remote is a shallow clone, and its whole history is needed")
}

// command spells a request of version 2.
func command(name string, arguments []string) []byte {
	var request bytes.Buffer
	lines := pktline.NewEncoder(&request) // short lines into memory cannot fail
	_ = lines.Encodef("command=%s\n", name)
	request.WriteString("0001") // the delimiter, which the encoder lacks
	for _, argument := range arguments {
		_ = lines.EncodeString(argument + "\n")
	}
	_ = lines.Flush()
	return request.Bytes()
}

// truncatedError explains why lines ended before a flush.
func truncatedError(lines *pktline.Scanner) error {
	if err := lines.Err(); err != nil {
		return err
	}
	return errMalformed()
}

// demultiplex copies a side-band stream's first band to data and the remote's progress
// text to messages, up to the closing flush.
func demultiplex(r io.Reader, data io.Writer, messages *messageBuffer) error {
	lines := pktline.NewScanner(r)
	for lines.Scan() {
		line := lines.Bytes()
		if len(line) == 0 {
			return nil
		}
		switch line[0] {
		case 1:
			if _, err := data.Write(line[1:]); err != nil {
				return err
			}
		case 2:
			_, _ = messages.Write(line[1:])
		case 3:
			return fail(Unreachable, "the remote reported a fault of its own").withDetail(string(line[1:]))
		case 'A', 'N': // ACK and NAK come before a fetched pack
		default:
			return errMalformed().withDetail(string(line))
		}
	}
	return truncatedError(lines)
}
