package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/internal/golden"
)

func TestADataFolderOfFormat1OpensWhole(t *testing.T) {
	open := func(dir string) (evenstep.Authenticator, demo.Wallets) {
		var config demo.Config
		key, err := openDemoData(dir, &config, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		return evenstep.Guests(key), config.Wallets
	}
	purchase := demo.Change{Key: "order 1", Gold: -30, Roses: 2}
	dir := golden.Folder(t, "data-1.json", func(dir string) {
		guests, wallets := open(dir)
		who, err := guests.Authenticate(t.Context(), evenstep.Login{})
		for _, change := range []demo.Change{purchase, {Key: "gift", Gold: 5, Roses: -1}} {
			if err == nil {
				_, err = wallets.Apply(who.UserID, change)
			}
		}
		if err != nil || os.WriteFile(filepath.Join(dir, "a browser's credential"), []byte(who.Credential), 0o600) != nil {
			t.Fatal(err)
		}
	})

	guests, wallets := open(dir)
	credential, _ := os.ReadFile(filepath.Join(dir, "a browser's credential"))
	who, err := guests.Authenticate(t.Context(), evenstep.Login{Token: string(credential)})
	if err != nil {
		t.Fatal(err)
	}
	if w, err := wallets.Apply(who.UserID, purchase); err != nil || w.Gold != 475 || w.Roses != 1 || w.Revision != 2 {
		t.Errorf("after a repeated purchase the wallet is %v, %v", w, err)
	}
}
