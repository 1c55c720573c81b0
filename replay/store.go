package replay

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/shelf"
)

// A Store keeps files by name: ID.replay, ID.verdict.json, ID.result.json and
// modules/SHA256.wasm, where ID has only letters, digits, "_", "-" and "%". It
// must be safe for concurrent use. [Folder] is one, and package s3 has another.
type Store interface {
	// Create starts a file that is written a little at a time, for as long as
	// ctx lasts. Get and List see it once it is closed.
	Create(ctx context.Context, name string) (io.WriteCloser, error)
	// Put writes or replaces a file, all or nothing. Each match puts its
	// module, which never changes, so a store may skip one that it has.
	Put(ctx context.Context, name string, data []byte) error
	// Get reads a file. For a missing one the error is fs.ErrNotExist.
	Get(ctx context.Context, name string) ([]byte, error)
	// List returns the names of all finished files but the modules.
	List(ctx context.Context) ([]string, error)
	// Delete removes a result that the game has acknowledged. A missing file
	// is no error.
	Delete(ctx context.Context, name string) error
}

func get(ctx context.Context, store Store, id, suffix string) ([]byte, error) {
	name, err := shelf.Name(id, suffix)
	if err != nil {
		return nil, err
	}
	return store.Get(ctx, name)
}

// Load returns the bytes of a finished replay, for [Parse] or for a viewer.
func Load(ctx context.Context, store Store, id string) ([]byte, error) {
	return get(ctx, store, id, shelf.Replay)
}

// Save stores the bytes of a replay, such as a client's upload, under an id of
// 1 to 80 bytes. It replaces any of that id, and does not check them.
func Save(ctx context.Context, store Store, id string, data []byte) error {
	name, err := shelf.Name(id, shelf.Replay)
	if err != nil {
		return err
	}
	return store.Put(ctx, name, data)
}

// List returns the ids of the finished replays.
func List(ctx context.Context, store Store) ([]string, error) {
	names, err := store.List(ctx)
	return idsOf(names, shelf.Replay), err
}

func idsOf(names []string, suffix string) (ids []string) {
	for _, name := range names {
		if id, ok := shelf.ID(name, suffix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// LoadModule returns the module with that SHA-256, having checked it.
func LoadModule(ctx context.Context, store Store, hash [32]byte) ([]byte, error) {
	module, err := store.Get(ctx, shelf.Module(hash))
	if err == nil && sha256.Sum256(module) != hash {
		return nil, fmt.Errorf("%s is damaged: its contents have another hash", shelf.Module(hash))
	}
	return module, err
}

// LoadVerdict returns what a [Worker] found, or fs.ErrNotExist if none has yet.
func LoadVerdict(ctx context.Context, store Store, id string) (v Verdict, err error) {
	data, err := get(ctx, store, id, shelf.Verdict)
	if err != nil {
		return v, err
	}
	var file struct {
		Format int `json:"format"`
		Verdict
	}
	switch err = json.Unmarshal(data, &file); {
	case file.Format > shelf.VerdictFormat:
		return v, fmt.Errorf("the verdict on %q is of format %d, and this release reads %d; upgrade it", id, file.Format, shelf.VerdictFormat)
	case err != nil, file.Format != shelf.VerdictFormat, file.Status == "":
		return v, fmt.Errorf("the verdict on %q is unreadable; delete it to have it made again", id)
	}
	return file.Verdict, nil
}

// AwaitVerdict is how a server hears from a worker in another process. It tries
// LoadVerdict until that succeeds or ctx ends, at intervals from 1 s to 30 s.
func AwaitVerdict(ctx context.Context, store Store, id string) (Verdict, error) {
	if _, err := shelf.Name(id, shelf.Verdict); err != nil {
		return Verdict{}, err
	}
	for wait := time.Second; ; wait = min(wait*3/2, 30*time.Second) {
		v, err := LoadVerdict(ctx, store, id)
		if err == nil {
			return v, nil
		}
		if !pause.For(ctx, wait) {
			if errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
			return v, errors.Join(ctx.Err(), err)
		}
	}
}
