package demo

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/evenstep/evenstep/examples/demo/fight"
)

// A module is the fight as WebAssembly. Read the rest only once ready is closed.
type module struct {
	ready         chan struct{}
	plain, zipped []byte // nil if there is none to be had
	sum           [sha256.Size]byte
}

// SetModule takes what `evenstep build` made of package fight, or nil if that
// failed, and returns why browsers cannot have it. Call it once, after Host.
// Requests for the module wait until then, and earlier replays name none.
func (g *Game) SetModule(built []byte) error {
	m := &g.module
	defer close(m.ready)
	if !bytes.HasPrefix(built, []byte("\x00asm")) {
		return errors.New("the fight's module is not WebAssembly")
	}
	if err := g.fights.Publish(fight.Game, built); err != nil {
		return err
	}
	var zipped bytes.Buffer
	w, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // the level is valid
	_, _ = w.Write(built)                                      // a Buffer never fails
	_ = w.Close()
	m.plain, m.zipped, m.sum = built, zipped.Bytes(), sha256.Sum256(built)
	return nil
}

func (m *module) present() bool {
	select {
	case <-m.ready:
		return m.plain != nil
	default:
		return false
	}
}

func (g *Game) serveModule(w http.ResponseWriter, r *http.Request) {
	select {
	case <-g.module.ready:
	case <-r.Context().Done():
		return
	}
	if !g.module.present() {
		http.Error(w, "The server could not build the fight; its log says why. It needs Go on its PATH, or fight.wasm beside its executable.",
			http.StatusServiceUnavailable)
		return
	}
	g.module.serve(w, r)
}

// takesGzip matches an Accept-Encoding that lists gzip with a weight above 0.
var takesGzip = regexp.MustCompile(`(?i)(^|,)\s*gzip\s*($|,|;\s*q=(1|0\.0*[1-9]))`)

func (m *module) serve(w http.ResponseWriter, r *http.Request) {
	header, body, tag := w.Header(), m.plain, fmt.Sprintf("%x", m.sum)
	if m.zipped != nil && r.Header.Get("Range") == "" && takesGzip.MatchString(r.Header.Get("Accept-Encoding")) {
		body, tag = m.zipped, tag+"-gzip"
		header.Set("Content-Encoding", "gzip")
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	header.Set("Content-Type", "application/wasm")
	header.Set("Vary", "Accept-Encoding")
	header.Set("ETag", strconv.Quote(tag))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
