package gitremote

import (
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// Advertisement is a remote's refs at one moment.
type Advertisement struct {
	// Refs holds every ref below refs/, by its full name.
	Refs map[string]ID
	// Head is the full name of the default branch, or empty if it has no commit.
	Head string
}

type advertisement struct {
	Advertisement
	capabilities []string
}

func (a *advertisement) supports(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

// commonCapabilities returns those of the capabilities that the remote has too.
func (a *advertisement) commonCapabilities(capabilities ...string) string {
	return strings.Join(slices.DeleteFunc(capabilities, func(c string) bool { return !a.supports(c) }), " ")
}

// readAdvertisement insists on the closing flush: a list that was cut short
// would look like deleted branches.
func readAdvertisement(r io.Reader) (*advertisement, error) {
	ad := &advertisement{Advertisement: Advertisement{Refs: map[string]ID{}}}
	limited := &io.LimitedReader{R: r, N: MaxAdvertisementBytes}
	lines := pktline.NewScanner(limited)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			return ad, nil
		}
		if err := ad.add(strings.TrimSuffix(string(lines.Bytes()), "\n")); err != nil {
			return nil, err
		}
	}
	if limited.N == 0 {
		return nil, fail(TooLarge, fmt.Sprintf("the remote's list of refs is larger than %d MiB", MaxAdvertisementBytes>>20))
	}
	return nil, truncatedError(lines)
}

func (a *advertisement) add(line string) error {
	line, capabilities, _ := strings.Cut(line, "\x00")
	for capability := range strings.FieldsSeq(capabilities) {
		a.capabilities = append(a.capabilities, capability)
		if head, ok := strings.CutPrefix(capability, "symref=HEAD:"); ok {
			a.Head = head
		}
		if format, ok := strings.CutPrefix(capability, "object-format="); ok && format != "sha1" {
			return fail(Unsupported, "the remote names objects with SHA-256, and only SHA-1 repositories are supported")
		}
	}
	digits, name, _ := strings.Cut(line, " ")
	if digits == "shallow" {
		return fail(Unsupported, "the remote is a shallow clone, and its whole history is needed")
	}
	id, err := hex.DecodeString(digits)
	if err != nil || len(id) != len(ID{}) || name == "" {
		return errMalformed().withDetail(line)
	}
	if strings.HasPrefix(name, "refs/") && !strings.HasSuffix(name, "^{}") && !ID(id).IsZero() {
		a.Refs[name] = ID(id)
	}
	return nil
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
