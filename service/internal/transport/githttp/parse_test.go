package githttp

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
	"anteroom/service/internal/domain/marketplace"
)

const (
	older, newer = "2ce16cec4cf0e6533fa52472c3dcfcbc227d126b", "7b274a3d92a87324ec41122cd2405d81fc21f3b0"
	wantNewer    = "0032want " + newer + "\n"
)

// These are as Git 2.39 sent them.
const (
	gitWant   = "008fwant " + newer + " multi_ack_detailed no-done side-band-64k thin-pack no-progress deepen-since agent=git/2.39.5\n"
	gitDepth  = gitWant + "000cdeepen 10000"
	gitClone  = gitDepth + "0009done\n"
	gitSince  = gitWant + "0034shallow " + older + "001adeepen-since 9783441050000" + "0032have " + older + "\n0009done\n"
	gitDeepen = "009fwant " + newer + " multi_ack_detailed no-done side-band-64k deepen-relative thin-pack no-progress deepen-since agent=git/2.39.5\n" +
		"0034shallow " + older + "000cdeepen 10000" + "0032have " + older + "\n0009done\n"
	gitProbe = "0000"
)

func TestWhatIsNotAFetchIsRefusedByName(t *testing.T) {
	for body, cause := range map[string]string{
		"":                                       "ends too early",
		wantNewer:                                "ends too early",
		wantNewer + "00000032":                   "stated length",
		wantNewer[:20]:                           "stated length",
		"0014command=ls-refs\n0000":              `"command=ls-refs"`,
		"0009done\n":                             `"done"`,
		"000ewant HEAD\n0000":                    "40 hex digits",
		wantNewer + "000ddeepen -10000":          "whole number",
		wantNewer + "0015filter blob:none\n0000": `"filter"`,
		wantNewer + "0014deepen-not main\n0000":  `"deepen-not"`,
		wantNewer + "000cdeepen 10012deepen-since 10000": "both a depth and a date",
		wantNewer + "00000032have " + older + "\n":       "ends too early",
		gitClone + wantNewer:                             `"want"`,
	} {
		_, err := parse([]byte(body))
		require.ErrorContains(t, err, cause, body)
	}
}

// libgit2 takes no line end after shallow and unshallow, and does without no-done.
func TestAnAnswerIsAsStockGitsWouldBe(t *testing.T) {
	a, b := plumbing.NewHash(older), plumbing.NewHash(newer)
	offer := &marketplace.Offer{Terms: marketplace.Terms{Common: []plumbing.Hash{a}, Shallow: []plumbing.Hash{b}, Unshallow: []plumbing.Hash{a}}}
	const cuts, common, ready, last = "0034shallow " + newer + "0036unshallow " + older + "0000",
		"0038ACK " + older + " common\n", "0037ACK " + older + " ready\n0008NAK\n", "0031ACK " + older + "\n"
	for _, c := range []struct {
		in   fetchRequest
		out  string
		pack bool
	}{
		{fetchRequest{stage: wanted, Request: marketplace.Request{Depth: 1}}, cuts, false},
		{fetchRequest{stage: named, detailedAcks: true}, common + ready, false},
		{fetchRequest{stage: named, detailedAcks: true, noDone: true}, common + ready + last, true},
		{fetchRequest{stage: done, detailedAcks: true}, common + last, true},
		{fetchRequest{stage: named}, last, false},
		{fetchRequest{stage: done}, last, true},
	} {
		out, pack := c.in.answer(offer)
		require.Equal(t, []any{c.out, c.pack}, []any{string(out), pack})
	}
}

// What is parsed can be written out, and then means the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{gitDepth, gitClone, gitSince, gitDeepen, gitProbe, strings.Replace(gitDeepen, "0009done\n", "0000", 1)} {
		_, err := parse([]byte(seed))
		require.NoError(f, err)
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		in, err := parse(body)
		if err != nil {
			require.Equal(t, projection.InvalidRequest, projection.CodeOf(err))
			return
		}
		for _, id := range in.Wants {
			require.Contains(t, string(bytes.ToLower(body)), "want "+id.String())
		}
		again, err := parse(in.written())
		require.NoError(t, err)
		require.Equal(t, in, again)
	})
}

func (in *fetchRequest) written() (out packets) {
	chosen := ""
	for name, set := range map[string]bool{
		"multi_ack_detailed": in.detailedAcks, "no-done": in.noDone, "side-band-64k": in.sideBand,
		"no-progress": in.quiet, "deepen-relative": in.Relative, "thin-pack": in.Thin,
	} {
		if set {
			chosen += " " + name
		}
	}
	list := func(word string, ids []plumbing.Hash) {
		for _, id := range ids {
			out.add(fmt.Sprint(word, " ", id, chosen))
			chosen = ""
		}
	}
	list("want", in.Wants)
	list("shallow", in.Shallows)
	if in.Depth > 0 {
		out.line("deepen %d", in.Depth)
	}
	if in.Since != (time.Time{}) {
		out.line("deepen-since %d", in.Since.Unix())
	}
	out.flush()
	list("have", in.Haves)
	switch in.stage {
	case named:
		out.flush()
	case done:
		out.line("done")
	}
	return out
}
