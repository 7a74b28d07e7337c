package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"anteroom/service/cli/internal/checkout"
)

// choosingFlags are about one source.
var choosingFlags = []string{"project", "only", "docs", "skip", "revision", "latest"}

// revisionStart is a revision, or as much of its start as Git takes.
var revisionStart = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// checkFlags refuses flags that contradict each other, and tidies their values.
func (r *syncRequest) checkFlags() (err error) {
	for _, pair := range [][2]string{{"revision", "latest"}, {"frozen", "revision"}, {"frozen", "latest"}} {
		if r.given(pair[0]) && r.given(pair[1]) {
			return misuse("--%s and --%s contradict each other", pair[0], pair[1])
		}
	}
	if r.changed("remove") {
		for _, flag := range slices.Concat(choosingFlags, []string{"frozen", "check", "go-back", "tenant", "repository"}) {
			if r.given(flag) {
				return misuse("--remove only takes a source out, so --%s does not apply", flag)
			}
		}
	}
	if r.frozen && r.check && r.goBack {
		return misuse("--frozen --check asks no service, so --go-back does not apply")
	}
	if r.revision = strings.ToLower(r.revision); r.changed("revision") && !revisionStart.MatchString(r.revision) {
		return misuse("--revision takes a revision, or at least its first 7 hex digits").withHint("--latest lifts a pin.")
	}
	if r.Docs, err = checkout.CleanPath(r.Docs); err != nil {
		return misuse("--docs: %w", err)
	}
	for i, typed := range r.Skip {
		if r.Skip[i], err = checkout.CleanPath(typed); err != nil {
			return misuse("--skip: %w", err)
		}
	}
	for _, name := range r.Only {
		if strings.Contains(name, "/") {
			return misuse("--only takes a skill's name, and %q is a path", name)
		}
	}
	// So --skip= and --only= forget their lists.
	isEmpty := func(value string) bool { return value == "" }
	r.Projects, r.Only, r.Skip = slices.DeleteFunc(r.Projects, isEmpty), slices.DeleteFunc(r.Only, isEmpty), slices.DeleteFunc(r.Skip, isEmpty)
	r.Choices = r.Sorted()
	return nil
}

// given reports whether a flag was given, and not as false.
func (r *syncRequest) given(flag string) bool {
	set, isSwitch := map[string]bool{"frozen": r.frozen, "check": r.check, "go-back": r.goBack, "latest": r.latest}[flag]
	return r.changed(flag) && (set || !isSwitch)
}

// needOne refuses flags that are about one source, if several could be meant.
func (r *syncRequest) needOne(choices []string) error {
	at := slices.IndexFunc(choosingFlags, r.given)
	if at < 0 || len(choices) < 2 {
		return nil
	}
	return misuse("--%s is about one source, and several could be meant; choose:", choosingFlags[at]).withDetails(choices...).
		withNotice("The hook's --" + choosingFlags[at] + " is about one source, and there are several. Give it --repository too.")
}

// choose overrides what the lock has of a source, which may be nil, with the flags that were given.
func (r *syncRequest) choose(old *checkout.Source) (order checkout.Order, _ error) {
	if old != nil {
		order.Choices, order.Pin = old.Choices, old.Pin()
	}
	if r.changed("project") {
		order.Projects = r.Projects
	}
	if r.changed("only") {
		order.Only = r.Only
	}
	if r.changed("docs") {
		order.Docs = r.Docs
	}
	if r.changed("skip") {
		order.Skip = r.Skip
	}
	if r.revision != "" || r.latest {
		order.Pin = r.revision
	}
	if r.frozen && !order.Equal(old.Choices) {
		return order, misuse("--frozen installs what the lock says, and --project, --only, --docs or --skip says otherwise")
	}
	return order, nil
}

// meant lists the lock's sources that --tenant and --repository allow. The lock may be nil.
func (r *syncRequest) meant(lock *checkout.Lock) []*checkout.Source {
	if lock == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(lock.Sources), func(s *checkout.Source) bool { return !r.allows(s.Tenant, s.Repository) })
}

// adds reports whether a token's repository is to become a source. A list of tokens, or a sign-in,
// is likely all that a person has, and must not bring every repository into each checkout that has one.
func (r *syncRequest) adds(lock *checkout.Lock, token *givenToken) bool {
	return !r.frozen && (lock == nil || r.repository != "" || token.alone && !r.isHook)
}

// sessionsFor picks a session for each source that is to be synced.
func (r *syncRequest) sessionsFor(lock *checkout.Lock, keys keyring) (sessions []*session, _ error) {
	for _, s := range keys.reach(&r.connection) {
		old := lock.Source(s.name())
		if old == nil && !slices.ContainsFunc(keys, func(token *givenToken) bool {
			return r.adds(lock, token) && slices.ContainsFunc(token.sessions, func(other *session) bool { return other.name() == s.name() })
		}) {
			continue
		}
		projects := r.Projects
		if old != nil && !r.changed("project") {
			projects = old.Projects
		}
		sessions = append(sessions, keys.reach(&connection{tenant: s.Tenant, repository: s.ID}, projects...)...)
	}
	if keys.signedIn() {
		var err error
		if sessions, err = r.narrowSignIn(lock, sessions); err != nil {
			return nil, err
		}
	}
	switch {
	case sessions != nil:
		// The token that failed may have been the one that was meant.
		if failures := keys.failures(); failures != nil && r.repository == "" && slices.ContainsFunc(choosingFlags, r.given) {
			return nil, failures[0]
		}
		return sessions, r.needOne(choicesOf(sessions))
	case keys.reach(&r.connection) == nil || keys.failures() != nil:
		return nil, keys.unreached()
	}
	var names []string
	for _, s := range lock.Sources {
		names = append(names, s.Name())
	}
	if keys.signedIn() {
		return nil, failed("this folder is synced from %s, and the sign-in is for other repositories:", strings.Join(names, ", ")).
			withDetails(choicesOf(keys.reach(&r.connection))...).withHint("%s%s", tickMore, when(!r.frozen, " To add a source, give --repository.")).
			withNotice("Your sign-in is for other repositories than " + checkout.LockName + ", so neither an update nor a recall can arrive. " + tickMore)
	}
	hint := "Use that repository's token. To add a source, give --repository."
	if r.frozen {
		hint = "Use that repository's token: --frozen adds no source."
	}
	return nil, failed("this folder is synced from %s, and the token is for another repository:", strings.Join(names, ", ")).
		withDetails(choicesOf(keys.reach(&r.connection))...).withHint("%s", hint).
		withNotice("The token is for another repository than " + checkout.LockName + ", so neither an update nor a recall can arrive.")
}

// narrowSignIn keeps the sessions that are meant. One sign-in serves all of a person's checkouts,
// so it must not bring one team's files into another's unasked.
func (r *syncRequest) narrowSignIn(lock *checkout.Lock, sessions []*session) ([]*session, error) {
	if lock == nil {
		sessions = narrow(sessions, func(s *session) bool { return s.covers(r.Projects...) })
	}
	isSource := func(s *session) bool { return lock.Source(s.name()) != nil }
	sessions = narrow(sessions, isSource)
	var tenants []string
	for _, s := range sessions {
		if !isSource(s) && !slices.Contains(tenants, s.Tenant) {
			tenants = append(tenants, s.Tenant)
		}
	}
	if len(tenants) > 1 {
		return nil, misuse("the sign-in reaches several tenants; choose one:").withDetails(prefixed("--tenant ", tenants)...).
			withNotice("Your sign-in reaches several tenants. Give the hook --tenant.")
	}
	return sessions, nil
}

// orders says what is to become of each source that a token reaches.
func (r *syncRequest) orders(lock *checkout.Lock, keys keyring) (orders []checkout.Order, _ error) {
	if lock == nil && r.frozen {
		return nil, errNoLockToFreeze()
	}
	sessions, err := r.sessionsFor(lock, keys)
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		order, err := r.choose(lock.Source(s.name()))
		if err != nil {
			return nil, err
		}
		order.Service = s.forSync()
		orders = append(orders, order)
	}
	return orders, nil
}

func errNoLockToFreeze() error {
	return failed("--frozen needs %s, and there is none", checkout.LockName).withHint(`"anteroom sync" writes it.`).
		withNotice("The hook has --frozen, and there is no " + checkout.LockName + ".")
}

// agentKeyring refuses a person's token, even beside others.
func (a *app) agentKeyring(ctx context.Context, c *connection) (keyring, error) {
	keys, err := a.keyring(ctx, c)
	for _, token := range keys {
		if token.err != nil || token.sessions[0].me.Agent {
			continue
		}
		which := "this"
		if len(keys) > 1 {
			which = token.where
		}
		return nil, failed("%s is a person's token, which can accept changes, so it must stay away from agents", which).
			withHint(`Give no token and run "anteroom login URL". Or make an agent token in the browser, or with "anteroom token --kind agent".`).
			withNotice("The token is a person's, which must stay away from agents. Make an agent token on the Access page.")
	}
	return keys, err
}

// sourceToRemove finds the source that --remove names, with or without its tenant.
func (r *syncRequest) sourceToRemove(lock *checkout.Lock) (string, error) {
	if lock == nil {
		return "", failed("there is no %s here, and so no source to remove", checkout.LockName)
	}
	var all, named []string
	for _, s := range lock.Sources {
		if all = append(all, s.Name()); r.remove == s.Name() || r.remove == s.Repository {
			named = append(named, s.Name())
		}
	}
	switch len(named) {
	case 0:
		return "", failed("%s has no source %q; it has:", checkout.LockName, r.remove).withDetails(all...)
	case 1:
		return named[0], nil
	}
	return "", misuse("several sources have that name; give --remove one of:").withDetails(named...)
}
