package projection

import (
	"context"
	"io"
	"net/http"
)

// View marks a type that was designed to leave the service. Such a type has no
// field for a server path, a remote URL or a repository credential.
type View interface{ View() }

// Response is an answer that has not been written yet.
type Response struct {
	status      int
	contentType string
	body        []byte
	view        View
	header      [][2]string
	etag        string
	file        File
	size        int64
	stream      func(io.Writer) error
	delegate    http.Handler
	relay       Relay
	allowed     func() error
}

// JSON answers with a view.
func JSON(status int, view View) Response {
	return Response{status: status, contentType: "application/json", view: view}
}

// Empty answers 204.
func Empty() Response { return Response{status: http.StatusNoContent} }

// private keeps a user's file out of every cache. A browser's Back shows a stored one without asking, even after sign-out.
const private = "private, no-store"

// Document answers with a user's file, byte for byte. Any type but plain text
// and the listed images is sent as a download, so nothing can run in our origin.
func Document(contentType string, content []byte, etag string) Response {
	r := Response{status: http.StatusOK, contentType: harmless(contentType), body: content, etag: `"` + etag + `"`}
	return r.With("Cache-Control", private)
}

// File is a user's file that is read only as far as the request needs.
type File interface {
	ContentType() (string, error)
	// Copy holds back the last byte unless all of them are right.
	Copy(context.Context, io.Writer) error
}

// Download is Document for a file of any size. If copying fails after the first
// byte, the connection is cut.
func Download(file File, size int64, etag string) Response {
	r := Response{status: http.StatusOK, file: file, size: size, etag: `"` + etag + `"`}
	return r.With("Cache-Control", private)
}

const bytesType = "application/octet-stream"

func harmless(contentType string) string {
	switch contentType {
	case "text/plain; charset=utf-8", "image/png", "image/jpeg", "image/gif", "image/webp":
		return contentType
	}
	return bytesType
}

// Page answers with HTML that html/template produced, under its own policy.
func Page(status int, html []byte, contentSecurityPolicy string) Response {
	r := Response{status: status, contentType: "text/html; charset=utf-8", body: html}
	return r.With("Content-Security-Policy", contentSecurityPolicy)
}

// Asset answers with a file that is part of the program.
func Asset(contentType string, content []byte) Response {
	return Response{status: http.StatusOK, contentType: contentType, body: content}
}

// Git answers with a short message of Git's protocol.
func Git(contentType string, packets []byte) Response {
	return Response{status: http.StatusOK, contentType: contentType, body: packets}
}

// Redirect sends a browser on with 303.
func Redirect(location string) Response {
	return Response{status: http.StatusSeeOther}.With("Location", location)
}

// Location is where a redirect leads, and empty for any other answer.
func (r Response) Location() string {
	if r.status != http.StatusSeeOther {
		return ""
	}
	return r.header[0][1]
}

// Stream answers with whatever write produces, flushed as it comes. An error
// before the first byte is an ordinary failure; after it, the connection is
// cut, so that a partial answer cannot pass for a whole one.
func Stream(contentType string, write func(io.Writer) error) Response {
	return Response{status: http.StatusOK, contentType: contentType, stream: write}
}

// While has a stream cut off once allowed fails. It is asked before each piece goes to the
// client, which can be long after the stream has written it.
func (r Response) While(allowed func() error) Response {
	r.allowed = allowed
	return r
}

// Delegate lets a library speak its own protocol. If it answers with a failure
// that is not JSON, the catalogue's words replace the library's.
func Delegate(h http.Handler) Response { return Response{delegate: h} }

// With sets a header.
func (r Response) With(name, value string) Response {
	r.header = append(r.header[:len(r.header):len(r.header)], [2]string{name, value})
	return r
}

// WithCookie sets a cookie.
func (r Response) WithCookie(c *http.Cookie) Response { return r.With("Set-Cookie", c.String()) }
