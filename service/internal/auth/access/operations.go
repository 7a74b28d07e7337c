package access

import (
	"slices"

	"anteroom/service/internal/auth/directory"
)

// Operations returns those of a token's operations with which its owner's role lets an agent do anything.
func Operations(owner directory.Member, granted []string) []string {
	return slices.DeleteFunc(append([]string{}, granted...), func(operation string) bool {
		for _, r := range rules {
			if r.operation == operation && owner.Role >= r.role {
				return false
			}
		}
		return true
	})
}
