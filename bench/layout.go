package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/evenstep/evenstep/bench/internal/dialect"
)

// A role is a process's part in a fleet, as the program node takes it.
type role string

const (
	gatewayRole role = "gateway"
	gameRole    role = "game"
	natsRole    role = "nats"
)

// A layout is the processes behind one gateway. All share the servers' core.
type layout struct {
	gameNodes int
	natsApart bool // otherwise the first game node embeds it
}

func nodes(l layout) *server {
	return &server{name: "node", build: buildGo, newClient: dialect.Evenstep, layout: &l}
}

// startFleet starts the gateway last, which answers once every node is ready.
func (r *runner) startFleet(t trial, m *meter) (err error) {
	if m.store, err = os.MkdirTemp("", "evenstep-bench-"); err != nil {
		return err
	}
	var roles []role
	if t.server.layout.natsApart {
		roles = append(roles, natsRole)
	}
	for range t.server.layout.gameNodes {
		roles = append(roles, gameRole)
	}
	count, where := 0, "--store="+m.store
	for _, role := range append(roles, gatewayRole) {
		name := t.row + "." + string(role)
		if role != natsRole {
			count++
		}
		if role == gameRole && count > 1 {
			name += strconv.Itoa(count)
		}
		p := &process{role: role, probed: role != natsRole}
		if err := r.start(t, m, p, name, "--role="+string(role), "--nodes="+strconv.Itoa(count), where); err != nil {
			return fmt.Errorf("starting %s: %w", role, err)
		}
		where = "--nats=" + m.all[0].Addr.String()
	}
	return nil
}

// split shares out a figure among the roles, as they spent the window's CPU time.
func (m *meter) split(s sample, whole column, parts map[role]column) {
	for _, p := range m.all {
		s[parts[p.role]] += s[whole] * p.spent.Seconds() / m.cpu.Seconds()
	}
}
