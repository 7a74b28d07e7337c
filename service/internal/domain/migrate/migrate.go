// Package migrate lists the changes between the data root's formats. Package
// dataroot runs them, at the start and on a restore.
//
// A step works on JSON by the names that its format had, never through the
// service's types, which go on changing. Fields that it does not name are kept.
// Audit entries and receipts are hashed or signed, so no step rewrites them.
package migrate

import "anteroom/dataroot"

// All returns the migrations, oldest first.
func All() []dataroot.Migration {
	return []dataroot.Migration{
		format1To2().migration(1),
	}
}
