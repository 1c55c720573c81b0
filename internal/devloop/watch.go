package devloop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// quiet is how long the files must rest, since one save is several events.
	quiet = 100 * time.Millisecond
	// patience ends that wait if they never do.
	patience   = 2 * time.Second
	maxFolders = 10_000
)

// A watcher watches folders, not files, since editors save by replacing a file.
type watcher struct {
	*fsnotify.Watcher
	add     func(folder string) error
	config  Config
	folders map[string]bool
}

func newWatcher(c Config) (*watcher, error) {
	inner, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	w := &watcher{Watcher: inner, add: inner.Add, config: c}
	if err := w.scan(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// scan watches every folder that is there now. A file that came before its
// folder's watch is not missed, since the inputs are read after this.
func (w *watcher) scan() error {
	defer w.dropEvents()()
	w.folders = map[string]bool{}
	return filepath.WalkDir(w.config.Dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil
		}
		// The top of node_modules tells when an install has ended.
		ignored := w.config.ignores(name)
		if ignored && name != w.config.path(w.config.Web, "node_modules") {
			return fs.SkipDir
		}
		if w.folders[name] = true; len(w.folders) > maxFolders {
			return fmt.Errorf("%s has more than %d folders; leave some out with --ignore", w.config.Dir, maxFolders)
		}
		if err := w.add(name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("cannot watch %s: %w; leave large folders out with --ignore", name, err)
		}
		if ignored {
			return fs.SkipDir
		}
		return nil
	})
}

// dropEvents reads them until stop. On Windows, Add waits for the goroutine that
// sends events, so a scan during a checkout or an install would never end.
func (w *watcher) dropEvents() (stop func()) {
	stopping := make(chan struct{})
	go func() {
		for {
			select {
			case <-w.Events:
			case <-w.Errors:
			case <-stopping:
				return
			}
		}
	}()
	return func() { stopping <- struct{}{} }
}

// wait returns when ctx ends, or an input may have changed and the files are at rest.
func (w *watcher) wait(ctx context.Context, embedded map[string]bool) error {
	var rested, overdue <-chan time.Time
	for {
		changed := true
		select {
		case <-ctx.Done():
			return nil
		case <-rested:
			return w.scan()
		case <-overdue:
			return w.scan()
		case <-w.Errors: // events were lost, so look at everything
		case event := <-w.Events:
			changed = w.matters(event, embedded)
		}
		if changed {
			if rested = time.After(quiet); overdue == nil {
				overdue = time.After(patience)
			}
		}
	}
}

// matters is false of such files as a server's logs.
func (w *watcher) matters(event fsnotify.Event, embedded map[string]bool) bool {
	c, name := w.config, event.Name
	modules := c.path(c.Web, "node_modules")
	switch {
	case event.Op == fsnotify.Chmod:
		return false
	case name == modules:
		return true
	case within(modules, name):
		return slices.Contains(installMarks, filepath.Base(name))
	case c.ignores(name):
		return false
	case isGoSource(name), slices.Contains([]string{".proto", ".mod", ".sum", ".work"}, filepath.Ext(name)):
		return true
	case embedded[filepath.Dir(name)], c.Web != "" && within(c.path(c.Web), name):
		return true
	}
	info, err := os.Stat(name)
	return err == nil && info.IsDir() && event.Has(fsnotify.Create) || err != nil && w.folders[name]
}
