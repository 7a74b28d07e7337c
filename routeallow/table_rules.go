package routeallow

// JSON spells a byte of a rules file in up to six.
const rulesBody = 2 << 20

var rulesRoutes = []Route{
	hub("POST "+repository+"/rules/preview", Human, "rules.preview").body(rulesBody).reads(),
}
