package capi

// #include "bridge.h"
import "C"

import (
	"bytes"
	"cmp"
	"context"
	"sync"

	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/internal/bytematch"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/sim"
)

type match struct {
	named
	session *session // nil offline

	mu      sync.Mutex
	match   *battle.Match[bytematch.Opaque, bytematch.Opaque] // nil once released
	core    *player.Player
	info    C.evenstep_battle_info
	outcome *C.evenstep_outcome
	lasting arena // info's and outcome's
	frame   arena
	states  states
}

func newMatch(opened any, s *session) *match {
	m := &match{session: s, match: opened.(*battle.Match[bytematch.Opaque, bytematch.Opaque]), core: bytematch.Core(opened)}
	setup := m.match.Setup()
	m.info = C.evenstep_battle_info{
		place: C.int32_t(m.match.Place()), players: C.uint32_t(setup.Players), tick_rate: C.uint32_t(m.match.TickRate()),
		seed: C.uint64_t(setup.Seed), layout: C.uint64_t(m.core.Description().Identity.Layout), data: put(&m.lasting, setup.Data),
	}
	if s != nil {
		m.info.seat = s.handleOf(m.match.Seat())
	}
	return m
}

func (m *match) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if seat := m.match.Seat(); seat != nil && m.core.Phase() != player.Over {
		go func() { _ = seat.Leave(context.Background()) }() // it can only fail if the seat is lost anyway
	}
	m.core.Engine().Close()
	m.match = nil
	m.lasting.release()
	m.frame.release()
	m.states.memory.release()
}

// withMatch runs fn with the match's mu held.
func withMatch(handle C.evenstep_battle, fn func(*match, *arguments) error) C.evenstep_status {
	return guard(func() error {
		var a arguments
		m := find[*match](&a, "a battle", handle)
		if a.err != nil {
			return a.err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.match == nil {
			return stale(handle)
		}
		return fn(m, &a)
	})
}

//export evenstep_battle_listen
func evenstep_battle_listen(handle C.evenstep_session, game C.evenstep_program, given C.in_battle_options) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		var o C.evenstep_battle_options
		p := find[*program](&a, "a program", game)
		if given != nil {
			o = read(&a, "options", (*C.evenstep_battle_options)(given))
		}
		a.flags("options", o.flags, C.EVENSTEP_INTERPRET|C.EVENSTEP_HOT_UPDATE|C.EVENSTEP_NO_UPLOAD|peerFlags)
		options := battle.Options{
			Kind: a.text("kind", o.kind), MaxPrediction: int(o.max_prediction), MaxSteps: int(o.max_steps),
			MinDelay: int(o.min_delay), MaxDelay: int(o.max_delay), NoUpload: o.flags&C.EVENSTEP_NO_UPLOAD != 0,
		}
		if o.flags&C.EVENSTEP_HOT_UPDATE != 0 {
			options.Load = func(module []byte) (sim.Program, error) { return loadModule(module, o.flags) }
		}
		a.tuning(options)
		listening := a.withPeers(options, o.flags)
		if a.err != nil {
			return a.err
		}
		return s.beforeConnect(func() error {
			kind := cmp.Or(options.Kind, p.name)
			if s.listening[kind] {
				return fail(errState, "the session listens for %q already", kind)
			}
			s.listening[kind] = true
			bytematch.Listen(s.client, p.Program, p.name, listening, s.seated)
			return nil
		})
	})
}

// tuning refuses now what would otherwise cost the player their first match.
func (a *arguments) tuning(o battle.Options) {
	const maxPrediction, maxSteps, maxDelay = 64, 1024, 60
	switch {
	case o.MaxPrediction < 0 || o.MaxPrediction > maxPrediction:
		a.refuse("max_prediction is %d; use up to %d, or 0", o.MaxPrediction, maxPrediction)
	case o.MaxSteps < 0 || o.MaxSteps > maxSteps:
		a.refuse("max_steps is %d; use up to %d, or 0", o.MaxSteps, maxSteps)
	case o.MaxDelay < 0 || o.MaxDelay > maxDelay || o.MinDelay > cmp.Or(o.MaxDelay, maxDelay):
		a.refuse("min_delay is %d and max_delay %d; neither may be over %d, nor the first over the second", o.MinDelay, o.MaxDelay, maxDelay)
	}
}

func (s *session) seated(opened any, err error) {
	e := event{kind: C.EVENSTEP_EVENT_BATTLE, err: err}
	if err == nil {
		m := newMatch(opened, s)
		if s.adopt(&m.named, m) != nil {
			m.release()
			return
		}
		e.battle, e.seat = m.handle, m.info.seat
	}
	s.queue.push(e)
}

//export evenstep_battle_offline
func evenstep_battle_offline(
	game C.evenstep_program, seed C.uint64_t, players C.uint32_t, data C.in_data, size C.size_t, tickRate C.uint32_t, out *C.evenstep_battle,
) C.evenstep_status {
	return guard(func() error {
		a := arguments{roomForHandle()}
		result(&a, "battle", out)
		p := find[*program](&a, "a program", game)
		setup := sim.Setup{Seed: uint64(seed), Players: int32(players), Data: bytes.Clone(a.body("data", data, size))}
		if players < 1 || players > lockstep.MaxPlayers || tickRate > lockstep.MaxRate {
			a.refuse("a battle has 1 to %d players and up to %d ticks a second, not %d and %d", lockstep.MaxPlayers, lockstep.MaxRate, players, tickRate)
		}
		if a.err != nil {
			return a.err
		}
		opened, err := bytematch.Offline(p.Program, setup, int(tickRate))
		if err != nil {
			return err
		}
		m := newMatch(opened, nil)
		m.register(m)
		*out = m.handle
		return nil
	})
}

//export evenstep_battle_release
func evenstep_battle_release(handle C.evenstep_battle) C.evenstep_status {
	return guard(func() error {
		var a arguments
		m := find[*match](&a, "a battle", handle)
		if a.err != nil {
			return a.err
		}
		if m.session != nil {
			return m.session.disown(handle)
		}
		if err := forget(handle); err != nil {
			return err
		}
		m.release()
		return nil
	})
}

//export evenstep_battle_get_info
func evenstep_battle_get_info(handle C.evenstep_battle, out *C.evenstep_battle_info) C.evenstep_status {
	return withMatch(handle, func(m *match, a *arguments) error {
		if to := sized(a, "info", out); a.err == nil {
			write(to, m.info)
		}
		return a.err
	})
}

//export evenstep_battle_set_held
func evenstep_battle_set_held(handle C.evenstep_battle, p C.in_data, size C.size_t) C.evenstep_status {
	return withMatch(handle, func(m *match, a *arguments) error {
		if held := a.body("input", p, size); a.err == nil {
			return m.core.SetHeld(held)
		}
		return a.err
	})
}

//export evenstep_battle_command
func evenstep_battle_command(handle C.evenstep_battle, kind C.uint16_t, p C.in_numbers, count C.size_t, out *C.uint64_t) C.evenstep_status {
	return withMatch(handle, func(m *match, a *arguments) error {
		var all [4]int64
		for i, n := range borrow(a, "arguments", (*C.int64_t)(p), count, len(all)) {
			all[i] = int64(n)
		}
		if a.err != nil {
			return a.err
		}
		id, err := m.core.Command(uint16(kind), all)
		if out != nil {
			*out = C.uint64_t(id)
		}
		return err
	})
}
