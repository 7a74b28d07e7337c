package gitstore

// vocabulary is the preset dictionary of records and of our own commits, which are too
// short to teach a compressor their words. It is part of the format: with one byte
// changed, nothing that was stored with it could be read.
const vocabulary = `tree parent author  +0000
committer Anteroom <anteroom@anteroom.invalid> 1
gpgsig -----BEGIN SSH SIGNATURE-----
 U1NIU0lHAAAAAQAAADMAAAALc3NoLWVkMjU1MTkAAAAgAAADZ2l0AAAAAAAAAAZzaGE1MTIAAABTAAAAC3Nz
 aC1lZDI1NTE5AAAAQ
 -----END SSH SIGNATURE-----

Anteroom-Approved-By: 
Context-Room-Reviewed-By: 
Context-Room-Reviewer-Email: 
Context-Room-Dependency-Proof: eyJ2ZXJzaW9uIjoxLCJkb2N1bWVudHMiOlt7InBhdGgiOiJ` +
	`LCJibG9iIjoiIiwiYmxvYiI6IsImJsb2IiOiIsIm1vZGUiOiIxMDA2NDQiLCJjb250ZW50SGFzaCI6IiLCJkZXBlbmRlbmNpZXMiOnt9f` +
	`IiwibW9kZSI6IjEwMDY0NCIsImNvbnRlbnRIYXNoIjoiIiwiZGVwZW5kZW5jaWVzIjp7fX0seyJwYXRoIjoi` +
	`LCJtb2RlIjoiMTAwNjQ0IiwiY29udGVudEhhc2giOiIsImRlcGVuZGVuY2llcyI6e319LHsicGF0aCI6I

[skip ci]

Context-Room-Title: 
Context-Room-Project: 
Context-Room-Base:  +0000

Context Room terminal proposal decision: accepted

[skip ci]
Anteroom-Receipt: 

Context-Room-Terminal-Decision: accepted
Context-Room-Proposal: proposal/
Context-Room-Proposal-Head: 
Context-Room-Accepted-Commit: ` +
	`{"id":"","tenant":"","repository":"","review":"","action":"accept","head":"","parent":"","decided_by":"","time":"20` +
	`"}]}],"public_key":"","signature":"","branch":"proposal/","state":"accepted","project":"","author":{"subject":"` +
	`","agent":true},"by_agent":true,"head":"","base":"","head_by":"","description":"","revision":"","files":[{"path":"` +
	`.md","status":"modified","executable":false,"was_executable":false,"lines_added":1,"lines_removed":1,"findings":[]}],` +
	`"changes":[{"path":".md","before":"100644 ","after":"100644 "}],"decisions":[{"by":"","decision":"accept"}]}],"seen":{"` +
	`"generation":1,"created_at":"20Z","updated_at":"20Z","commit":"","closed_by":{"subject":"` +
	`{"seq":,"time":"20Z","kind":"published","actor":{"subject":"Z","kind":"decided","actor":{"subject":"` +
	`Z","kind":"accepted","actor":{"subject":"","agent":false},"proposal":"","title":"","decisions":[{"path":"` +
	`.md","decision":"accept"},{"path":"","receipt":"","previous":"","hash":"`
