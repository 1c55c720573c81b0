package localfleet

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// TokenVariable holds the secret for NATS, which a command line would show to anyone.
const TokenVariable = "EVENSTEP_NATS_TOKEN"

// A Status is what a process last said of itself. It is zero while the process is down.
type Status struct {
	PID   int `json:"-"`
	Ready bool
	// Addr is for a gateway's players or a NATS server's clients.
	Addr, Admin string
	// Leads is set on the NATS server that leads its cluster.
	Leads bool
}

// A Process is one member of a fleet, through all its restarts. Its methods are
// safe for concurrent use, except that Start needs it to be down.
type Process struct {
	Name string

	command, token string
	args           []string
	log            *sharedLog

	mu     sync.Mutex
	run    *run // the newest
	status Status
}

// A run is one life of a Process.
type run struct {
	cmd    *exec.Cmd
	tether io.Writer
	ready  chan struct{}
	done   chan struct{}
	err    error // set before done is closed
}

// Start returns when the process is ready. After an error it is down.
func (p *Process) Start(ctx context.Context) error {
	r := &run{cmd: exec.Command(p.command, p.args...), ready: make(chan struct{}), done: make(chan struct{})}
	r.cmd.Env = append(os.Environ(), TokenVariable+"="+p.token, "EVENSTEP_NATS_USER=", "EVENSTEP_NATS_PASSWORD=")
	r.cmd.SysProcAttr = ownGroup()
	var stdout, stderr io.Reader
	var err error
	if r.tether, err = r.cmd.StdinPipe(); err == nil {
		if stdout, err = r.cmd.StdoutPipe(); err == nil {
			stderr, err = r.cmd.StderrPipe()
		}
	}
	if err == nil {
		err = r.cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	p.mu.Lock()
	p.run, p.status = r, Status{PID: r.cmd.Process.Pid}
	p.mu.Unlock()
	go p.follow(r, stdout, stderr)
	select {
	case <-r.ready:
		return nil
	case <-r.done:
		return fmt.Errorf("%s ended as it started (%v); its log says why", p.Name, r.cmd.ProcessState)
	case <-ctx.Done():
		p.Kill()
		return fmt.Errorf("%s did not become ready: %w", p.Name, context.Cause(ctx))
	}
}

func (p *Process) follow(r *run, stdout, stderr io.Reader) {
	var logging sync.WaitGroup
	logging.Go(func() {
		for lines := bufio.NewReader(stderr); ; {
			line, err := lines.ReadString('\n')
			if line != "" {
				p.log.print(p.Name, strings.TrimRight(line, "\r\n"))
			}
			if err != nil {
				return
			}
		}
	})
	ready := sync.OnceFunc(func() { close(r.ready) })
	for reports := json.NewDecoder(stdout); ; {
		status := Status{PID: r.cmd.Process.Pid}
		if reports.Decode(&status) != nil {
			break
		}
		if p.setStatus(status); status.Ready {
			ready()
		}
	}
	logging.Wait()
	r.err = r.cmd.Wait()
	p.setStatus(Status{})
	close(r.done)
}

func (p *Process) setStatus(status Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = status
}

// Status returns the newest.
func (p *Process) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// running returns nil while the process is down.
func (p *Process) running() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status.PID == 0 {
		return nil
	}
	return p.run
}

// Wait returns how the process ended, once it has. It must have been started.
func (p *Process) Wait(ctx context.Context) (*os.ProcessState, error) {
	p.mu.Lock()
	r := p.run
	p.mu.Unlock()
	select {
	case <-r.done:
		return r.cmd.ProcessState, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Kill sends SIGKILL, and waits. It reports whether there was a process to kill.
func (p *Process) Kill() bool {
	r := p.running()
	if r == nil {
		return false
	}
	err := r.cmd.Process.Kill()
	<-r.done
	return err == nil
}

// Drain sends SIGTERM, and waits for the process to exit with 0. If ctx ends first
// it kills it.
func (p *Process) Drain(ctx context.Context) error {
	r := p.running()
	if r == nil {
		return nil
	}
	if r.cmd.Process.Signal(syscall.SIGTERM) != nil { // Windows has no such thing
		_, _ = r.tether.Write([]byte{'\n'})
	}
	select {
	case <-r.done:
		if r.err != nil {
			return fmt.Errorf("%s did not drain cleanly: %w", p.Name, r.err)
		}
		return nil
	case <-ctx.Done():
		p.Kill()
		return fmt.Errorf("%s had not drained in time, and was killed", p.Name)
	}
}
