package routeallow

const membersPage = "/members/{tenant}"

// People decide: no row here may ever admit an agent.
var memberRoutes = []Route{
	hub("GET "+tenant+"/members", Human, "members.list").paged(),
	hub("PUT "+tenant+"/members/{subject}", Human, "members.put").body(smallBody),
	hub("DELETE "+tenant+"/members/{subject}", Human, "members.remove"),

	hub("GET "+membersPage, Human, "page.members").page("cursor"),
	hub("POST "+membersPage, Human, "form.member").form(smallBody),
	hub("GET "+membersPage+"/removal", Human, "page.removal").page("subject"),
	hub("POST "+membersPage+"/removal", Human, "form.removal").form(smallBody),
}
