package p2p

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/peerplay"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

const (
	// linger is how long an ended match waits for clients to get its last inputs.
	linger    = 10 * time.Second
	umpireGap = 100 * time.Millisecond
)

// A room is a match's state. It belongs to the loop of its evenstep.Room.
type room struct {
	*evenstep.Room
	kind    *Kind
	match   *Match
	options Options
	rules   lockstep.Rules
	seats   []seat // by place

	taken   chan bool // tells Start, once, whether every client took the offer
	decided bool
	umpire  *peerplay.Umpire // nil unless they did
	began   time.Time

	faults         []Fault
	stopRerun      context.CancelFunc
	endedAt        time.Time
	ended, closing bool
}

// A seat is one place's player.
type seat struct {
	member  *evenstep.Member // nil before they join and after they leave
	offered bool             // and has yet to answer
	key     []byte
	left    bool
	links   [MaxPlayers]link // by peer
}

func (r *room) place(m *evenstep.Member) int { return slices.Index(r.options.Roster, m.UserID()) }

func (r *room) post(fn func()) {
	inside.RoomOf(r.Room).Post(func(any) {
		defer r.guard()
		fn()
	})
}

func (r *room) join(m *evenstep.Member) error {
	place := r.place(m)
	if place < 0 || r.decided {
		return wire.ErrRoomLocked // every member knows the invite code
	}
	r.seats[place].member = m
	r.offer(place)
	return nil
}

func (r *room) back(m *evenstep.Member, fresh bool) {
	defer r.guard()
	if fresh {
		r.offer(r.place(m))
	}
}

func (r *room) offer(place int) {
	if r.seats[place].offered, r.seats[place].key = true, nil; r.umpire != nil {
		r.umpire.Mute(place)
	}
	var w lockstep.Writer
	(&lockstep.Start{Identity: r.kind.description.Identity, Rules: r.rules, Seed: r.options.Seed, Data: r.options.Data, Place: place}).Write(&w)
	r.send(place, &syspb.PeerOffer{Version: peerplay.Version, Kind: r.kind.config.Name, Start: w.Bytes()})
}

func (r *room) hello(m *evenstep.Member, msg *syspb.PeerHello) error {
	defer r.guard()
	place := r.place(m)
	s := &r.seats[place]
	var build lockstep.Report
	if !s.offered || build.Read(msg.Build) != nil || build.Kind != lockstep.KindReady {
		return r.refuse("malformed", wire.ErrBadBody)
	}
	if err := r.kind.description.Identity.Check(build.Identity); err != nil {
		if r.decline(); r.umpire != nil { // a relayed match can send it the module, or say why not
			m.Kick(wire.ErrWrongBuild.With("cause", err))
		}
		return r.refuse("wrong_build", nil)
	}
	switch s.offered, s.key = false, msg.Key; {
	case r.umpire != nil:
		r.introduce(place)
	case !r.decided && !slices.ContainsFunc(r.seats, func(s seat) bool { return s.key == nil }):
		r.begin()
	}
	return nil
}

// decline leaves the match to the relay, unless it has begun.
func (r *room) decline() {
	if !r.decided {
		r.decided = true
		r.taken <- false
		r.Close()
	}
}

func (r *room) begin() {
	k := r.kind
	r.umpire, r.began = peerplay.NewUmpire(peerplay.Config{
		Match: r.match.id, Rules: r.rules, Exclusive: k.description.Exclusive, Seed: r.options.Seed,
		LoadTimeout: int64(k.config.LoadTimeout), StallTimeout: int64(k.config.StallTimeout), MaxDuration: int64(k.config.MaxDuration),
		Send:      func(place int, state *syspb.PeerState) { r.send(place, state) },
		OnStall:   func(int) { k.series.count(k.series.stalls) },
		OnOffence: r.offence,
	}), time.Now()
	r.decided = true
	k.matches.Store(r.match.id, r.match)
	k.series.count(k.series.started, "peers")
	r.taken <- true
	r.drawSecrets()
	for place := range r.seats {
		r.introduce(place)
	}
	r.Every(umpireGap, r.advance)
}

func (r *room) advance() {
	defer r.guard()
	r.umpire.Advance(int64(time.Since(r.began)))
	r.settle()
	away := func(s seat) bool { return s.member != nil && s.member.Away() }
	if r.ended && (r.umpire.Drained() && !slices.ContainsFunc(r.seats, away) || time.Since(r.endedAt) > linger) {
		r.Close()
	}
}

func (r *room) report(m *evenstep.Member, msg *syspb.PeerReport) error {
	defer r.guard()
	place := r.place(m)
	if r.umpire == nil || r.umpire.Report(place, msg) != nil {
		return r.refuse("malformed", wire.ErrBadBody)
	}
	r.notePaths(place, msg.Paths)
	r.settle()
	return nil
}

func (r *room) offence(place int, offence peerplay.Offence, tick uint64, expelled bool) {
	reason, user := wire.ErrUnsteady, r.options.Roster[place]
	if offence != peerplay.Unsteady {
		if reason = wire.ErrFoulPlay; offence == peerplay.WrongState {
			reason = wire.ErrOutOfStep
		}
		r.faults = append(r.faults, Fault{user, place, Offence(offence), tick})
		r.postFault(r.faults[len(r.faults)-1])
		r.kind.series.count(r.kind.series.faults, Offence(offence).String())
		r.log(slog.LevelWarn, "a player among peers is at fault", "user", user, "offence", Offence(offence).String(), "tick", tick)
	} else {
		_ = r.refuse("unsteady", nil)
	}
	if expelled {
		r.seats[place].left = true
		r.kick(place, reason)
	}
}

func (r *room) kick(place int, reason *wire.Error) {
	if m := r.seats[place].member; m != nil {
		m.Kick(reason)
	}
}

func (r *room) leave(m *evenstep.Member, reason error) {
	defer r.guard()
	s, shutdown := &r.seats[r.place(m)], errors.Is(reason, wire.ErrShutdown)
	switch s.member = nil; {
	case r.umpire == nil:
		r.decline()
	case !shutdown:
		s.left = true
		r.umpire.Leave(r.place(m))
		r.settle()
	case !r.umpire.Claimed(): // else the Close hook looks for the result
		r.breakOff(battle.Shutdown, nil)
	}
}

func (r *room) close(ctx context.Context) error {
	if r.closing = true; r.umpire == nil {
		r.decline()
		return nil
	}
	r.settleNow(ctx)
	r.release()
	return nil
}

// guard keeps the promise of an outcome through a panic, after which the room
// runs no hook.
func (r *room) guard() {
	if v := recover(); v != nil {
		if r.closing = true; r.umpire == nil {
			r.decline()
		} else {
			r.breakOff(battle.Failed, fmt.Errorf("p2p: the room panicked: %v", v))
			r.release()
		}
		panic(v)
	}
}

// send fails only if the server's limit on a message is below the match's needs.
func (r *room) send(place int, msg wire.Message) {
	var reason *wire.Error
	if m := r.seats[place].member; m != nil && errors.As(m.Send(msg), &reason) {
		r.log(slog.LevelWarn, "a message of a match among peers cannot be sent", "user", m.UserID(), "error", reason)
		m.Kick(reason)
	}
}

func (r *room) refuse(reason string, err error) error {
	r.kind.series.count(r.kind.series.refused, reason)
	return err
}

func (r *room) log(level slog.Level, message string, args ...any) {
	r.kind.inside.Log().Sample(level, message, append(args, "kind", r.kind.config.Name, "match", r.match.id)...)
}
