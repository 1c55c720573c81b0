package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/replayfile"
	"github.com/evenstep/evenstep/internal/shelf"
)

// FolderConfig says how long a [Folder] keeps replays. A negative limit is none.
type FolderConfig struct {
	// MaxAge counts from a replay's last write. The default is 30 days.
	MaxAge time.Duration
	// MaxBytes bounds the finished replays' total size. The default is 10 GiB.
	MaxBytes int64
	// Logger hears what retention deleted or could not. The default is slog's.
	Logger *slog.Logger
}

// A Folder is a [Store] on a disk, which processes may share. A replay is named
// ID.replay.part while it is written. After a crash, List or Prune gives it its
// final name, and it reads as cut short.
type Folder struct {
	shelf   *shelf.Shelf
	config  FolderConfig
	pruned  atomic.Int64 // when, in Unix seconds
	pruning sync.Mutex
}

// grace spares what another process may be starting: a file, or a module's first replay.
const grace = time.Hour

// OpenFolder makes the folder if need be. It deletes nothing.
func OpenFolder(dir string, config FolderConfig) (*Folder, error) {
	config.MaxAge, config.MaxBytes = cmp.Or(config.MaxAge, 30*24*time.Hour), cmp.Or(config.MaxBytes, 10<<30)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s, err := shelf.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Folder{shelf: s, config: config}, nil
}

// Create implements [Store]. It refuses a name that is taken.
func (f *Folder) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	w, err := f.shelf.Create(ctx, name, f.pruneIfDue)
	if err != nil && ctx.Err() == nil {
		f.pruneIfDue() // the disk may be full
	}
	return w, err
}

// Put implements [Store].
func (f *Folder) Put(ctx context.Context, name string, data []byte) error {
	if shelf.IsModule(name) {
		kept, err := f.shelf.Get(ctx, name)
		if err == nil && bytes.Equal(kept, data) && os.Chtimes(f.shelf.Path(name), time.Time{}, time.Now()) == nil {
			return nil
		}
	}
	if strings.HasSuffix(name, shelf.Replay) {
		defer f.pruneIfDue()
	}
	return f.shelf.Put(ctx, name, data)
}

// Get implements [Store].
func (f *Folder) Get(ctx context.Context, name string) ([]byte, error) { return f.shelf.Get(ctx, name) }

// List implements [Store].
func (f *Folder) List(context.Context) ([]string, error) {
	if err := f.shelf.Adopt(); err != nil {
		return nil, err
	}
	return f.shelf.List()
}

// Delete implements [Store].
func (f *Folder) Delete(ctx context.Context, name string) error { return f.shelf.Delete(ctx, name) }

func (f *Folder) pruneIfDue() {
	now, last := time.Now().Unix(), f.pruned.Load()
	if now-last < 60 || !f.pruning.TryLock() {
		return
	}
	defer f.pruning.Unlock()
	f.pruned.Store(now)
	if n, err := f.Prune(); err != nil {
		f.config.Logger.Warn("old replays could not all be deleted", "folder", f.shelf.Dir, "deleted", n, "error", err)
	} else if n > 0 {
		f.config.Logger.Info("old replays were deleted", "folder", f.shelf.Dir, "deleted", n)
	}
}

// Prune deletes the oldest finished replays, with their verdicts, until the rest
// are within the limits, and returns how many. Then it deletes the modules that
// no replay needs. Storing a replay calls it, at most once a minute.
func (f *Folder) Prune() (deleted int, err error) {
	if err := f.shelf.Adopt(); err != nil {
		return 0, err
	}
	files, err := f.shelf.Files("")
	if err != nil {
		return 0, err
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var kept []string
	var total int64
	for _, file := range files {
		name, age := file.Name(), time.Since(file.ModTime())
		if _, ours := shelf.ID(name, shelf.Replay); ours {
			total += file.Size()
			if f.config.MaxAge > 0 && age > f.config.MaxAge || f.config.MaxBytes > 0 && total > f.config.MaxBytes {
				failure := f.remove(name)
				if failure == nil {
					deleted++
					err = errors.Join(err, f.remove(strings.TrimSuffix(name, shelf.Replay)+shelf.Verdict))
					continue
				}
				err = errors.Join(err, failure)
			}
		}
		litter := strings.HasPrefix(name, ".") && strings.HasSuffix(name, shelf.Draft) || strings.HasSuffix(name, shelf.Replay+shelf.Part) && file.Size() == 0
		if litter && age > grace {
			err = errors.Join(err, f.remove(name))
		} else if strings.HasSuffix(strings.TrimSuffix(name, shelf.Part), shelf.Replay) {
			kept = append(kept, name)
		}
	}
	return deleted, errors.Join(err, f.pruneModules(kept))
}

func (f *Folder) remove(name string) error {
	if err := os.Remove(f.shelf.Path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *Folder) pruneModules(replays []string) error {
	idle := func(name string) bool {
		info, err := os.Stat(f.shelf.Path(name))
		return err == nil && time.Since(info.ModTime()) > grace
	}
	modules, err := f.shelf.Files(shelf.Modules)
	spare := map[string]bool{}
	for _, m := range modules {
		if name := shelf.Modules + "/" + m.Name(); len(name) == len(shelf.Module([32]byte{})) && idle(name) {
			spare[name] = true
		}
	}
	for _, name := range replays {
		if len(spare) == 0 {
			return err
		}
		hash, failure := moduleOf(f.shelf.Path(name))
		if errors.Is(failure, fs.ErrNotExist) {
			return err // it was renamed meanwhile, and may need any; the next run will know
		} else if failure != nil {
			return failure
		}
		delete(spare, shelf.Module(hash))
	}
	for name := range spare {
		if idle(name) {
			err = errors.Join(err, f.remove(name))
		}
	}
	return err
}

func moduleOf(path string) (hash [32]byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return hash, err
	}
	defer file.Close()
	var prefix [replayfile.ModulePrefix]byte
	if _, err = io.ReadFull(file, prefix[:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return hash, nil
	}
	return replayfile.ModuleOf(&prefix), err
}
