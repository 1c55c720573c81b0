// Package localfleet runs the demo as a cluster of real processes on loopback:
// three NATS servers, two gateways behind one address, and two game nodes.
// `evenstep cluster` and the chaos test share it.
//
// The processes are the evenstep command. Each says on standard output where it
// listens, and calls [Tether] so that none outlives the fleet.
package localfleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// stopTimeout is how long each kind of process is given to drain when all stop.
const stopTimeout = 30 * time.Second

// Config describes a fleet.
type Config struct {
	// Command is the path of the evenstep command.
	Command string
	// Data is the folder that the nodes share. Each NATS server has one below it.
	Data string
	// Front takes the players' connections. The fleet closes it.
	Front net.Listener
	// DemoFlags go to every gateway and game node.
	DemoFlags []string
	// Log gets the processes' lines, each after the name of its process.
	Log io.Writer
}

// A Fleet is the processes and their balancer.
type Fleet struct {
	NATS, Gateways, Games []*Process
	balancer              *balancer
}

// Start returns when every process is ready. After an error none is running.
func Start(ctx context.Context, config Config) (*Fleet, error) {
	f := new(Fleet)
	f.balancer = balance(config.Front, f.gatewayAddrs)
	err := f.plan(config)
	if err == nil {
		err = startAll(ctx, f.NATS)
	}
	// Game nodes first, so that the first player finds one.
	if err == nil {
		err = startAll(ctx, f.Games)
	}
	if err == nil {
		err = startAll(ctx, f.Gateways)
	}
	if err != nil {
		_ = f.Stop()
		return nil, err
	}
	f.balancer.start()
	return f, nil
}

func (f *Fleet) plan(config Config) error {
	const servers = 3
	// NATS alone keeps its ports over a restart, since the others are told them once.
	addrs, err := freeAddrs(2 * servers)
	if err != nil {
		return err
	}
	clients, routes := addrs[:servers], addrs[servers:]
	token, log := rand.Text(), &sharedLog{to: config.Log}
	process := func(name string, args ...string) *Process {
		return &Process{Name: name, command: config.Command, args: append(args, "--name", name, "--tethered"), token: token, log: log}
	}
	for i := range servers {
		name := fmt.Sprint("nats-", i+1)
		f.NATS = append(f.NATS, process(name, "nats-server",
			"--data", filepath.Join(config.Data, name), "--listen", clients[i], "--route", routes[i], "--peers", strings.Join(routes, ",")))
	}
	node := func(role string, number int) *Process {
		return process(fmt.Sprint(role, "-", number), slices.Concat([]string{
			"demo", "--role", role, "--nats", "nats://" + strings.Join(clients, ",nats://"),
			"--data", config.Data, "--listen", anyPort, "--admin", anyPort, "--bots", "0",
		}, config.DemoFlags)...)
	}
	f.Gateways = []*Process{node("gateway", 1), node("gateway", 2)}
	f.Games = []*Process{node("game", 1), node("game", 2)}
	return nil
}

const anyPort = "127.0.0.1:0"

func freeAddrs(n int) (addrs []string, _ error) {
	for range n {
		ln, err := net.Listen("tcp", anyPort)
		if err != nil {
			return nil, err
		}
		defer ln.Close()
		addrs = append(addrs, ln.Addr().String())
	}
	return addrs, nil
}

// startAll gives up on all when one fails: NATS servers would wait for each other.
func startAll(ctx context.Context, processes []*Process) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var all sync.WaitGroup
	for _, p := range processes {
		all.Go(func() {
			if err := p.Start(ctx); err != nil {
				fail(err)
			}
		})
	}
	all.Wait()
	return context.Cause(ctx)
}

// All returns every process.
func (f *Fleet) All() []*Process { return slices.Concat(f.NATS, f.Gateways, f.Games) }

func (f *Fleet) gatewayAddrs() (addrs []string) {
	for _, p := range f.Gateways {
		if status := p.Status(); status.Ready {
			addrs = append(addrs, status.Addr)
		}
	}
	return addrs
}

// Stop drains the gateways, then the game nodes, which without players wait for
// no match, and then NATS. It reports those that did not end cleanly.
func (f *Fleet) Stop() error {
	var errs []error
	for _, kind := range [][]*Process{f.Gateways, f.Games, f.NATS} {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		results := make(chan error)
		for _, p := range kind {
			go func() { results <- p.Drain(ctx) }()
		}
		for range kind {
			errs = append(errs, <-results)
		}
		cancel()
	}
	f.balancer.close()
	return errors.Join(errs...)
}

type sharedLog struct {
	mu sync.Mutex
	to io.Writer
}

func (l *sharedLog) print(name, line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintf(l.to, "%-9s | %s\n", name, line)
}
