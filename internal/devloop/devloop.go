// Package devloop runs a project, and rebuilds and reloads it as it changes.
//
// A file event only says when to look. What to do follows from a hash of each
// step's inputs, so the loop's own output, a save that changes nothing and a
// lost event all come out right.
package devloop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/internal/wholefile"
)

// A Config is a project's layout. Its folders are relative to Dir.
type Config struct {
	Dir string
	// Schema, Sim and Web may be empty, for none.
	Schema, Sim, Web, Server string
	Ignore                   []string
	// Args are the server's.
	Args []string
	// BuildSim returns the module of the game in a folder of dir, and writes its TypeScript readers.
	BuildSim func(ctx context.Context, dir, folder, readersFile string) ([]byte, error)
	Out, Err io.Writer
}

func (c Config) checked() (_ Config, err error) {
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return c, err
	}
	// The go command reports real paths.
	if c.Dir, err = filepath.EvalSymlinks(c.Dir); err != nil {
		return c, err
	}
	if c.Server == "" {
		return c, errors.New("--server needs a folder")
	}
	for _, f := range [][2]string{{"schema", c.Schema}, {"sim", c.Sim}, {"web", c.Web}, {"server", c.Server}} {
		if info, err := os.Stat(c.path(f[1])); f[1] != "" && (err != nil || !info.IsDir() || !filepath.IsLocal(f[1])) {
			return c, fmt.Errorf("there is no folder %s within %s; run dev in a project from `evenstep new`, or name the folder with --%s", f[1], c.Dir, f[0])
		}
	}
	for _, folder := range c.Ignore {
		if !filepath.IsLocal(folder) {
			return c, fmt.Errorf("--ignore is %q; it must be a path within %s, such as assets/raw", folder, c.Dir)
		}
	}
	if c.Web != "" && c.path(c.Web) == c.Dir {
		return c, errors.New("--web needs a folder of its own")
	}
	lock := new(sync.Mutex)
	c.Out, c.Err = lockedWriter{lock, c.Out}, lockedWriter{lock, c.Err}
	return c, nil
}

func (c Config) path(parts ...string) string { return filepath.Join(c.Dir, filepath.Join(parts...)) }

func (c Config) say(format string, args ...any) { fmt.Fprintf(c.Err, "dev: "+format+"\n", args...) }

// A lockedWriter lets the loop and the server share an output.
type lockedWriter struct {
	mu *sync.Mutex
	w  io.Writer
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// Once brings all that is generated up to date, and builds no server.
func Once(ctx context.Context, c Config) error {
	c, err := c.checked()
	if err != nil {
		return err
	}
	return newBuilder(c, "").build(ctx)
}

type loop struct {
	*builder
	tabs   *reloader
	server *process // nil while none runs
	// What the server was started from, and what the tabs have.
	started, shown digest
	failure        error // of the last round
}

// Run serves the project until ctx ends. It leaves no process behind.
func Run(ctx context.Context, c Config) error {
	c, err := c.checked()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "evenstep-dev-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	watcher, err := newWatcher(c)
	if err != nil {
		return err
	}
	defer watcher.Close()
	l := &loop{builder: newBuilder(c, filepath.Join(scratch, executable("next")))}
	if l.tabs, err = newReloader(); err != nil {
		return err
	}
	defer l.tabs.close()
	defer l.stopServer()

	c.say("building, which takes longest the first time")
	for {
		err := l.round(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, wasmbuild.ErrNoGo):
			return err
		case err == nil, errors.Is(err, l.failure):
		case l.server != nil && l.server.running():
			c.say("%v\ndev: the last good server goes on", err)
		default:
			c.say("%v\ndev: waiting for a change", err)
		}
		l.failure = err
		if err := watcher.wait(ctx, l.embedded); err != nil {
			return err
		}
	}
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

func (l *loop) round(ctx context.Context) error {
	began := time.Now()
	if err := l.build(ctx); err != nil {
		return err
	}
	did := l.takeDone()
	if l.failure != nil && len(did) == 0 {
		did = append(did, "the error is gone")
	}
	restart := l.started != l.compile.good
	if restart {
		if err := l.restart(); err != nil {
			return err
		}
		did = append(did, "started the server")
	}
	if public := l.publicFiles(); restart || public != l.shown {
		l.shown = public
		l.tabs.reload()
		did = append(did, "reloaded the tabs")
	}
	if len(did) > 0 {
		l.say("%s (%.1f s)", strings.Join(did, ", "), time.Since(began).Seconds())
	}
	return nil
}

func (l *loop) restart() error {
	l.stopServer()
	// The next build must not write to a file that runs.
	running := filepath.Join(filepath.Dir(l.output), executable("server"))
	if err := wholefile.Rename(l.output, running); err != nil {
		return err
	}
	l.started = l.compile.good
	cmd := command(l.Dir, running, l.Args...)
	cmd.Env = append(cmd.Environ(), "EVENSTEP_RELOAD="+l.tabs.script)
	cmd.Stdout, cmd.Stderr = l.Out, l.Err
	var err error
	l.server, err = start(cmd, func(state *os.ProcessState) {
		l.say("the server ended (%v); a change to its code starts it again", state)
	})
	return err
}

func (l *loop) stopServer() {
	if l.server != nil {
		l.server.stop()
		l.server = nil
	}
}
