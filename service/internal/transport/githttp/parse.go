package githttp

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"anteroom/projection"
	"anteroom/service/internal/domain/marketplace"
)

// fetchRequest is one round of a fetch. The server keeps nothing between rounds, so each repeats what is wanted.
type fetchRequest struct {
	marketplace.Request
	// These are the capabilities that the client chose.
	detailedAcks, noDone, sideBand, quiet bool
	stage                                 stage
}

// stage is how far a request goes.
type stage int

const (
	wanting stage = iota
	// wanted is a request that ends after its wants. It asks only where its history would be cut.
	wanted
	naming
	// named is a request that has named some of its commits, and may name more in the next.
	named
	done
)

func malformed(format string, args ...any) error {
	return projection.Fail(projection.InvalidRequest, "This is not a request of git fetch: "+format+".", args...)
}

// parse reads
//
//	want... [shallow...] [deepen | deepen-since] flush [have... (flush | done)]
//
// or a lone flush, which Git sends before a long request to see if its credential is good.
func parse(body []byte) (*fetchRequest, error) {
	in := &fetchRequest{}
	for len(body) > 0 {
		line, rest, ok := cutPacket(body)
		if !ok {
			return nil, malformed("a line is not of its stated length")
		}
		if err := in.take(string(line)); err != nil {
			return nil, err
		}
		body = rest
	}
	switch {
	case in.stage == wanting || in.stage == naming:
		return nil, malformed("it ends too early")
	case in.Depth > 0 && !in.Since.IsZero():
		return nil, malformed("it has both a depth and a date")
	}
	return in, nil
}

func (in *fetchRequest) take(line string) (err error) {
	word, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	isFlush, begun := line == "", len(in.Wants) > 0
	inWants, inHaves := begun && in.stage == wanting, begun && (in.stage == wanted || in.stage == naming)
	switch {
	case in.stage == wanting && word == "want":
		id, chosen, _ := strings.Cut(value, " ")
		if !begun {
			in.choose(strings.Fields(chosen))
		}
		in.Wants, err = appendID(in.Wants, id)
	case inWants && word == "shallow":
		in.Shallows, err = appendID(in.Shallows, value)
	case inWants && word == "deepen":
		var depth uint64
		depth, err = number(word, value, 31)
		in.Depth = int(depth)
	case inWants && word == "deepen-since":
		var seconds uint64
		seconds, err = number(word, value, 40)
		in.Since = time.Unix(int64(seconds), 0)
	case in.stage == wanting && isFlush:
		in.stage = wanted
	case inHaves && word == "have":
		in.Haves, err = appendID(in.Haves, value)
		in.stage = naming
	case inHaves && isFlush:
		in.stage = named
	case inHaves && word == "done" && value == "":
		in.stage = done
	case in.stage == done && isFlush:
	default:
		return malformed("the line %.20q is not served, or is out of place", word)
	}
	return err
}

// choose passes over what it does not know, as Git does: a client also describes itself here.
func (in *fetchRequest) choose(capabilities []string) {
	has := func(name string) bool { return slices.Contains(capabilities, name) }
	in.detailedAcks, in.noDone = has("multi_ack_detailed"), has("no-done")
	in.sideBand, in.quiet = has("side-band-64k"), has("no-progress")
	in.Relative, in.Thin = has("deepen-relative"), has("thin-pack")
}

func appendID(ids []plumbing.Hash, text string) ([]plumbing.Hash, error) {
	id, err := hex.DecodeString(text)
	if err != nil || len(id) != len(plumbing.ZeroHash) {
		return nil, malformed("an object's id is 40 hex digits")
	}
	return append(ids, plumbing.Hash(id)), nil
}

func number(name, text string, bits int) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		return 0, malformed("%s takes a whole number below 2^%d", name, bits)
	}
	return n, nil
}
