package maintenance

import "anteroom/service/internal/git/gitstore"

// tables are the buckets whose values carry a checksum. A test compares the list
// with the source.
var tables = []gitstore.Table[any]{
	"accepted.tip",
	"audit.journal",
	"audit.receipts",
	"delivery.intent",
	"directory.members",
	"grant.other_tokens",
	"grant.tokens",
	"identity.first_key",
	"identity.grants",
	"identity.revocations",
	"inventory.checkouts",
	"inventory.reads",
	"inventory.state",
	"marketplace.histories",
	"proposal.comments",
	"proposal.findings",
	"proposal.idempotency",
	"proposal.parts",
	"proposal.records",
	"proposal.settlements",
	"recall.records",
	"review.challenges",
	"review.parts",
	"review.records",
	"runs.kept",
	"runs.outputs",
	"runs.records",
}
