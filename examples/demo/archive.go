package demo

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/evenstep/evenstep/replay"
)

// These bound a request's wait for a replay that is still being written: by this
// process, and perhaps by another.
const (
	awaitReplay    = 10 * time.Second
	awaitFarReplay = 3 * time.Second
)

var (
	replayID   = regexp.MustCompile(`^\w[\w-]{0,79}$`)
	moduleName = regexp.MustCompile(`^([0-9a-f]{64})\.wasm$`)
)

// An archive is a store that knows which files are being written. A fight's
// result reaches its players a moment before its replay is whole.
type archive struct {
	replay.Store
	writing sync.Map    // for each name, a channel that is closed with the file
	shared  func() bool // whether other nodes write to it; nil outside a cluster
}

type archiveFile struct {
	io.WriteCloser
	closed func()
}

func (a *archive) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	done := make(chan struct{})
	a.writing.Store(name, done)
	closed := sync.OnceFunc(func() {
		a.writing.Delete(name)
		close(done)
	})
	w, err := a.Store.Create(ctx, name)
	if err != nil {
		closed()
		return nil, err
	}
	return archiveFile{w, closed}, nil
}

func (f archiveFile) Close() error {
	defer f.closed()
	return f.WriteCloser.Close()
}

func (a *archive) Get(ctx context.Context, name string) ([]byte, error) {
	if done, ok := a.writing.Load(name); ok {
		select {
		case <-done.(chan struct{}):
		case <-ctx.Done():
		case <-time.After(awaitReplay):
		}
	}
	return a.Store.Get(ctx, name)
}

// load gives another node a moment to finish a replay that is not there.
func (a *archive) load(ctx context.Context, id string) ([]byte, error) {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		data, err := replay.Load(ctx, a, id)
		if !errors.Is(err, fs.ErrNotExist) || a.shared == nil || !a.shared() || time.Since(began) > awaitFarReplay {
			return data, err
		}
	}
}

func (g *Game) serveReplay(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	if !replayID.MatchString(id) {
		http.Error(w, "That is no replay's id.", http.StatusBadRequest)
		return
	}
	data, err := g.replays.load(r.Context(), id)
	if err != nil {
		refuse(w, "replay", err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="`+id+`.replay"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func (g *Game) serveKeptModule(w http.ResponseWriter, r *http.Request) {
	name := moduleName.FindStringSubmatch(r.PathValue("name"))
	if name == nil {
		http.Error(w, "A module's name is its SHA-256, then .wasm.", http.StatusBadRequest)
		return
	}
	m := new(module)
	_, _ = hex.Decode(m.sum[:], []byte(name[1])) // the pattern has checked it
	var err error
	if g.module.present() && g.module.sum == m.sum {
		m = &g.module
	} else if m.plain, err = replay.LoadModule(r.Context(), g.replays, m.sum); err != nil {
		refuse(w, "module", err)
		return
	}
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	m.serve(w, r)
}

// refuse keeps the store's paths from visitors.
func refuse(w http.ResponseWriter, what string, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		http.Error(w, "There is no such "+what+". Old ones are deleted.", http.StatusNotFound)
	} else {
		http.Error(w, "That "+what+" is damaged or cannot be read.", http.StatusInternalServerError)
	}
}
