package routeallow

var recallRoutes = []Route{
	hub("POST "+repository+"/recalls", Human, "recalls.create").body(smallBody),
	hub("GET "+repository+"/recalls", members, "recalls.list").paged(),
	hub("GET "+repository+"/recalls/{recall}", members, "recalls.get"),
}
