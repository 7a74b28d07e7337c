package cli

import (
	"context"
	"slices"
	"strings"

	"anteroom/service/api"
	"anteroom/service/cli/internal/credentials"
)

// signInStatus is a sign-in, and what the service says that it opens.
type signInStatus struct {
	URL     string            `json:"url"`
	Subject string            `json:"subject,omitempty"`
	Store   credentials.Place `json:"store,omitempty"`
	// File is set if it holds the tokens.
	File   string     `json:"file,omitempty"`
	CAFile string     `json:"ca_file,omitempty"`
	Parts  []api.Part `json:"parts"`
	Error  string     `json:"error,omitempty"`
	Hint   string     `json:"hint,omitempty"`
}

func statusOf(in credentials.SignIn, me api.Me) signInStatus {
	status := signInStatus{URL: in.URL, Subject: in.Subject, Store: credentials.InSystem, CAFile: in.CAFile, Parts: append([]api.Part{}, me.Parts...)}
	if in.Account == "" {
		status.Store, status.File = credentials.InFile, in.File
	}
	return status
}

// loginStatus shows the sign-in at the given address, or all of them.
func (a *app) loginStatus(ctx context.Context, c *connection) error {
	origins, err := a.signedInAt()
	if err == nil && (c.url != "" || origins == nil) {
		origins, err = a.originsMeant(c)
	}
	if err != nil {
		return err
	}
	var (
		all     []signInStatus
		outcome error
	)
	for _, origin := range origins {
		status, err := a.checkSignIn(ctx, c, origin)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			status.Error, status.Hint, outcome = err.Error(), hintFor(err), exit(exitFailed)
		}
		all = append(all, status)
	}
	a.warnIfOverridden(origins...)
	if err := a.report(map[string]any{"sign_ins": all}, func() {
		for i, status := range all {
			if i > 0 {
				a.printf("\n")
			}
			a.printSignIn(status)
		}
	}); err != nil {
		return err
	}
	return outcome
}

func (a *app) checkSignIn(ctx context.Context, c *connection, origin string) (signInStatus, error) {
	in, err := a.signIns.Find(origin)
	if err != nil {
		return signInStatus{URL: origin, Parts: []api.Part{}}, err
	}
	var me api.Me
	service, _, err := a.dialSignIn(c, in)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, signInTimeout)
		defer cancel()
		me, err = service.Me(ctx)
	}
	return statusOf(in, me), err
}

func (a *app) printSignIn(s signInStatus) {
	if s.Error != "" {
		a.printf("The sign-in to %s does not work now: %s\n", s.URL, s.Error)
		if s.Hint != "" {
			a.printf("hint: %s\n", s.Hint)
		}
		return
	}
	a.printf("Signed in to %s as %s.\n", s.URL, s.Subject)
	if s.File != "" {
		a.printf("The tokens are in the private file %s.\n\n", s.File)
	} else {
		a.printf("The tokens are in the system's store.\n\n")
	}
	rows := [][]string{{"REPOSITORY", "PROJECTS", "OPERATIONS"}}
	for _, part := range s.Parts {
		rows = append(rows, []string{part.Tenant + "/" + part.Repository, strings.Join(part.Projects, ", "), strings.Join(part.Operations, ", ")})
	}
	a.table(rows)
}

// warnIfOverridden says which variable keeps commands from using any of these sign-ins.
func (a *app) warnIfOverridden(origins ...string) {
	if a.getenv("ANTEROOM_TOKEN") != "" {
		a.warnf("ANTEROOM_TOKEN is set, and commands use it instead of a sign-in until you unset it")
	} else if address := a.getenv("ANTEROOM_URL"); address != "" {
		if origin, _ := credentials.Origin(address); !slices.Contains(origins, likeSignIn(origin, address, origins)) {
			a.warnf("ANTEROOM_URL names another address, and commands go there until you unset it")
		}
	}
}
