package console

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"
)

// The bundle is committed, so that building a game takes only Go.
//
//go:embed web/static web/dist
var files embed.FS

// contentPolicy lets nothing run or load but our own files, and makes the browser
// refuse any attempt to parse a string as HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const (
	maxBody        = 1 << 20
	requestTimeout = 20 * time.Second
)

func (c *Console) handler() http.Handler {
	admin := c.srv.Admin()
	private := http.NewServeMux()
	private.Handle("GET /metrics", admin)
	private.HandleFunc("GET /debug/pprof/{name...}", serveProfile)
	private.HandleFunc("GET /api/replay", c.serveReplay)
	for name, view := range map[string]func(context.Context, url.Values) (any, error){
		"nodes": c.viewNodes, "charts": c.viewCharts, "sessions": c.viewSessions, "links": c.viewLinks,
		"rooms": c.viewRooms, "battles": c.viewBattles, "world": c.viewWorld, "cheats": c.viewCheats, "desyncs": c.viewDesyncs,
		"bans": c.viewBans, "maintenance": c.viewMaintenance, "actions": c.viewActions,
	} {
		private.Handle("GET /api/"+name, inJSON(func(r *http.Request) (any, error) { return view(r.Context(), r.URL.Query()) }))
	}
	route(c, private, "kick", c.kick)
	route(c, private, "ban", c.ban)
	route(c, private, "unban", c.unban)
	route(c, private, "drain", c.drain)
	route(c, private, "announce", c.announce)
	route(c, private, "maintenance", c.maintain)

	mux := http.NewServeMux()
	mux.Handle("/", c.guard(private))
	mux.Handle("GET /healthz", admin)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if why := c.unready(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		admin.ServeHTTP(w, r)
	})
	for pattern, name := range map[string]string{
		"/{$}": "static/index.html", "/icon.svg": "static/icon.svg", "/main.js": "dist/main.js", "/main.css": "dist/main.css",
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "web/"+name) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		// No peer may hold a connection for ever. A profile is the longest answer.
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(longestProfile + time.Minute))
		if r.ContentLength != 0 {
			_ = control.SetReadDeadline(time.Now().Add(requestTimeout))
		}
		mux.ServeHTTP(w, r)
	})
}

// A failure is an error with its HTTP status. Any other error is a 503.
type failure struct {
	status int
	text   string
}

func (f failure) Error() string { return f.text }

func invalid(format string, args ...any) error {
	return failure{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func notFound(text string) error { return failure{http.StatusNotFound, text} }

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if f, ok := errors.AsType[failure](err); ok {
		status = f.status
	}
	respond(w, status, map[string]string{"error": err.Error()})
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only the connection can fail
}

func inJSON(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := answer(r); err != nil {
			refuse(w, err)
		} else {
			respond(w, http.StatusOK, body)
		}
	}
}

// decode is strict: a misspelt "seconds" must not become a ban for ever.
func decode(r *http.Request, into any) error {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return failure{http.StatusUnsupportedMediaType, "send the body as application/json"}
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case err != nil:
		return invalid("reading the body: %v", err)
	case len(body) > maxBody:
		return failure{http.StatusRequestEntityTooLarge, "the body is over 1 MiB"}
	case !utf8.Valid(body) || !json.Valid(body):
		return invalid("the body is not JSON in UTF-8")
	}
	d := json.NewDecoder(bytes.NewReader(body))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return invalid("%v", err)
	}
	return nil
}
