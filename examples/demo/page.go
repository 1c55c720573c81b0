package demo

import (
	"embed"
	"net/http"
)

// The bundle is committed, so that running the demo takes only Go.
//
//go:embed web/static web/dist/main.js
var files embed.FS

// policy lets nothing run or load but our own files, and makes the browser
// refuse any attempt to parse a string as HTML.
const policy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; connect-src 'self'"

// Handler serves the fight's module, the replays, and the game's page, which
// connects to the address that it came from.
func (g *Game) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /fight.wasm", g.serveModule)
	mux.HandleFunc("GET /replays/{id}", g.serveReplay)
	mux.HandleFunc("GET /replays/modules/{name}", g.serveKeptModule)
	for pattern, name := range map[string]string{
		"GET /{$}":       "web/static/index.html",
		"GET /style.css": "web/static/style.css",
		"GET /icon.svg":  "web/static/icon.svg",
		"GET /main.js":   "web/dist/main.js",
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, files, name)
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	})
}
