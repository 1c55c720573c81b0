package devloop

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"
)

// grace is how long a process has to end by itself.
const grace = 3 * time.Second

// A process dies with this one, however that ends, and so do its children.
type process struct {
	cmd      *exec.Cmd
	stopping atomic.Bool
	ended    chan struct{}
}

func command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.WaitDelay = time.Second // a child may hold its output open
	return cmd
}

// start calls onEnd, unless that is nil, if the process ends without being stopped.
func start(cmd *exec.Cmd, onEnd func(*os.ProcessState)) (*process, error) {
	killAll, err := startTethered(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // ProcessState tells
		killAll()
		if onEnd != nil && !p.stopping.Load() {
			onEnd(cmd.ProcessState)
		}
	}()
	return p, nil
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) stop() {
	p.stopping.Store(true)
	if askToEnd(p.cmd.Process) == nil {
		select {
		case <-p.ended:
		case <-time.After(grace):
		}
	}
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// output runs a tool. If that fails, the error is what it printed.
func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := start(cmd, nil)
	if err != nil {
		return nil, err
	}
	select {
	case <-p.ended:
	case <-ctx.Done():
		p.stop()
		return nil, ctx.Err()
	}
	if !cmd.ProcessState.Success() {
		return nil, errors.New(cmp.Or(strings.TrimSpace(stdout.String()+stderr.String()), cmd.ProcessState.String()))
	}
	return stdout.Bytes(), nil
}
