package routeallow

// A {project} here may end in ".git".
const gitAddress = "/git/{tenant}/{repository}/{project}"

// gitBody has room for the 40,000 commits that Git names in one request, once it has named 400,000.
const gitBody = 2 << 20

// There is no row for a push.
var gitRoutes = []Route{
	hub("GET "+gitAddress+gitDiscovery, Agent, "git.refs").query("service").forGit(),
	hub("POST "+gitAddress+"/git-upload-pack", Agent, "git.fetch").body(gitBody).reads().forGit(),
}

func (r Route) forGit() Route { r.Git = true; return r }
