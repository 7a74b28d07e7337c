package access

import (
	"anteroom/config"
	"anteroom/service/api"
)

// Action is something that a member can ask to do in a repository. Its value is
// the name that answers and the audit log use.
type Action string

// The actions.
const (
	// See is knowing of something: projects, proposals, comments and events.
	See Action = "see"
	// Read is reading accepted content.
	Read Action = "read"
	// ReadProposed is reading content that nobody has accepted.
	ReadProposed Action = "read_proposed"
	Propose      Action = api.MayPropose
	Comment      Action = api.MayComment
	// EditComment is changing a comment's words.
	EditComment Action = "edit_comment"
	// Resolve is resolving or reopening a thread. It decides nothing about a file.
	Resolve Action = api.MayResolve
	// Update is changing or withdrawing a proposal.
	Update Action = api.MayUpdate

	// PreviewRules is asking who would own what under rules that nobody has proposed.
	PreviewRules Action = "preview_rules"

	ReadReview Action = "read_review"
	// Decide is opening a review and deciding its files.
	Decide Action = api.MayDecide
	// Dismiss is setting another person's objection aside.
	Dismiss Action = api.MayDismiss
	Accept  Action = api.MayAccept
	Reject  Action = api.MayReject
	// Purge is removing a closed proposal's content for good.
	Purge Action = api.MayPurge
	// Recall is taking an accepted version away from agents.
	Recall Action = "recall"

	RequestRun Action = api.MayRequestRun
	ApproveRun Action = "approve_run"
	// ControlRun is typing into a run, restarting it, and all that a session takes.
	// Whoever can type into a run can read its environment.
	ControlRun Action = "control_run"
	KillRun    Action = "kill_run"

	ManageOwnTokens Action = "manage_own_tokens"
	ManageAllTokens Action = api.MayManageAllTokens
	ManageMembers   Action = api.MayManageMembers
	// ReadInventory is knowing who has what installed, and what agents read.
	ReadInventory  Action = api.MayReadInventory
	ReadAudit      Action = api.MayReadAudit
	ConfirmRewrite Action = api.MayConfirmRewrite
)

// A rule says who may do an action. Every field that is set must hold.
type rule struct {
	// role is the least one. An agent has its owner's.
	role config.Role
	// owner, if set, lets those whom the repository's rules name do without the role.
	owner *ownership
	// person refuses every agent.
	person bool
	// operation must be in an agent's token.
	operation string
	// others is the least role with which a person may do it to what somebody else
	// owns. An agent then never may.
	others config.Role
	// own refuses whoever does not own it, whatever their role.
	own bool
	// secondPerson refuses whoever created or updated the proposal, if the tenant asks for that.
	secondPerson bool
}

var rules = map[Action]rule{
	See:          {role: config.Reader},
	Read:         {role: config.Reader, operation: api.OperationRead},
	ReadProposed: {role: config.Reader, others: config.Reader},
	Propose:      {role: config.Contributor, operation: api.OperationPropose},
	Comment:      {role: config.Contributor, operation: api.OperationPropose},
	EditComment:  {role: config.Contributor, operation: api.OperationPropose, own: true},
	Resolve:      {role: config.Contributor, operation: api.OperationPropose, others: config.Reviewer},
	Update:       {role: config.Contributor, operation: api.OperationPropose, others: config.Reviewer},

	PreviewRules: {role: config.Contributor, person: true},

	ReadReview: {role: config.Reader, person: true},
	Decide:     {role: config.Reviewer, owner: ownerOfSome, person: true},
	Dismiss:    {role: config.Admin, person: true, secondPerson: true},
	Accept:     {role: config.Admin, owner: ownerOfAll, person: true, secondPerson: true},
	Reject:     {role: config.Admin, owner: ownerOfAll, person: true},
	Purge:      {role: config.Admin, person: true},
	Recall:     {role: config.Admin, owner: ownerOfAll, person: true},

	RequestRun: {role: config.Contributor, operation: api.OperationPropose},
	ApproveRun: {role: config.Admin, person: true},
	ControlRun: {role: config.Contributor, operation: api.OperationPropose, others: config.Admin},
	KillRun:    {role: config.Contributor, operation: api.OperationPropose, others: config.Reviewer},

	ManageOwnTokens: {role: config.Reader, person: true},
	ManageAllTokens: {role: config.Admin, person: true},
	ManageMembers:   {role: config.Admin, person: true},
	ReadInventory:   {role: config.Reviewer, person: true},
	ReadAudit:       {role: config.Admin, person: true},
	ConfirmRewrite:  {role: config.Admin, person: true},
}
