// Package battle hosts matches that every client simulates in lockstep, with
// rollback. The server relays inputs, compares hashes, settles the result and
// records a replay.
//
// [Host] defines a kind of battle, and [Kind.Start] seats players in a match of
// it. They play with package client/battle. docs/battles.md is the guide, and
// docs/trust.md that to results, desyncs and updates.
//
// The package builds on the root package, sim and replay. It imports no client
// and no WebAssembly runtime.
package battle

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/handover"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// A Kind starts matches of one game. It is safe for concurrent use.
type Kind struct {
	srv     *evenstep.Server
	inside  inside.Server
	config  Config
	rooms   evenstep.RoomKind[room]
	series  series
	matches sync.Map // by id, from Start until the outcome
	sighted sync.Map // by id, those of other nodes that Find has returned
	lodgers sync.Map // by id

	clients *clients
	uploads uploads
	turns   chan struct{}  // of re-simulations
	calls   handover.Calls // of OnResult
	results sync.Map       // the ids of the stored ones that are this process's own
	watched sync.Map       // the ids of the marks that awaitRemains has
	survey  survey

	mu     sync.Mutex
	builds []*build // newest first
}

// Host defines a kind of battle, before the server serves. Like
// evenstep.DefineRoom it panics on a mistake in the definition.
func Host(srv *evenstep.Server, program sim.Program, config Config) *Kind {
	b, err := newBuild(program, config.Module)
	if err == nil {
		config.Name = cmp.Or(config.Name, b.Identity.Name)
		err = config.complete()
	}
	if err != nil {
		panic(fmt.Sprintf("battle: cannot host %q: %v", config.Name, err))
	}
	k := &Kind{
		srv: srv, inside: inside.ServerOf(srv), config: config, builds: []*build{b}, series: newSeries(srv, config.Name),
		turns: make(chan struct{}, config.Resimulations), calls: handover.NewCalls(),
	}
	k.clients = clientsOf(k)
	if config.Replays != nil && config.OnResult != nil {
		k.inside.OnStart(k.recoverResults)
	}
	k.rooms = evenstep.DefineRoom(srv, config.Name, evenstep.RoomConfig[room]{
		New: k.newRoom, Join: (*room).join, Leave: (*room).leave, Back: (*room).back, Tick: (*room).tick, Close: (*room).close,
		TickRate: config.TickRate, Capacity: MaxPlayers + config.Spectators, SeatHold: config.SeatHold, ServerOnly: true,
	})
	evenstep.On(k.rooms, (*room).report)
	evenstep.OnCall(k.rooms, (*room).fetch)
	k.inside.OnPacket(config.Name, (*syspb.BattleInput)(nil).WireType(), inside.PacketRoute{Handle: receiveInput, AtTick: true})
	k.serveNodes()
	k.showOnBoard()
	return k
}

// Options describe one match.
type Options struct {
	// Roster has the user id for each of the simulation's players, or "" for a
	// place that starts vacant. It has 1 to MaxPlayers places.
	Roster []string
	// Seed is that of sim.Setup. With 0 it is random.
	Seed uint64
	// Data is that of sim.Setup, up to MaxData bytes. Every client gets it.
	Data []byte
	// OnEnd runs before Config.OnEnd, and in the same way. In a cluster it runs on
	// the node that called Start, whose drain waits for it, and in no order with that.
	OnEnd func(*Match, Outcome)
	// OnLeave is told, in the same way, of each player who goes before the end.
	OnLeave func(*Match, Player)
}

// Start opens a match and seats its roster. In a cluster the match runs on the
// least loaded game node that has a version for them. On a room's loop, call it
// through Room.Go.
//
// After an error nothing has happened; a user without a session gives
// wire.ErrNoSession, a roster with no version in common wire.ErrWrongBuild, and a
// node that is leaving, or is without NATS or a game node, wire.ErrUnavailable.
// Otherwise the match will have exactly one outcome, possibly before Start
// returns. A user who then cannot be seated leaves on tick 0.
func (k *Kind) Start(ctx context.Context, options Options) (*Match, error) {
	if err := cmp.Or(ctx.Err(), check(options)); err != nil {
		return nil, err
	}
	roster, failures := make([]entrant, len(options.Roster)), make([]error, len(options.Roster))
	k.forRoster(options.Roster, func(place int, user string) { roster[place], failures[place] = k.entrant(ctx, user) })
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	if options.Seed == 0 {
		var random [8]byte
		_, _ = rand.Read(random[:]) // never fails
		options.Seed = binary.LittleEndian.Uint64(random[:])
	}
	if f := k.inside.Fleet(); f != nil {
		return k.place(ctx, f, options, roster)
	}
	return k.startHere(ctx, options, roster)
}

func check(o Options) error {
	switch {
	case len(o.Roster) > MaxPlayers || strings.Join(o.Roster, "") == "":
		return fmt.Errorf("battle: a roster has at least one user and at most %d places", MaxPlayers)
	case len(o.Data) > MaxData:
		return fmt.Errorf("battle: the set-up data has %d bytes; the most is %d", len(o.Data), MaxData)
	}
	for i, user := range o.Roster {
		if user != "" && slices.Contains(o.Roster[:i], user) {
			return fmt.Errorf("battle: the roster has the user %q twice", user)
		}
	}
	return nil
}

func (k *Kind) startHere(ctx context.Context, o Options, roster []entrant) (*Match, error) {
	builds := k.published()
	i, err := choose(versionsOf(builds), roster)
	if err != nil {
		return nil, err
	}
	return k.open(ctx, newID(k.self()), builds[i], o)
}

// open runs a match in this process.
func (k *Kind) open(ctx context.Context, id string, b *build, o Options) (*Match, error) {
	o.Roster, o.Data = slices.Clone(o.Roster), slices.Clone(o.Data)
	m := &Match{id: id, started: time.Now(), roster: o.Roster, identity: b.Identity, kind: k, done: make(chan struct{})}
	m.room, m.saga = &room{match: m, kind: k, build: b, options: o}, &saga{done: m.done}
	if err := m.room.prepare(); err != nil {
		return nil, err
	}
	// From here on nothing waits for long, and giving up would leave half a match.
	ctx = context.WithoutCancel(ctx)
	k.matches.Store(m.id, m)
	if _, err := k.rooms.Create(inside.Here(ctx), evenstep.RoomOptions{ID: m.id, Private: true, Permanent: true}); err != nil {
		k.matches.Delete(m.id)
		m.room.closeMachine()
		return nil, fmt.Errorf("battle: opening a room: %w", err)
	}
	m.open.Store(true)
	k.forRoster(o.Roster, func(_ int, user string) {
		if err := m.seat(ctx, user); err != nil {
			m.room.log("a player could not be seated in a battle", "user", user, "error", err)
		}
	})
	return m, nil
}

func (k *Kind) newRoom(r *evenstep.Room) (*room, error) {
	m := k.Match(r.ID())
	if m == nil || m.far != nil || m.room.Room != nil {
		return nil, wire.ErrNoRoom // Session.Join by kind opens rooms too
	}
	m.room.Room = r
	m.room.startRecording()
	return m.room, nil
}

// Match returns the running match with that id, or nil. In a cluster it knows
// only those that this node runs or has started; [Kind.Find] knows all.
func (k *Kind) Match(id string) *Match {
	found, _ := k.matches.Load(id)
	m, _ := found.(*Match)
	return m
}

// Matches returns the running matches that [Kind.Match] knows, oldest first.
func (k *Kind) Matches() (running []*Match) {
	for _, found := range k.matches.Range {
		if m := found.(*Match); m.open.Load() {
			running = append(running, m)
		}
	}
	slices.SortFunc(running, func(a, b *Match) int { return cmp.Or(a.started.Compare(b.started), cmp.Compare(a.id, b.id)) })
	return running
}

func (k *Kind) log(level slog.Level, message string, args ...any) {
	k.inside.Log().Sample(level, message, append(args, "kind", k.config.Name)...)
}
