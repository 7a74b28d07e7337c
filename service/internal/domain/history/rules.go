package history

import (
	"anteroom/service/internal/domain/layout"
	"anteroom/service/internal/domain/rules"
	"anteroom/service/internal/git/gitstore"
)

// rulesFile is what one version of the rules says: either rules or a fault.
type rulesFile struct {
	rules rules.Rules
	fault error
}

func rulesIn(tx *gitstore.Tx, tree gitstore.ID) (file rulesFile, err error) {
	v, err := tx.Lookup(tree, layout.RulesFile)
	if err != nil || !v.Exists() {
		return file, err
	}
	size, err := Size(tx, v)
	switch {
	case err != nil:
	case !v.IsFile():
		file.fault = rules.ErrNotAFile
	case size > rules.MaxBytes:
		file.fault = rules.ErrTooLarge
	default:
		err = Examine(tx, rules.Memory, []gitstore.Version{v}, func(content [][]byte) error {
			file.rules, file.fault = rules.Parse(content[0])
			return nil
		})
	}
	return file, err
}
