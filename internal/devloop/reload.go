package devloop

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/lxzan/gws"
)

// It uses a WebSocket, since a browser keeps only six HTTP requests to one host
// open. It waits for the server, which may still be starting.
const reloadScript = `new WebSocket(%q).onmessage = async () => {
  while (!(await fetch(location.href, { method: "HEAD", cache: "no-store" }).catch(() => false))) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  location.reload();
};
`

// A reloader tells tabs to reload, from a loopback port of its own so that
// nothing stands between them and the server.
type reloader struct {
	script string // its URL
	server *http.Server

	mu      sync.Mutex
	version int
	changed chan struct{} // closed when version is raised
}

func newReloader() (*reloader, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &reloader{script: "http://" + listener.Addr().String() + "/reload.js", changed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /reload.js", func(w http.ResponseWriter, _ *http.Request) {
		version, _ := r.current()
		w.Header().Set("Content-Type", "text/javascript")
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprintf(w, reloadScript, fmt.Sprintf("ws://%s/after/%d", listener.Addr(), version))
	})
	upgrader := gws.NewUpgrader(gws.BuiltinEventHandler{}, &gws.ServerOption{ReadMaxPayloadSize: 125})
	mux.HandleFunc("GET /after/{version}", func(w http.ResponseWriter, request *http.Request) {
		if tab, err := upgrader.Upgrade(w, request); err == nil {
			r.serve(tab, request.PathValue("version"))
		}
	})
	r.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = r.server.Serve(listener) }() // ends only by close
	return r, nil
}

func (r *reloader) serve(tab *gws.Conn, has string) {
	gone := make(chan struct{})
	defer close(gone)
	go func() {
		if version, changed := r.current(); fmt.Sprint(version) == has {
			select {
			case <-changed:
			case <-gone:
				return
			}
		}
		_ = tab.WriteString("reload") // it may have closed
	}()
	tab.ReadLoop()
}

func (r *reloader) current() (int, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.version, r.changed
}

func (r *reloader) reload() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.version, r.changed = r.version+1, make(chan struct{})
}

func (r *reloader) close() { _ = r.server.Close() }
