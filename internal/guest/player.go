package guest

import (
	"errors"
	"iter"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/unpack"
	"github.com/evenstep/evenstep/rollback"
)

// A seat is the player core, for an SDK.
type seat struct {
	core *player.Player

	// A module imports nothing but WASI, so it cannot call the host's poll hook.
	// A frame that polls is a coroutine instead, which yields each tick.
	resume    func() (uint64, bool)
	yield     func(uint64) bool
	now       int64
	suspended bool
}

var (
	errNoPlayer = errors.New("no player is open")
	errRequest  = errors.New("the request is malformed")
)

// PlayerOpen makes the instance's one player, from a BattleStart or offline.
func (g *Guest) PlayerOpen(reply, request []byte) ([]byte, error) {
	r := unpack.New(request)
	number := func() int { return int(int32(r.Uint32())) }
	o := player.Options{MaxPrediction: number(), MaxSteps: number(), MinDelay: number(), MaxDelay: number(), Poll: g.seat.poll}
	offline, rate, data := r.Uint8() != 0, number(), r.Bytes()
	var err error
	switch {
	case !r.Done():
		err = errRequest
	case g.seat.core != nil:
		err = errors.New("a player is already open")
	case offline:
		g.seat.core, err = g.openOffline(data, rate, o)
	default:
		g.seat.core, err = player.New(g.Program, data, o)
	}
	if err != nil {
		return nil, err
	}
	p := g.seat.core
	reply = unpack.AppendUint(unpack.AppendUint(reply, uint64(p.Place()), 4), uint64(p.Rules().Rate), 4)
	return appendError(abi.AppendSetup(reply, p.Setup()), p.Err()), nil
}

func (g *Guest) openOffline(data []byte, rate int, o player.Options) (*player.Player, error) {
	setup, err := abi.ParseSetup(append([]byte(nil), data...))
	if err != nil {
		return nil, err
	}
	return player.NewOffline(g.Program, setup, rate, o)
}

// PlayerReceive takes a message from the server. The player counts a bad one.
func (g *Guest) PlayerReceive(reply, request []byte) ([]byte, error) {
	if g.seat.core == nil {
		return nil, errNoPlayer
	}
	_ = g.seat.core.Receive(request)
	return reply, nil
}

// PlayerClose says that the seat has ended.
func (g *Guest) PlayerClose(reply, _ []byte) ([]byte, error) {
	if g.seat.core == nil {
		return nil, errNoPlayer
	}
	g.seat.core.Close()
	return reply, nil
}

func (g *Guest) PlayerHold(reply, request []byte) ([]byte, error) {
	if g.seat.core == nil {
		return nil, errNoPlayer
	}
	return reply, g.seat.core.SetHeld(request)
}

func (g *Guest) PlayerCommand(reply, request []byte) ([]byte, error) {
	r := unpack.New(request)
	kind := r.Uint16()
	var args [4]int64
	for i := range args {
		args[i] = int64(r.Uint64())
	}
	switch {
	case g.seat.core == nil:
		return nil, errNoPlayer
	case !r.Done():
		return nil, errRequest
	}
	id, err := g.seat.core.Command(kind, args)
	for refusal, known := range [...]error{nil, player.ErrNotPlaying, player.ErrExcluded, player.ErrTooMany} {
		if errors.Is(err, known) {
			return unpack.AppendUint(append(reply, byte(refusal)), id, 4), nil
		}
	}
	return nil, err
}

// PlayerState encodes the state of a rollback.Moment, if there is one.
func (g *Guest) PlayerState(reply, request []byte) ([]byte, error) {
	switch {
	case g.seat.core == nil || g.seat.core.Engine() == nil:
		return nil, errNoPlayer
	case len(request) != 1 || rollback.Moment(request[0]) > rollback.Corrected:
		return nil, errRequest
	}
	return g.seat.core.Engine().Encode(reply, rollback.Moment(request[0]))
}

// PlayerStats gives the figures, and how the match has ended if it has.
func (g *Guest) PlayerStats(reply, _ []byte) ([]byte, error) {
	p := g.seat.core
	if p == nil {
		return nil, errNoPlayer
	}
	s, end := p.Stats(), p.End()
	reply = appendWords(reply,
		s.Rollbacks, s.Resimulated, uint64(s.LastRollback), uint64(s.MaxPrediction), s.Confirmed, s.Displayed, s.HashTicks,
		s.Frozen, s.Inputs, s.Late, uint64(s.Prediction), uint64(s.Delay), s.CommandsRun, s.CommandsDropped, s.Malformed, s.Resyncs)
	reply = unpack.AppendUint(appendFixed(reply, s.Lead), s.Hash, 8)
	reply = unpack.AppendUint(appendWords(append(reply, byte(end.Ending)), end.Ticks), end.Hash, 8)
	reply = unpack.AppendBytes(unpack.AppendUint(reply, uint64(end.Kind), 2), []byte(end.Data))
	return appendError(reply, p.Err()), nil
}

func (s *seat) poll(tick uint64) {
	if s.suspended {
		s.yield(tick)
	}
}

// frameDone is yielded in place of a tick.
const frameDone = 1<<32 - 1

// advance runs a frame, or goes on with the one that is suspended, up to its
// next poll or its end.
func (s *seat) advance(now int64, polls bool) (tick uint64) {
	if !polls && !s.suspended {
		s.core.Frame(now)
		return frameDone
	}
	if s.resume == nil {
		// The coroutine ends with the instance.
		s.resume, _ = iter.Pull(func(yield func(uint64) bool) {
			for s.yield = yield; ; yield(frameDone) {
				s.core.Frame(s.now)
			}
		})
	}
	s.now, s.suspended = now, true
	tick, _ = s.resume()
	s.suspended = tick != frameDone
	return tick
}

// The flags of a frame's request.
const (
	wantPolls = 1 << iota
	wantReports
)

// PlayerFrame moves the match on, and drains all that the player has to tell.
func (g *Guest) PlayerFrame(reply, request []byte) ([]byte, error) {
	r, p := unpack.New(request), g.seat.core
	now, flags := int64(r.Uint64()), r.Uint8()
	switch {
	case p == nil:
		return nil, errNoPlayer
	case !r.Done() || now < 0:
		return nil, errRequest
	}
	tick := g.seat.advance(now, flags&wantPolls != 0)
	s := p.Stats()
	if reply = appendWords(reply, tick, s.Displayed, s.Rollbacks+s.Resyncs); tick != frameDone {
		return reply, nil
	}
	reply = appendFixed(appendFixed(append(reply, byte(p.Phase())), p.Progress()), p.Blend())

	events := p.TakeEvents()
	reply = appendWords(reply, uint64(len(events)))
	for i := range events {
		reply = append(abi.AppendEvent(reply, &events[i].Event), byte(events[i].Status))
	}
	notices := p.TakeNotices()
	reply = appendWords(reply, uint64(len(notices)))
	for _, n := range notices {
		reply = appendWords(reply, n.ID, uint64(n.Kind), uint64(n.Fate), n.Tick)
	}
	for flags&wantReports != 0 {
		report := p.TakeReport()
		if report == nil {
			break
		}
		reply = unpack.AppendBytes(reply, report)
	}
	return unpack.AppendBytes(appendWords(reply, 0), p.TakeInput()), nil
}

//go:noinline
func appendWords(buf []byte, words ...uint64) []byte {
	for _, w := range words {
		buf = unpack.AppendUint(buf, w, 4)
	}
	return buf
}

func appendFixed(buf []byte, v float64) []byte {
	return unpack.AppendUint(buf, uint64(int64(v*(1<<32))), 8)
}

func appendError(buf []byte, err error) []byte {
	if err == nil {
		return appendWords(buf, 0)
	}
	return unpack.AppendBytes(buf, []byte(err.Error()))
}
