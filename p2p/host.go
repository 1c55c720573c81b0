// Package p2p hosts battles whose two to four players send their inputs straight
// to each other. The server introduces them, says when someone has left, and
// gives the verdict.
//
// [Host] defines a kind, and [Kind.Start] seats players in a match of it. They
// play with package client/p2p. If one of them cannot, as in a browser, the match
// is an ordinary one of package battle. docs/p2p.md is the guide.
//
// The package builds on the root package, battle and pion. It imports no client.
package p2p

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/handover"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// A Kind starts matches of one game. It is safe for concurrent use.
type Kind struct {
	srv         *evenstep.Server
	inside      inside.Server
	config      Config
	program     sim.Program
	description *sim.Description
	rooms       evenstep.RoomKind[room]
	relayed     *battle.Kind
	series      *series

	opening sync.Map       // rooms by id, during Create
	matches sync.Map       // by id, from Start until the outcome
	turns   chan struct{}  // of re-simulations
	calls   handover.Calls // of OnResult
}

// Host defines a kind of battle among peers, before the server serves. Like
// battle.Host, whose place it takes, it panics on a mistake in the definition.
func Host(srv *evenstep.Server, program sim.Program, config Config) *Kind {
	d, err := program.Describe()
	if err == nil {
		config.Name = cmp.Or(config.Name, d.Identity.Name)
		err = config.complete()
	}
	if err != nil {
		panic(fmt.Sprintf("p2p: cannot host %q: %v", config.Name, err))
	}
	config.ICEServers, config.Module = slices.Clone(config.ICEServers), bytes.Clone(config.Module)
	k := &Kind{srv: srv, inside: inside.ServerOf(srv), config: config, program: program, description: d}
	k.relayed = battle.Host(srv, program, config.relayed())
	if own, ok := program.(interface{ Bytes() []byte }); ok {
		k.config.Module = own.Bytes()
	}
	k.series, k.turns, k.calls = newSeries(k), make(chan struct{}, config.Resimulations), handover.NewCalls()

	name := config.Name + ".p2p"
	k.rooms = evenstep.DefineRoom(srv, name, evenstep.RoomConfig[room]{
		New: k.newRoom, Join: (*room).join, Leave: (*room).leave, Back: (*room).back, Close: (*room).close,
		Capacity: MaxPlayers, SeatHold: config.SeatHold, ServerOnly: true,
	})
	evenstep.On(k.rooms, (*room).hello)
	evenstep.On(k.rooms, (*room).signal)
	evenstep.On(k.rooms, (*room).report)
	k.inside.OnPacket(name, (*syspb.PeerDatagram)(nil).WireType(), inside.PacketRoute{Handle: forward})
	k.showOnBoard()
	return k
}

// Options describe one match.
type Options struct {
	// Roster has the user id for each of the simulation's 2 to MaxPlayers players.
	Roster []string
	// Seed and Data are as in battle.Options.
	Seed uint64
	Data []byte
	// Relayed has the server relay the match, without first asking the clients.
	// Set it if you know that one is a browser, which saves the OfferTimeout.
	Relayed bool
	// OnEnd runs before Config.OnEnd, and in the same way.
	OnEnd func(*Match, battle.Outcome)
}

// Start opens a match and seats its roster. It waits for the clients to answer,
// for up to Config.OfferTimeout, so on a room's loop call it through Room.Go.
//
// After an error no match has begun; a user without a session gives
// wire.ErrNoSession. Otherwise the match will have exactly one outcome, possibly
// before Start returns.
func (k *Kind) Start(ctx context.Context, options Options) (*Match, error) {
	options.Roster, options.Data = slices.Clone(options.Roster), slices.Clone(options.Data)
	sessions, err := k.find(ctx, options)
	if err != nil {
		return nil, err
	}
	for options.Seed == 0 {
		var random [8]byte
		_, _ = rand.Read(random[:]) // never fails
		options.Seed = binary.LittleEndian.Uint64(random[:])
	}
	if !options.Relayed {
		if m, err := k.offer(context.WithoutCancel(ctx), options, sessions); m != nil || err != nil {
			return m, err
		}
	}
	return k.relay(ctx, options)
}

func (k *Kind) find(ctx context.Context, o Options) (sessions []*evenstep.Session, _ error) {
	switch {
	case len(o.Roster) < 2 || len(o.Roster) > MaxPlayers || slices.Contains(o.Roster, ""):
		return nil, fmt.Errorf("p2p: a roster has 2 to %d users, and no vacant place", MaxPlayers)
	case len(o.Data) > battle.MaxData:
		return nil, fmt.Errorf("p2p: the set-up data has %d bytes; the most is %d", len(o.Data), battle.MaxData)
	}
	for i, user := range o.Roster {
		if slices.Contains(o.Roster[:i], user) {
			return nil, fmt.Errorf("p2p: the roster has the user %q twice", user)
		}
		s, err := k.srv.Find(ctx, user)
		if err != nil {
			return nil, fmt.Errorf("p2p: the user %q: %w", user, err)
		}
		sessions = append(sessions, s)
	}
	return sessions, ctx.Err()
}

// offer returns no match unless every client takes it.
func (k *Kind) offer(ctx context.Context, o Options, sessions []*evenstep.Session) (*Match, error) {
	m := &Match{id: strings.ToLower(rand.Text()[:16]), started: time.Now(), roster: o.Roster, done: make(chan struct{})}
	r := &room{kind: k, match: m, options: o, rules: k.config.rules(k.description, len(o.Roster)), taken: make(chan bool, 1)}
	m.room, r.seats = r, make([]seat, len(o.Roster))
	k.opening.Store(m.id, r)
	_, err := k.rooms.Create(inside.Here(ctx), evenstep.RoomOptions{ID: m.id, Private: true, Permanent: true})
	if k.opening.Delete(m.id); err != nil {
		return nil, fmt.Errorf("p2p: opening a room: %w", err)
	}
	for _, s := range sessions {
		if _, err := s.Join(ctx, evenstep.JoinOptions{RoomID: m.id}); err != nil {
			r.post(r.decline)
			break
		}
	}
	if !<-r.taken {
		return nil, nil
	}
	return m, nil
}

func (k *Kind) newRoom(in *evenstep.Room) (*room, error) {
	found, ok := k.opening.LoadAndDelete(in.ID())
	if !ok {
		return nil, wire.ErrNoRoom // Session.Join by kind opens rooms too
	}
	r := found.(*room)
	r.Room = in
	r.After(k.config.OfferTimeout, r.decline)
	return r, nil
}

func (k *Kind) relay(ctx context.Context, o Options) (*Match, error) {
	m := &Match{roster: o.Roster}
	var once sync.Once // the outcome may come before Start returns
	adopt := func(b *battle.Match) {
		once.Do(func() {
			m.id, m.started, m.relayed = b.ID(), b.Started(), b
			k.matches.Store(m.id, m)
			k.series.count(k.series.started, "relayed")
		})
	}
	b, err := k.relayed.Start(ctx, battle.Options{Roster: o.Roster, Seed: o.Seed, Data: o.Data, OnEnd: func(b *battle.Match, outcome battle.Outcome) {
		adopt(b)
		k.matches.Delete(m.id)
		k.tell(m, o, outcome)
	}})
	if err != nil {
		return nil, err
	}
	adopt(b)
	return m, nil
}

func (k *Kind) tell(m *Match, options Options, o battle.Outcome) {
	if k.config.OnEnd != nil {
		defer k.config.OnEnd(m, o) // even if the other panics
	}
	if options.OnEnd != nil {
		options.OnEnd(m, o)
	}
}

// Match returns the running match with that id, or nil.
func (k *Kind) Match(id string) *Match {
	found, _ := k.matches.Load(id)
	m, _ := found.(*Match)
	return m
}

// Matches returns the running matches, oldest first.
func (k *Kind) Matches() (running []*Match) {
	for _, found := range k.matches.Range {
		running = append(running, found.(*Match))
	}
	slices.SortFunc(running, func(a, b *Match) int { return cmp.Or(a.started.Compare(b.started), cmp.Compare(a.id, b.id)) })
	return running
}
