package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/localfleet"
)

// A scenario is the faults, one after another.
type scenario struct {
	fleet  *localfleet.Fleet
	crowd  *crowd
	report *report

	deployBegan, deployEnded time.Time
}

func (s *scenario) play(ctx context.Context) error {
	if err := s.crowd.awaitBack(ctx, began); err != nil {
		return fmt.Errorf("before any fault: %w", err)
	}
	say("%d fighters and %d shoppers are playing", fighters, shoppers)
	// Each victim is the one whose death hurts most.
	for _, target := range []struct {
		kind   string
		among  []*localfleet.Process
		chosen func(*localfleet.Process) bool
	}{
		{"nats", s.fleet.NATS, func(p *localfleet.Process) bool { return p.Status().Leads }},
		{"gateway", s.fleet.Gateways, func(p *localfleet.Process) bool { return has(ctx, p, "sessions") >= fighters/2 }},
		{"game", s.fleet.Games, func(p *localfleet.Process) bool { return has(ctx, p, towns) > 0 }},
	} {
		var victim *localfleet.Process
		if err := await(ctx, patience, func() error {
			if i := slices.IndexFunc(target.among, target.chosen); i >= 0 && s.crowd.matches.running(time.Now()) > 0 {
				victim = target.among[i]
				return nil
			}
			return fmt.Errorf("no %s process was worth killing, or no match ran", target.kind)
		}); err != nil {
			return err
		}
		if err := s.kill(ctx, target.kind, victim); err != nil {
			return fmt.Errorf("after the kill of %s: %w", victim.Name, err)
		}
	}
	return s.deploy(ctx)
}

// kill restarts its victim only when the others have coped without it.
func (s *scenario) kill(ctx context.Context, kind string, victim *localfleet.Process) error {
	if err := s.crowd.vanish(ctx); err != nil {
		return err
	}
	if !victim.Kill() {
		return errors.New("it had died by itself")
	}
	s.report.Kills++
	say("SIGKILL %s", victim.Name)
	killed := time.Now()
	if err := s.crowd.awaitBack(ctx, killed); err != nil {
		return err
	}
	s.report.BackAfter[kind] = seconds(time.Since(killed))
	say("everyone is back")
	if err := s.probeRooms(ctx); err != nil {
		return err
	}
	return start(ctx, victim)
}

func start(ctx context.Context, p *localfleet.Process) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return p.Start(ctx)
}

func (s *scenario) deploy(ctx context.Context) error {
	// So that no match which a kill has doomed is laid at the deploy's door.
	doomed := time.Now().Add(-fightTime)
	if err := await(ctx, patience, func() error {
		if n := s.crowd.matches.running(doomed); n > 0 {
			return fmt.Errorf("%d matches from before the deploy never ended", n)
		}
		return nil
	}); err != nil {
		return err
	}
	s.deployBegan = time.Now()
	defer func() { s.deployEnded = time.Now() }()
	for _, p := range s.fleet.All() {
		if err := s.restart(ctx, p); err != nil {
			return fmt.Errorf("in the deploy: %w", err)
		}
	}
	if err := s.crowd.awaitBack(ctx, time.Now()); err != nil {
		return fmt.Errorf("after the deploy: %w", err)
	}
	say("the deploy is done")
	return s.probeRooms(ctx)
}

func (s *scenario) restart(ctx context.Context, p *localfleet.Process) error {
	own := 0
	if err := await(ctx, patience, func() error {
		if slices.Contains(s.fleet.Games, p) {
			if own = has(ctx, p, fights); own == 0 {
				return fmt.Errorf("no match came to %s", p.Name)
			}
		} else if s.crowd.matches.running(time.Now()) == 0 {
			return errors.New("no match ran")
		}
		return nil
	}); err != nil {
		return err
	}
	if p.Status().PID == 0 {
		return fmt.Errorf("%s had died by itself", p.Name)
	}
	say("SIGTERM %s, with %d matches running", p.Name, s.crowd.matches.running(time.Now()))
	s.report.MatchesDrained += own
	draining, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := p.Drain(draining); err != nil {
		return err
	}
	s.report.Restarts++
	return start(ctx, p)
}

// audit ends the load, and holds what the clients were told against what is there.
func (s *scenario) audit(ctx context.Context) error {
	errs := []error{s.crowd.vanish(ctx), s.crowd.rest(ctx)}
	s.crowd.matches.count(s.report, s.deployBegan, s.deployEnded)
	s.report.SeatsMoved = int(s.crowd.moves.Load())
	errs = append(errs, s.crowd.settle(ctx, s.report))
	say("mail and wallets are counted")
	return errors.Join(append(errs, s.awaitEmpty(ctx))...)
}
