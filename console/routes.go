package console

import (
	"context"
	"embed"
	"net/http"
	"net/url"
	"time"
)

// The bundle is committed, so that building a game takes only Go.
//
//go:embed web/static web/dist
var files embed.FS

// contentPolicy lets nothing run or load but our own files, and makes the browser
// refuse any attempt to parse a string as HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const requestTimeout = 20 * time.Second

func (c *Console) handler() http.Handler {
	admin := c.srv.Admin()
	private := http.NewServeMux()
	private.Handle("GET /metrics", admin)
	private.HandleFunc("GET /debug/pprof/{name...}", serveProfile)
	private.Handle("/api/", unrouted(private))
	private.HandleFunc("GET /api/replay", c.serveReplay)
	view := func(name string, answer func(context.Context, url.Values) (any, error), takes ...string) {
		private.Handle("GET /api/"+name, inJSON(func(r *http.Request) (any, error) {
			v, err := parameters(r, takes...)
			if err != nil {
				return nil, err
			}
			return answer(r.Context(), v)
		}))
	}
	paged := func(more ...string) []string { return append(more, "search", "limit", "after") }
	view("nodes", c.viewNodes)
	view("charts", c.viewCharts, "node")
	view("sessions", c.viewSessions, paged("room")...)
	view("links", c.viewLinks, "by", "limit")
	view("rooms", c.viewRooms, paged("only")...)
	view("battles", c.viewBattles, paged("only")...)
	view("world", c.viewWorld, "room", "terrain", "node")
	view("cheats", c.viewCheats, paged()...)
	view("desyncs", c.viewDesyncs, paged()...)
	view("bans", c.viewBans, paged()...)
	view("maintenance", c.viewMaintenance)
	view("actions", c.viewActions, paged()...)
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
