package main

import (
	"context"
	"errors"
	"log"
	"sync"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"

	"github.com/evenstep/evenstep/examples/starter/duel"
	"github.com/evenstep/evenstep/examples/starter/pb"
)

// A lobby pairs players as they come, and keeps score.
type lobby struct {
	duels *battle.Kind

	mu      sync.Mutex
	players map[string]*player // by user id
	waiting *player
}

type player struct {
	session  *evenstep.Session
	fighting bool
	score    pb.DuelScore
}

func newServer(config evenstep.Config) *evenstep.Server {
	l := &lobby{players: map[string]*player{}}
	config.OnLogin, config.OnEnd = l.arrive, l.depart
	srv := evenstep.NewServer(config)
	evenstep.Handle(srv, l.queue)
	l.duels = battle.Host(srv, duel.Game, battle.Config{
		OnEnd: l.settle,
		OnDesync: func(_ *battle.Match, d battle.Desync) {
			log.Println(d, "\nIf package duel has changed, run `go generate`.")
		},
	})
	return srv
}

func (l *lobby) arrive(_ context.Context, s *evenstep.Session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.players[s.UserID()]; p != nil {
		p.session = s
		p.sendScore()
		return
	}
	l.players[s.UserID()] = &player{session: s}
}

func (l *lobby) depart(s *evenstep.Session, reason error) {
	if errors.Is(reason, wire.ErrReplaced) {
		return // by a reloaded tab, which is the same player
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == l.players[s.UserID()] {
		l.waiting = nil
	}
	delete(l.players, s.UserID())
}

func (l *lobby) queue(ctx context.Context, s *evenstep.Session, _ *pb.DuelQueueReq) (*pb.DuelQueueRsp, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	me, rival := l.players[s.UserID()], l.waiting
	switch {
	case me.fighting: // a reloaded tab, which gets its fight back by itself
	case rival == nil || rival == me || rival.session.Away():
		l.waiting = me
	default:
		roster := []string{rival.session.UserID(), s.UserID()}
		if _, err := l.duels.Start(ctx, battle.Options{Roster: roster}); err != nil {
			return nil, err
		}
		l.waiting, me.fighting, rival.fighting = nil, true, true
	}
	return &pb.DuelQueueRsp{}, nil
}

func (l *lobby) settle(match *battle.Match, outcome battle.Outcome) {
	var result duel.Result
	finished := outcome.Ending == battle.Finished && sim.ReadEvent(outcome.Result, &result)
	l.mu.Lock()
	defer l.mu.Unlock()
	for place, userID := range match.Roster() {
		p := l.players[userID]
		if p == nil {
			continue // logged out
		}
		p.fighting = false
		if finished && result.Winner == int32(place) {
			p.score.Wins++
		}
		p.sendScore()
	}
}

func (p *player) sendScore() {
	if err := p.session.Send(&p.score); err != nil {
		log.Println("a score was not sent:", err)
	}
}
