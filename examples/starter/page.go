package main

import (
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"os"
)

//go:embed web/public
var embedded embed.FS

// newPage serves web/public: from inside the executable, or from disk under `evenstep dev`.
func newPage() (http.Handler, error) {
	files, err := fs.Sub(embedded, "web/public")
	if err != nil {
		return nil, err
	}
	reloader := os.Getenv("EVENSTEP_RELOAD") // the URL of a script that reloads the tab
	if reloader != "" {
		files = os.DirFS("web/public")
	}
	if _, err := fs.Stat(files, "duel.wasm"); err != nil {
		return nil, errors.New("web/public/duel.wasm is missing; run `go generate`")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		switch {
		case r.URL.Path != "/reload.js":
			http.FileServerFS(files).ServeHTTP(w, r)
		case reloader != "":
			http.Redirect(w, r, reloader, http.StatusFound)
		default:
			w.Header().Set("Content-Type", "text/javascript")
		}
	}), nil
}
