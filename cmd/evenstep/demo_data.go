package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/replay"
)

// Bots fight all day, so the demo keeps far less than a store's default.
const (
	demoReplayAge   = 24 * time.Hour
	demoReplayBytes = 8 << 20
)

func (o demoOptions) openData(log *slog.Logger) (guestKey []byte, replays *replay.Folder, err error) {
	dir := o.data
	if dir == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return nil, nil, fmt.Errorf("there is no default data folder (%w); name one with --data", err)
		}
		dir = filepath.Join(base, "evenstep", "demo")
	}
	if guestKey, err = loadGuestKey(dir); err != nil {
		return nil, nil, err
	}
	replays, err = replay.OpenFolder(filepath.Join(dir, "replays"), replay.FolderOptions{MaxAge: demoReplayAge, MaxBytes: demoReplayBytes, Logger: log})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot keep replays in %s (%w); choose another folder with --data", dir, err)
	}
	return guestKey, replays, nil
}

func buildDemoModule(ctx context.Context, game *demo.Game, log *slog.Logger) {
	built := false
	module, err := wasmbuild.Own(ctx, wasmbuild.DemoFight, func() {
		built = true
		log.Info("building the fight for browsers, once; the world is open meanwhile")
	})
	if err != nil {
		module = nil
	}
	switch failure := game.SetModule(module); {
	case ctx.Err() != nil:
	case failure != nil:
		log.Error("browsers cannot fight or play replays; the world and the bots' fights go on", "error", cmp.Or(err, failure))
	case built:
		log.Info("the fight is built")
	}
}
