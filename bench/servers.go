package main

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/load"
)

// A server is one contender's program. It takes --mode, --tick and --heartbeat,
// and prints the loopback address that it listens on.
type server struct {
	name      string // also its folder
	build     func(source, name string) (command []string, err error)
	newClient func(dialect.Work, netip.AddrPort, int) (load.Client, error)
	layout    *layout // nil for one process
}

var (
	floor    = &server{name: "floor", build: buildGo, newClient: dialect.Floor}
	evenstep = &server{name: "evenstep", build: buildGo, newClient: dialect.Evenstep}
	pitaya   = &server{name: "pitaya", build: buildGo, newClient: dialect.Pitaya}
	kcp      = &server{name: "kcp", build: buildGo} // only in lane, which has clients of its own
	colyseus = &server{name: "colyseus", build: buildNode, newClient: dialect.Colyseus}
)

func buildAll(source string, trials []trial) (map[string][]string, error) {
	commands := map[string][]string{}
	for _, t := range trials {
		if commands[t.server.name] != nil {
			continue
		}
		fmt.Fprintln(os.Stderr, "building", t.server.name)
		command, err := t.server.build(source, t.server.name)
		if err != nil {
			return nil, fmt.Errorf("building %s (-only can leave it out): %w", t.server.name, err)
		}
		commands[t.server.name] = command
	}
	return commands, nil
}

func buildGo(source, name string) ([]string, error) {
	binary := filepath.Join(source, ".build", name)
	return []string{binary}, runTool(filepath.Join(source, name), "go", "build", "-o", binary, ".")
}

// buildNode installs packages only when the lock file has changed.
func buildNode(source, name string) ([]string, error) {
	dir := filepath.Join(source, name)
	lock, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	if err != nil {
		return nil, err
	}
	stamp := filepath.Join(dir, "node_modules", ".installed-lock")
	if installed, err := os.ReadFile(stamp); err != nil || !bytes.Equal(installed, lock) {
		if err := runTool(dir, "npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"); err != nil {
			return nil, err
		}
		if err := os.WriteFile(stamp, lock, 0o600); err != nil {
			return nil, err
		}
	}
	return []string{"node", filepath.Join(dir, "dist", "server.js")}, runTool(dir, "npm", "run", "build")
}

func runTool(dir, tool string, args ...string) error {
	cmd := exec.Command(tool, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
