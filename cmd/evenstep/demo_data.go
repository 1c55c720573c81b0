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

// dataFolder returns that of --data, or else the default of a command.
func (o demoOptions) dataFolder(command string) (string, error) {
	if o.data != "" {
		return o.data, nil
	}
	base, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no default data folder (%w); name one with --data", err)
	}
	return filepath.Join(base, "evenstep", command), nil
}

// openDemoData gives config its stores.
func openDemoData(dir string, config *demo.Config, log *slog.Logger) (guestKey []byte, err error) {
	if guestKey, err = loadGuestKey(dir); err != nil {
		return nil, err
	}
	config.Wallets = demo.WalletFolder(filepath.Join(dir, "wallets"))
	config.Replays, err = replay.OpenFolder(filepath.Join(dir, "replays"), replay.FolderConfig{MaxAge: demoReplayAge, MaxBytes: demoReplayBytes, Logger: log})
	if err != nil {
		return nil, fmt.Errorf("cannot keep replays in %s (%w); choose another folder with --data", dir, err)
	}
	return guestKey, nil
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
