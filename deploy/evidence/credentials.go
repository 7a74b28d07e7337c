package evidence

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
)

// credentialSet holds the credentials that the suite acts with. The image makes them,
// so the suite assumes nothing of how they are signed.
type credentialSet struct {
	admin, reviewer, contributor, reader credential
	// The agents are the admin's, for the project docs.
	agent, readingAgent credential
	runner              credential
	// These are the admin of the other tenant, and their agent.
	otherAdmin, otherAgent credential
	// invalid holds credentials that must open nothing.
	invalid []credential
}

const (
	adminFlags  = "--kind human --subject admin@acme.test"
	agentFlags  = "--kind agent --subject admin@acme.test --tenant acme --repository handbook --project docs"
	runnerFlags = "--kind runner --subject evidence --tenant acme"
)

// credentials makes the credentials once: all instances have the same secrets.
func (in *instance) credentials(ctx context.Context) (*credentialSet, error) {
	in.credentialsOnce.Do(func() {
		issueToken := func(name, flags string, env ...string) credential {
			c, err := in.issueToken(ctx, name, flags, env...)
			in.credentialsErr = errors.Join(in.credentialsErr, err)
			return c
		}
		expired := issueToken("an expired token", adminFlags+" --ttl 1s")
		expiry := time.After(2 * time.Second)
		c := &credentialSet{
			admin:        issueToken("an admin", adminFlags),
			reviewer:     issueToken("a reviewer", "--kind human --subject reviewer@acme.test"),
			contributor:  issueToken("a contributor", "--kind human --subject contributor@acme.test"),
			reader:       issueToken("a reader", "--kind human --subject reader@acme.test"),
			agent:        issueToken("an admin's agent", agentFlags),
			readingAgent: issueToken("an agent that may only read", agentFlags+" --operations read"),
			runner:       issueToken("a runner", runnerFlags),
			otherAdmin:   issueToken("another tenant's admin", "--kind human --subject admin@acme-2.test"),
			otherAgent:   issueToken("another tenant's agent", "--kind agent --subject admin@acme-2.test --tenant acme-2 --repository handbook --project docs"),
		}
		_, claims, _ := strings.Cut(c.admin.bearer, ".")
		claims, _, _ = strings.Cut(claims, ".")
		c.invalid = []credential{
			anonymous, expired,
			{"an unsigned token", base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","typ":"JWT"}`)) + "." + claims + "."},
			{"the secret that signs people's tokens", in.markers.human},
			issueToken("a person's token signed with the agents' secret", adminFlags,
				"ANTEROOM_HUMAN_SECRET_FILE="+in.secretFile("agent"), "ANTEROOM_AGENT_SECRET_FILE="+in.secretFile("human")),
			issueToken("a sign-in link's token", "--link --subject admin@acme.test"),
		}
		<-expiry
		in.issued = c
	})
	return in.issued, in.credentialsErr
}

func (in *instance) issueToken(ctx context.Context, name, flags string, env ...string) (credential, error) {
	env = append(env, "ANTEROOM_RUNNER_SECRET_FILE="+in.secretFile("runner"))
	output, err := in.exec(ctx, env, append([]string{"token"}, strings.Fields(flags)...)...)
	if err != nil || output == "" {
		return anonymous, errors.Join(fmt.Errorf("the image made no token for %s", name), err)
	}
	token := output[strings.LastIndex(output, "=")+1:] // a link ends in its token
	in.mu.Lock()
	defer in.mu.Unlock()
	in.tokens = append(in.tokens, token)
	return credential{name, token}, nil
}
