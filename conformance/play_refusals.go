package main

import (
	"slices"
	"time"

	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/wire"
)

// ban does as the console does: it ends the session, and refuses the next login.
func ban(s *stage) {
	reason := wire.ErrBanned.With("reason", "speed").With("until", "2031-01-02T03:04:05Z")
	playing := s.enter("ann", near)
	s.server.expect("login", "ann", pb.SchemaVersion)
	s.refusals <- reason
	s.session(playing).Kick(reason)
	playing.expect("closed", reason)

	again := s.start(s.driver, near)
	again.do("connect", again.url, "ann", pb.SchemaVersion)
	again.expect("closed", reason)
	s.server.expect("login", "ann", pb.SchemaVersion)
	playing.none("resuming")
	again.none("connected")
	s.server.none("login")
}

// maintenance puts a player out and refuses two logins, after which it is over.
func maintenance(s *stage) {
	reason := wire.ErrMaintenance.With("reason", "a new season")
	p := s.enter("ann", near)
	room := p.join("table")
	s.refusals <- reason
	s.refusals <- reason
	s.session(p).Kick(reason)
	p.expect("resuming", reason)
	p.expect("connected", "ann")
	check(len(s.refusals) == 0, "the player got in during the maintenance")
	p.expect("resync")
	p.expect("left", room, wire.ErrExpired)
	p.echo()
	p.none("closed")
}

// overload asks for a far longer pause than a client's first ones.
func overload(s *stage) {
	const asked = time.Second
	reason := wire.ErrServerFull.With("limit", "overload").With("retry_ms", asked.Milliseconds())
	s.refusals <- reason
	p := s.start(s.driver, near)
	p.do("connect", p.url, "ann", pb.SchemaVersion)
	told := p.next("retry")
	check(told.number(3) >= float64(asked.Milliseconds()) && slices.Equal(told[:3], fields(reason)), "the game was told %v", told)
	p.expect("connected", "ann")
	refused, admitted := s.server.next("login-time").number(0), s.server.next("login-time").number(0)
	check(admitted-refused >= asked.Seconds(), "asked to wait for %v, the client came back after %.3f s", asked, admitted-refused)
	p.none("closed")
}
