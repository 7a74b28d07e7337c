package migrate

import (
	"maps"
	"slices"
)

func format1To2() step {
	return step{
		"review.records": {
			each("files", listDecision),
			each("files", remove("decision", "decided_by", "before", "after")),
			listSeen,
		},
		"proposal.records": {
			rename("flaw", "invalid"),
			each("files", addProjectFindings),
			addViaGit,
		},
	}
}

// listDecision turns a file's one decision into a list with one for each person.
func listDecision(file object) error {
	decision, err := field[string](file, "decision")
	if err != nil || decision == "" || decision == "pending" {
		return err
	}
	by, err := field[string](file, "decided_by")
	if err != nil {
		return err
	}
	return file.set("decisions", []map[string]string{{"by": by, "decision": decision}})
}

// listSeen turns the map of the versions that a review has seen into a list, which can be stored in parts.
func listSeen(review object) error {
	seen, err := field[map[string]string](review, "seen")
	if err != nil || seen == nil {
		return err
	}
	list := []map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(seen)) {
		list = append(list, map[string]string{"path": path, "version": seen[path]})
	}
	return review.set("seen", list)
}

// addProjectFindings gives a file the findings for a caller who sees only its
// project. Format 1 checked links against the whole repository, so those
// findings would tell such a caller what exists elsewhere.
func addProjectFindings(file object) error {
	findings, err := field[[]object](file, "findings")
	if err != nil {
		return err
	}
	kept := []object{}
	for _, finding := range findings {
		code, err := field[string](finding, "code")
		if err != nil {
			return err
		}
		if code != "broken_link" && code != "broken_dependency" {
			kept = append(kept, finding)
		}
	}
	if len(kept) == len(findings) {
		return nil
	}
	return file.set("project_findings", kept)
}

// addViaGit marks a proposal that may have been pushed with Git. Format 1 did not say
// how a co-author came to be one.
func addViaGit(proposal object) error {
	author, err := field[struct{ External bool }](proposal, "author")
	if err != nil {
		return err
	}
	others, err := field[[]string](proposal, "co_authors")
	if err != nil || !author.External && len(others) == 0 {
		return err
	}
	return proposal.set("via_git", true)
}
