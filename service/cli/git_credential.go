package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"anteroom/service/cli/internal/credentials"
	"anteroom/service/client"
)

// maxGitRequest is many times the longest line that Git's protocol allows.
const maxGitRequest = 1 << 20

func (a *app) gitCredentialCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "git-credential get|store|erase",
		Short: "Give Git your sign-in, as its credential helper",
		Long: `Git runs this, once "anteroom setup" has named it as a helper. It answers only for the
exact protocol, host and port of a sign-in, with a password that lasts 30 minutes at most.
For the origin of ANTEROOM_URL it gives ANTEROOM_TOKEN instead, if that is set.
It stores nothing that Git hands it, and Git's erase does not sign you out.`,
		Example: `  git config --global credential.https://anteroom.example.com.helper ''
  git config --global --add credential.https://anteroom.example.com.helper '!anteroom git-credential'`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{"get", "store", "erase"},
		RunE: func(command *cobra.Command, args []string) error {
			if a.json {
				return misuse("git-credential speaks Git's protocol, so --json does not apply")
			}
			request, err := readGitRequest(command.InOrStdin())
			// Git wants a helper to ignore an operation that it has no use for, or does not know.
			if err != nil || args[0] != "get" {
				return err
			}
			return a.answerGit(command.Context(), request)
		},
	}
}

// readGitRequest reads lines of key=value, up to an empty one.
func readGitRequest(input io.Reader) (map[string]string, error) {
	request := map[string]string{}
	limited := &io.LimitedReader{R: input, N: maxGitRequest + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, 2*maxGitRequest)
	for lines.Scan() && lines.Text() != "" {
		if key, value, ok := strings.Cut(lines.Text(), "="); ok {
			request[key] = value
		}
	}
	if limited.N == 0 {
		return nil, misuse("Git's request is longer than %d bytes", maxGitRequest)
	}
	return request, lines.Err()
}

func (a *app) answerGit(ctx context.Context, request map[string]string) error {
	origin, err := client.Origin(request["protocol"] + "://" + request["host"])
	if err != nil || strings.ContainsAny(request["protocol"]+request["host"], "/?# \t\r") {
		return nil
	}
	password, expiry, err := a.passwordFor(ctx, origin)
	if errors.Is(err, credentials.ErrNotSignedIn) {
		// Git goes on to ask for a password, which may be a token.
		if a.signIns != nil && a.signIns.Knows(origin) {
			a.warnf(`you are not signed in to %s; run "anteroom login %[1]s"`, origin)
		}
		return nil
	} else if err != nil {
		fmt.Fprintln(a.stdout, "quit=true") // or Git would ask for a password, and the person has none
		return err
	}
	// The service reads only the password. A name in the address has to be kept.
	if request["username"] == "" {
		fmt.Fprintln(a.stdout, "username=anteroom")
	}
	if _, err = fmt.Fprintf(a.stdout, "password=%s\n", password); err == nil && !expiry.IsZero() {
		_, err = fmt.Fprintf(a.stdout, "password_expiry_utc=%d\n", expiry.Unix())
	}
	return err
}

// passwordFor chooses as other commands do: a given token for the given address, or else a sign-in.
func (a *app) passwordFor(ctx context.Context, origin string) (password string, expiry time.Time, _ error) {
	c := &connection{}
	if given, _ := client.Origin(a.address(c)); given == origin && a.hasTokens(c) {
		tokens, err := a.tokens(c)
		if err != nil {
			return "", expiry, err
		} else if len(tokens) > 1 {
			return "", expiry, misuse("Git takes one token, and ANTEROOM_TOKEN has %d", len(tokens)).withHint("Give it the one for that repository.")
		}
		return tokens[0].secret, expiry, nil
	}
	if a.signIns == nil {
		return "", expiry, credentials.ErrNotSignedIn
	}
	in, err := a.signIns.Find(origin)
	if err != nil {
		return "", expiry, err
	}
	service, source, err := a.dialSignIn(c, in)
	if err != nil {
		return "", expiry, err
	}
	// Git gives up at the first refusal, and here the token can still be refreshed.
	ctx, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	if _, err := service.Me(ctx); err != nil {
		return "", expiry, err
	}
	return source.Access(ctx, "")
}
