package proposal

import (
	"slices"

	"anteroom/projection"
	"anteroom/service/internal/domain/history"
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/git/gitstore"
	"anteroom/service/internal/text/findings"
)

// checkCredentials refuses a file that gains a credential, while it is still only in
// memory. One that the author allows is noted for the reviewers.
func (v *amendment) checkCredentials(edits []edit) error {
	for _, e := range edits {
		if v.faults.Has(e.path) {
			continue
		}
		gained, err := v.gainedCredentials(e)
		switch {
		case err != nil:
			return err
		case len(gained) == 0:
		case v.allowCredentials:
			v.rec.CredentialsAllowed = true
			return nil
		default:
			v.faults.Refuse(projection.Fail(projection.CredentialFound,
				"%q has %s on line %d. Nothing was stored. Take it out, or send it anyway with allow_credentials if it is no secret.",
				e.path, gained[0].Kind, gained[0].Line).At(e.path).OnLine(gained[0].Line))
		}
	}
	return nil
}

// gainedCredentials leaves out those that are stored already: in the file's accepted
// or proposed version, or in a file that it may be renamed from.
func (v *amendment) gainedCredentials(e edit) (gained []findings.Credential, err error) {
	size := int64(len(e.content))
	if size > layout.MaxFileBytes {
		return nil, nil // CheckFiles refuses it
	}
	err = v.tx.Step(findings.CredentialsMemory(size), func() error {
		gained = findings.GainedCredentials(findings.File{Path: e.path, After: e.content})
		return nil
	})
	if len(gained) == 0 {
		return nil, err
	}
	var earlier []gitstore.Version
	if v.before != nil {
		earlier = append(earlier, versions(v.before.Changes)[e.path])
	}
	changed := false
	for _, c := range v.rec.Changes {
		if changed = changed || c.Path == e.path; c.Path == e.path || !c.After.Exists() && len(earlier) < maxRenamePairs {
			earlier = append(earlier, c.Before)
		}
	}
	if !changed {
		return nil, nil
	}
	for _, version := range earlier {
		if oversized, err := history.Oversized(v.tx, version); err != nil {
			return nil, err
		} else if oversized || !version.IsFile() {
			continue
		}
		memory := func(before int64) int64 { return findings.CredentialsMemory(before + size) }
		err := history.Examine(v.tx, memory, []gitstore.Version{version}, func(before [][]byte) error {
			still := map[findings.Credential]bool{}
			for _, c := range findings.GainedCredentials(findings.File{Path: e.path, Before: before[0], After: e.content}) {
				still[c] = true
			}
			gained = slices.DeleteFunc(gained, func(c findings.Credential) bool { return !still[c] })
			return nil
		})
		if err != nil || len(gained) == 0 {
			return nil, err
		}
	}
	return gained, nil
}

// CheckText refuses a credential in what a person types beside the files. A title
// also stands in the audit log, from which nothing is ever purged.
func CheckText(field, text string) error {
	if found := findings.GainedCredentials(findings.File{After: []byte(text)}); len(found) > 0 {
		return projection.Fail(projection.CredentialFound, "The %s has %s. Nothing was stored. Take it out.", field, found[0].Kind).In(field).OnLine(found[0].Line)
	}
	return nil
}
