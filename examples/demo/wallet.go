package demo

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/evenstep/evenstep/examples/demo/pb"
)

const (
	startingGold = 500
	walletFormat = 1
)

// Wallets keeps what each user owns. A real game has its database here.
type Wallets interface {
	Get(user string) (*pb.ShopWallet, error)
	// Apply makes a change and records its key in one atomic step, unless the wallet
	// has that key. It refuses with pb.ErrShopShort to take more than there is.
	Apply(user string, change Change) (*pb.ShopWallet, error)
	// Has reports whether a change with that key was made.
	Has(user, key string) (bool, error)
}

// A Change adds to a wallet, or takes from it.
type Change struct {
	Key         string
	Gold, Roses int64
}

// A WalletFolder is [Wallets] on a local disk, which processes may share.
//
// A wallet is a file of changes, each appended in one write. Reading it skips any
// change that repeats a key or overdraws, so writers who race need no lock: they
// all read the same verdict afterwards.
type WalletFolder string

type walletLine struct {
	Format int
	Change
}

func (dir WalletFolder) path(user string) string {
	return filepath.Join(string(dir), fmt.Sprintf("%x.jsonl", sha256.Sum256([]byte(user))))
}

// Get implements [Wallets].
func (dir WalletFolder) Get(user string) (*pb.ShopWallet, error) {
	wallet, _, err := readWallet(dir.path(user))
	return wallet, err
}

// Has implements [Wallets].
func (dir WalletFolder) Has(user, key string) (bool, error) {
	_, keys, err := readWallet(dir.path(user))
	return keys[key], err
}

// Apply implements [Wallets].
func (dir WalletFolder) Apply(user string, change Change) (*pb.ShopWallet, error) {
	path := dir.path(user)
	wallet, keys, err := readWallet(path)
	if err == nil && !keys[change.Key] && affords(wallet, change) {
		if err = appendChange(path, change); err == nil {
			wallet, keys, err = readWallet(path)
		}
	}
	if err == nil && !keys[change.Key] {
		return nil, pb.ErrShopShort
	}
	return wallet, err
}

func affords(w *pb.ShopWallet, c Change) bool { return w.Gold+c.Gold >= 0 && w.Roses+c.Roses >= 0 }

func readWallet(path string) (_ *pb.ShopWallet, keys map[string]bool, _ error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	wallet, keys := &pb.ShopWallet{Gold: startingGold}, make(map[string]bool)
	for i, text := range bytes.Split(bytes.TrimPrefix(data, []byte("\uFEFF")), []byte("\n")) {
		var line walletLine
		d := json.NewDecoder(bytes.NewReader(text))
		switch err := d.Decode(&line); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // blank, or a write that never finished
		case line.Format > walletFormat:
			return nil, nil, fmt.Errorf("%s has format %d, and this demo reads %d", path, line.Format, walletFormat)
		case err != nil, line.Format != walletFormat, len(bytes.TrimSpace(text[d.InputOffset():])) > 0:
			return nil, nil, errors.Join(fmt.Errorf("%s:%d is damaged; each line is one change, in JSON", path, i+1), err)
		case !keys[line.Key] && affords(wallet, line.Change):
			keys[line.Key] = true
			wallet.Gold, wallet.Roses, wallet.Revision = wallet.Gold+line.Gold, wallet.Roses+line.Roses, wallet.Revision+1
		}
	}
	return wallet, keys, nil
}

func appendChange(path string, change Change) error {
	line, err := json.Marshal(walletLine{walletFormat, change})
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// The line break comes first, to part this from a write that never finished.
	_, err = file.Write(append([]byte("\n"), line...))
	return errors.Join(err, file.Sync(), file.Close())
}
