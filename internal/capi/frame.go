package capi

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

// states keeps the two states on display, since a game draws several frames of
// each tick, and encoding a past state takes a snapshot and two restores.
type states struct {
	of                [4]uint64
	previous, current C.evenstep_bytes
	memory            arena
	scratch           []byte
}

// encode gives nothing for a module that has failed, which the outcome reports.
func (s *states) encode(e *rollback.Engine, at rollback.Moment, to *arena) C.evenstep_bytes {
	encoded, err := e.Encode(s.scratch[:0], at)
	if err != nil {
		return put(to, "")
	}
	s.scratch = encoded
	return put(to, encoded)
}

func (s *states) update(e *rollback.Engine, resyncs uint64) {
	if now := [4]uint64{e.Displayed(), e.Confirmed(), e.Stats().Rollbacks, resyncs}; now != s.of || s.current.data == nil {
		s.memory.reset()
		s.of, s.previous, s.current = now, s.encode(e, rollback.Previous, &s.memory), s.encode(e, rollback.Current, &s.memory)
	}
}

func exportEvent(a *arena, e sim.Event, status rollback.Status) C.evenstep_sim_event {
	return C.evenstep_sim_event{
		tick: C.uint64_t(e.ID.Tick), hash: C.uint64_t(e.ID.Hash), ordinal: C.uint32_t(e.ID.Ordinal),
		kind: C.uint16_t(e.Kind), status: C.uint8_t(status), is_final: C.uint8_t(flag(e.Final, 1)), data: put(a, e.Data),
	}
}

//export evenstep_battle_frame
func evenstep_battle_frame(handle C.evenstep_battle, out *C.evenstep_frame) C.evenstep_status {
	return withMatch(handle, func(m *match, a *arguments) error {
		to := sized(a, "frame", out)
		if a.err != nil {
			return a.err
		}
		f, engine := m.match.Frame(), m.core.Engine()
		m.frame.reset()
		events, notices := array[C.evenstep_sim_event](&m.frame, len(f.Events)), array[C.evenstep_notice](&m.frame, len(f.Notices))
		for i, e := range f.Events {
			events[i] = exportEvent(&m.frame, e.Event, e.Status)
		}
		for i, n := range f.Notices {
			notices[i] = C.evenstep_notice{id: C.uint64_t(n.ID), tick: C.uint64_t(n.Tick), kind: C.uint32_t(n.Kind), fate: C.uint32_t(n.Fate)}
		}
		m.states.update(engine, m.match.Stats().Resyncs)
		write(to, C.evenstep_frame{
			phase: C.uint32_t(f.Phase), tick: C.uint64_t(f.Tick), blend: C.double(f.Blend), progress: C.double(f.Progress),
			previous: m.states.previous, current: m.states.current,
			mispredicted: m.states.encode(engine, rollback.Mispredicted, &m.frame), corrected: m.states.encode(engine, rollback.Corrected, &m.frame),
			events: unsafe.SliceData(events), event_count: C.size_t(len(events)),
			notices: unsafe.SliceData(notices), notice_count: C.size_t(len(notices)),
		})
		return nil
	})
}

//export evenstep_battle_get_stats
func evenstep_battle_get_stats(handle C.evenstep_battle, out *C.evenstep_battle_stats) C.evenstep_status {
	return withMatch(handle, func(m *match, a *arguments) error {
		to := sized(a, "stats", out)
		if a.err != nil {
			return a.err
		}
		s := m.match.Stats()
		write(to, C.evenstep_battle_stats{
			prediction: C.uint32_t(s.Prediction), delay: C.uint32_t(s.Delay),
			last_rollback: C.uint32_t(s.LastRollback), max_prediction: C.uint32_t(s.MaxPrediction),
			confirmed: C.uint64_t(s.Confirmed), displayed: C.uint64_t(s.Displayed), hash: C.uint64_t(s.Hash), hash_ticks: C.uint64_t(s.HashTicks),
			rollbacks: C.uint64_t(s.Rollbacks), resimulated: C.uint64_t(s.Resimulated), frozen: C.uint64_t(s.Frozen),
			inputs: C.uint64_t(s.Inputs), late: C.uint64_t(s.Late), lead: C.double(s.Lead), resyncs: C.uint64_t(s.Resyncs),
			commands_run: C.uint64_t(s.CommandsRun), commands_dropped: C.uint64_t(s.CommandsDropped), malformed: C.uint64_t(s.Malformed),
		})
		return nil
	})
}

//export evenstep_battle_outcome
func evenstep_battle_outcome(handle C.evenstep_battle, out *C.evenstep_outcome) C.evenstep_status {
	return withMatch(handle, func(m *match, a *arguments) error {
		to := sized(a, "outcome", out)
		if a.err != nil {
			return a.err
		}
		if m.core.Phase() != player.Over {
			return fail(errState, "no frame has been EVENSTEP_OVER yet")
		}
		o, err := m.match.Outcome()
		if err != nil {
			return err
		}
		if m.outcome == nil {
			m.outcome = &C.evenstep_outcome{
				ending: C.uint32_t(o.Ending), ticks: C.uint64_t(o.Ticks), hash: C.uint64_t(o.Hash),
				result: exportEvent(&m.lasting, o.Result, rollback.Confirmed),
			}
		}
		write(to, *m.outcome)
		return nil
	})
}
