package routeallow

const run = repository + "/runs/{run}"

var runRoutes = []Route{
	hub("POST "+proposal+"/runs", members, "runs.create").body(smallBody),
	hub("GET "+proposal+"/runs", members, "runs.list").paged("head"),
	hub("GET "+run, members, "runs.get").query("wait").waits(),
	hub("GET "+run+"/terminal", members, "runs.terminal").waits(),
	// People decide: none of these three may ever admit an agent.
	hub("POST "+run+"/challenges", Human, "runs.challenge").body(smallBody),
	hub("POST "+run+"/approve", Human, "runs.approve").body(smallBody),
	hub("POST "+run+"/decline", Human, "runs.decline").body(smallBody),
	hub("POST "+run+"/kill", members, "runs.kill").body(smallBody),
	hub("POST "+run+"/restart", members, "runs.restart").body(smallBody),

	hub("POST "+run+"/start", members, "sessions.start").body(smallBody),
	hub("POST "+run+"/execs", members, "sessions.exec").body(smallBody),
	hub("POST "+run+"/stop", members, "sessions.stop").body(smallBody),
	hub("POST "+run+"/changes", members, "sessions.changes").body(smallBody),
	hub("POST "+run+"/collect", members, "sessions.collect").body(smallBody),
	hub("POST "+run+"/deprovision", members, "sessions.deprovision").body(smallBody),

	hub("GET "+repository+"/runners", members, "runners.list"),
	hub("GET /api/v1/runner/lease", Runner, "runners.lease"),
}
