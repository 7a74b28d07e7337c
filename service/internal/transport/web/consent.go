package web

import (
	"net/http"
	"strings"

	"anteroom/projection"
	"anteroom/service/internal/domain/consent"
)

var consentPage, devicePage = newPage("", "consent"), newPage("", "device")

// Chromium holds every redirect after a form to form-action, and a client may pass the
// browser on to any address. The service has checked the first, and can know no other.
var consentPolicy = strings.Replace(contentSecurityPolicy, "form-action 'self'; ", "", 1)

type consentForm struct {
	Action, Subject string
	Ask             consent.Ask
	// A form has either of these.
	Redirect *consent.Redirect
	UserCode string

	Offer   consent.Offer
	Ticked  consent.Selection
	Fault   string
	Problem *projection.Problem
}

// Unfolded reports whether there is room to show every repository's projects.
func (f consentForm) Unfolded() bool { return len(f.Offer.Repositories) <= consent.FewRepositories }

// Ticks has each ticked value under its field's name.
func (f consentForm) Ticks() map[string]map[string]bool {
	set := func(values []string) map[string]bool {
		has := map[string]bool{}
		for _, value := range values {
			has[value] = true
		}
		return has
	}
	return map[string]map[string]bool{"operation": set(f.Ticked.Operations), "repository": set(f.Ticked.Repositories), "project": set(f.Ticked.Projects)}
}

// authorize never redirects by itself: anybody can register an address, and send a link.
func (v *pageRequest) authorize() (answer, error) {
	request, err := v.Consents.Authorize(v.Query)
	if err != nil {
		return answer{}, err
	}
	var refusal error
	switch v.field("do") {
	case "deny":
		_, problem := v.Projector.OAuthProblem(v.ID, request.Denial())
		return v.withSecret(projection.Redirect(request.Failure(problem)))
	case "allow":
		var address string
		if address, refusal = v.Consents.Allow(v.Context(), v.caller, request, v.ticked()); refusal == nil {
			return v.withSecret(projection.Redirect(address))
		}
	}
	form := consentForm{Ask: request.Ask, Redirect: &request.Redirect}
	form.Action, _ = v.canonical()
	var response answer
	if request.Fault != nil {
		form.Fault = v.problem(request.Fault).Detail
		response, err = v.showAs(http.StatusBadRequest, consentPage, "A program cannot sign in", form)
	} else {
		response, err = v.showConsent(form, refusal)
	}
	return response.With("Content-Security-Policy", consentPolicy), err
}

type deviceForm struct {
	Code, Refusal   string
	Allowed, Denied bool
}

func (v *pageRequest) device() (answer, error) {
	const title = "Sign in a device"
	form := deviceForm{Code: v.field("user_code")}
	if v.HTTP.Method == http.MethodGet {
		return v.show(devicePage, title, form)
	}
	ask, err := v.Consents.Device(v.caller, form.Code)
	if err != nil {
		problem := v.problem(err)
		form.Refusal = problem.Detail
		return v.showAs(problem.Status, devicePage, title, form)
	}
	switch v.field("do") {
	case "deny":
		err = v.Consents.DenyDevice(v.caller, form.Code)
		form.Denied = err == nil
	case "allow":
		err = v.Consents.AllowDevice(v.Context(), v.caller, form.Code, v.ticked())
		form.Allowed = err == nil
	}
	if form.Allowed || form.Denied {
		return v.showDone(devicePage, title, deviceForm{Allowed: form.Allowed, Denied: form.Denied})
	}
	return v.showConsent(consentForm{Action: "/device", Ask: ask, UserCode: strings.ToUpper(form.Code)}, err)
}

// showConsent shows the choices: at first with their defaults, and then as the person left them.
func (v *pageRequest) showConsent(form consentForm, refusal error) (answer, error) {
	form.Subject, form.Offer, form.Ticked = v.caller.Subject, v.Consents.Offer(v.Context(), v.caller, form.Ask), v.ticked()
	switch v.field("do") {
	case "":
		form.Ticked = form.Offer.Defaults()
	case "all":
		form.Ticked.Repositories = form.Offer.Names()
	case "none":
		form.Ticked.Repositories = nil
	}
	status := http.StatusOK
	if refusal != nil {
		form.Problem = v.problem(refusal)
		status = form.Problem.Status
	}
	return v.showAs(status, consentPage, "Give a program access", form)
}

func (v *pageRequest) ticked() consent.Selection {
	form := v.HTTP.PostForm
	return consent.Selection{Operations: form["operation"], Repositories: form["repository"], Projects: form["project"]}
}
