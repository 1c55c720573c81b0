package main

import (
	"errors"
	"io"
	"net/http"
	"path/filepath"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sdk/ts/test/arena/next"
)

// hostRecorded keeps replays and uploads in folder. GET /desync waits for a report.
func hostRecorded(srv *evenstep.Server, mux *http.ServeMux, folder string) (*battle.Kind, error) {
	replays, err := replay.OpenFolder(filepath.Join(folder, "replays"), replay.FolderConfig{})
	uploads, uploadsErr := replay.OpenFolder(filepath.Join(folder, "uploads"), replay.FolderConfig{})
	if err = errors.Join(err, uploadsErr); err != nil {
		return nil, err
	}
	desyncs := make(chan string, 16)
	mux.HandleFunc("GET /desync", func(w http.ResponseWriter, r *http.Request) {
		select {
		case report := <-desyncs:
			_, _ = io.WriteString(w, report) // The test sees a failure.
		case <-r.Context().Done():
		}
	})
	return battle.Host(srv, sumgame.Game, battle.Config{
		Name: "recorded", TickRate: 60, HashEvery: 15, Replays: replays, Uploads: uploads, LoadTimeout: patience,
		OnDesync: func(_ *battle.Match, d battle.Desync) { desyncs <- d.String() },
	}), nil
}

// hostUpdated takes the next version's module at POST /publish.
func hostUpdated(srv *evenstep.Server, mux *http.ServeMux) *battle.Kind {
	kind := battle.Host(srv, sumgame.Game, battle.Config{Name: "updated", TickRate: 60, Trust: battle.Live, LoadTimeout: patience})
	mux.Handle("GET /modules/", kind.Modules())
	mux.HandleFunc("POST /publish", func(w http.ResponseWriter, r *http.Request) {
		module, err := io.ReadAll(r.Body)
		if err == nil {
			err = kind.Publish(next.Game, module)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return kind
}
