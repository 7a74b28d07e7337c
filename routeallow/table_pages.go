package routeallow

const (
	libraryPage = "/library/{tenant}/{repository}"
	accessPage  = "/access/{tenant}/{repository}"
	reviewPage  = "/reviews/{review}"

	// A form spells a byte in up to three.
	editorBody = 16 << 20
	// An upload has the largest file, and a few fields.
	uploadBody = 17 << 20
)

var queueFilter = []string{"q", "show", "repository", "author", "cursor"}

var pageRoutes = []Route{
	hub("GET /assets/{asset}", Anyone, "assets"),
	hub("GET /sign-in", Anyone, "page.sign_in").page("token", "next"),
	hub("POST /sign-in", Anyone, "form.sign_in").form(smallBody),
	hub("GET /sign-in/provider", Anyone, "page.provider").page("next"),
	hub("GET /sign-in/callback", Anyone, "page.callback").page(),
	hub("POST /sign-out", Human, "form.sign_out").form(smallBody),

	hub("GET /", Human, "page.hub").page(queueFilter...),
	hub("GET /live", Human, "live.hub").query("since").waits(),
	hub("GET /next", Human, "page.next").page(),
	hub("GET /rejections", Human, "page.rejections").page(append([]string{"review"}, queueFilter...)...),
	hub("POST /rejections", Human, "form.rejections").form(4 * smallBody).query(queueFilter...),

	hub("GET /library", Human, "page.repositories").page(),
	hub("GET "+libraryPage, Human, "page.top").page("view", "cursor", "look"),
	hub("GET "+libraryPage+"/files/{path...}", Human, "page.library").page("view", "cursor", "look", "revision", "line"),
	hub("GET "+libraryPage+"/search", Human, "page.search").page("q", "cursor"),
	hub("GET "+libraryPage+"/history", Human, "page.history").page("path", "cursor"),
	hub("GET "+libraryPage+"/change", Human, "page.change").page("commit", "path", "view", "cursor"),
	hub("GET "+libraryPage+"/revert", Human, "page.revert").page("commit", "path", "whole", "show", "view", "cursor"),
	hub("GET "+libraryPage+"/proposals/{proposal}", Human, "page.proposal").page(),
	hub("GET "+libraryPage+"/edit", Human, "page.editor").page("path", "folder", "new", "proposal"),
	hub("POST "+libraryPage+"/edit", Human, "form.editor").form(editorBody),
	hub("GET "+libraryPage+"/upload", Human, "page.upload").page("path", "folder", "proposal"),
	hub("POST "+libraryPage+"/upload", Human, "form.upload").form(uploadBody),
	hub("GET "+libraryPage+"/delete", Human, "page.deletion").page("path", "proposal"),
	hub("POST "+libraryPage+"/delete", Human, "form.deletion").form(4 * smallBody),
	hub("GET "+libraryPage+"/proposals/{proposal}/conflicts", Human, "page.conflicts").page(),
	hub("POST "+libraryPage+"/proposals/{proposal}/conflicts", Human, "form.conflicts").form(editorBody),
	hub("GET "+libraryPage+"/rules", Human, "page.rules").page(),
	hub("GET "+libraryPage+"/rules/edit", Human, "page.rules_editor").page("proposal"),
	hub("POST "+libraryPage+"/rules/edit", Human, "form.rules_editor").form(editorBody),
	hub("POST "+libraryPage+"/reverts", Human, "form.revert").form(smallBody),
	hub("POST "+libraryPage+"/rewrite", Human, "form.rewrite").form(smallBody),

	hub("GET "+libraryPage+"/projects/{project}", Human, "page.project").page(),
	hub("GET "+libraryPage+"/skills", Human, "page.skills").page("name", "cursor"),
	hub("GET "+libraryPage+"/skill", Human, "page.skill").page("path"),
	hub("GET "+libraryPage+"/recall", Human, "page.new_recall").page("path", "cursor"),
	hub("GET "+libraryPage+"/recalls", Human, "page.recalls").page("cursor"),
	hub("POST "+libraryPage+"/recalls", Human, "form.recall").form(smallBody),
	hub("GET "+libraryPage+"/recalls/{recall}", Human, "page.recall").page(),
	hub("GET "+libraryPage+"/installs", Human, "page.installs").page("behind", "path", "recall", "cursor"),
	hub("GET "+libraryPage+"/usage", Human, "page.usage").page("unread", "days", "cursor"),

	hub("GET /access", Human, "page.access").page("repository", "cursor", "others"),
	hub("POST "+accessPage+"/tokens", Human, "form.token").form(smallBody),
	hub("POST "+accessPage+"/revocations", Human, "form.revocation").form(smallBody),
	hub("GET "+accessPage+"/audit", Human, "page.audit").page("actor", "kind", "path", "proposal", "token", "since", "until", "cursor"),

	inReview("GET "+reviewPage, "page.review").page("file", "view", "since"),
	inReview("GET "+reviewPage+"/changes", "page.changes").page("file", "view", "since"),
	inReview("GET "+reviewPage+"/standing", "page.standing").page("file"),
	inReview("GET "+reviewPage+"/live", "live.review").query("cursor", "runs").waits(),
	inReview("POST "+reviewPage+"/decisions", "form.decision").form(smallBody),
	inReview("GET "+reviewPage+"/folder", "page.folder").page("folder"),
	inReview("POST "+reviewPage+"/folder", "form.folder").form(smallBody),
	inReview("POST "+reviewPage+"/dismissals", "form.dismissal").form(smallBody),
	inReview("POST "+reviewPage+"/comments", "form.comment").form(4 * smallBody),
	inReview("POST "+reviewPage+"/comments/{comment}", "form.comment_update").form(4 * smallBody),
	inReview("POST "+reviewPage+"/comments/{comment}/apply", "form.comment_apply").form(smallBody),
	inReview("POST "+reviewPage+"/purge", "form.purge").form(smallBody),
	inReview("POST "+reviewPage+"/successor", "form.successor").form(smallBody),
	inReview("GET "+reviewPage+"/confirmation", "page.confirmation").page("action"),
	inReview("POST "+reviewPage+"/conclusion", "form.conclusion").form(smallBody),
	inReview("GET "+reviewPage+"/withdrawal", "page.withdrawal").page(),
	inReview("POST "+reviewPage+"/withdrawal", "form.withdrawal").form(smallBody),
}

func (r Route) page(names ...string) Route { r.Page = true; return r.query(names...) }
func (r Route) form(limit int64) Route     { return r.page().body(limit) }
