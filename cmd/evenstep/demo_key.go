package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/evenstep/evenstep/internal/textfile"
)

const (
	guestKeyName    = "guest-key.json"
	guestKeyVersion = 1
	guestKeyBytes   = 32
)

type guestKeyFile struct {
	Version int    `json:"version"`
	Key     []byte `json:"key"`
	// Any 32 bytes are a key, so only a checksum can show that they changed.
	CRC32 uint32 `json:"crc32"`
}

// loadGuestKey returns the key that signs guests' credentials, and makes one on
// the first run. It never replaces a key: every guest would become a stranger.
func loadGuestKey(dir string) ([]byte, error) {
	path := filepath.Join(dir, guestKeyName)
	data, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createGuestKey(path); err == nil {
			data, err = textfile.Read(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep data in %s (%w); choose another folder with --data", dir, err)
	}
	var file guestKeyFile
	err = json.Unmarshal(data, &file)
	switch {
	case file.Version > guestKeyVersion:
		return nil, fmt.Errorf("%s has format %d, and this evenstep reads %d; upgrade it, or choose another folder with --data",
			path, file.Version, guestKeyVersion)
	case err != nil, file.Version != guestKeyVersion, len(file.Key) != guestKeyBytes, crc32.ChecksumIEEE(file.Key) != file.CRC32:
		return nil, fmt.Errorf("%s is damaged; restore it, or delete it to start again with new guests", path)
	}
	return file.Key, nil
}

// createGuestKey makes the file appear whole or not at all.
func createGuestKey(path string) error {
	key := make([]byte, guestKeyBytes)
	_, _ = rand.Read(key) // never fails
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), guestKeyName+".*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	err = json.NewEncoder(temp).Encode(guestKeyFile{guestKeyVersion, key, crc32.ChecksumIEEE(key)})
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link leaves alone a key that another process has just made.
	if err := os.Link(temp.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(temp.Name(), path) // the file system has no links
}
