package web

import (
	"bytes"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/text/prose"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A page is a template inside the frame. It is parsed when it is first shown.
type page struct {
	section  string
	template func() *template.Template
}

func newPage(section string, names ...string) page {
	return page{section, sync.OnceValue(func() *template.Template {
		t := template.New("frame.html").Funcs(functions)
		for _, name := range append([]string{"frame"}, names...) {
			t = template.Must(t.ParseFS(embedded, "templates/"+name+".html"))
		}
		return t
	})}
}

var functions = template.FuncMap{
	"asset": assetPath, "text": prose.Text, "join": strings.Join, "ago": ago, "count": count,
	"short": func(id string) string { return id[:min(len(id), 8)] },
	"words": func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	"clip": func(text string, runes int) string {
		if clipped := fmt.Sprintf("%.*s", runes, text); clipped != text {
			return clipped + "…"
		}
		return text
	},
}

func (v *pageRequest) show(p page, title string, data any) (answer, error) {
	return v.showAs(http.StatusOK, p, title, data)
}

func (v *pageRequest) showAs(status int, p page, title string, data any) (answer, error) {
	frame := struct {
		Title, Subject, Section string
		Page                    any
	}{Title: title, Section: p.section, Page: data}
	if v.caller != nil && v.caller.IsPerson() {
		frame.Subject = v.caller.Subject
	}
	var html bytes.Buffer
	err := p.template().Execute(&html, frame)
	return projection.Page(status, html.Bytes(), contentSecurityPolicy), err
}

func (v *pageRequest) problem(err error) *projection.Problem { return v.Projector.Problem(v.ID, err) }

var problemPage = newPage("", "problem")

// maxEchoed bounds what is read of a form that has no sign-in behind it.
const maxEchoed = 1 << 20

// ErrorPage shows a failure to a browser, with whatever was typed into the form that met it.
func (t *Transport) ErrorPage(r *routeallow.Request, problem *projection.Problem) projection.Response {
	v, typed := &pageRequest{Transport: t, Request: r}, ""
	if caller, err := t.SignIns.Authenticate(r); err == nil {
		v.caller = caller // without one, the frame has no menu
	}
	ours := r.HTTP.Header.Get("Origin") == t.PublicURL
	if ours && (v.caller != nil || r.HTTP.ContentLength > 0 && r.HTTP.ContentLength <= maxEchoed) && v.readForm() == nil {
		typed = v.field("body") + v.field("content")
	}
	var response answer
	var err error
	if problem.Code == projection.Unauthenticated {
		response, err = v.askToSignIn(problem, typed)
	} else {
		back := ""
		if id := r.Param("review"); id != "" && problem.Code != projection.NotFound && r.Route.Operation != "page.review" {
			back = reviewURL(id)
		}
		response, err = v.showAs(problem.Status, problemPage, problem.Title, struct {
			*projection.Problem
			Typed, Back string
		}{problem, typed, back})
	}
	if err != nil {
		return projection.Page(v.problem(err).Status, nil, contentSecurityPolicy)
	}
	if problem.Code == projection.RateLimited {
		return response.With("Retry-After", "1")
	}
	return response
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func ago(t time.Time) string {
	const day = 24 * time.Hour
	passed, format := time.Since(t), "%s ago"
	if passed < 0 {
		passed, format = -passed, "in %s"
	}
	switch {
	case passed < time.Minute:
		return "just now"
	case passed < time.Hour:
		return fmt.Sprintf(format, count(int(passed/time.Minute), "minute"))
	case passed < 2*day:
		return fmt.Sprintf(format, count(int(passed/time.Hour), "hour"))
	case passed < 60*day:
		return fmt.Sprintf(format, count(int(passed.Round(day)/day), "day"))
	}
	return t.UTC().Format("2 January 2006")
}
