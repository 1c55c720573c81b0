package main

import (
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

var (
	near = netsim.Profile{RTT: 10 * time.Millisecond}
	poor = netsim.Profile{RTT: 60 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.05}
)

func keptCredential(s *stage) {
	first := s.enter("", near)
	s.server.expect("login", "", pb.SchemaVersion)
	credential := first.next("credential").text(0)
	id, err := guests.Authenticate(s.ctx, evenstep.Login{Token: credential})
	check(err == nil && id.UserID == first.user, "the credential is that of %q, not %q: %v", id.UserID, first.user, err)
	first.do("close")
	s.server.expect("end", first.user, wire.ErrLoggedOut)

	second := s.start(s.driver, near)
	second.do("connect", second.url, credential, pb.SchemaVersion)
	s.server.expect("login", credential, pb.SchemaVersion)
	second.expect("connected", first.user)
}

func refusedLogin(s *stage) {
	p := s.start(s.driver, near)
	p.do("connect", p.url, "nobody", pb.SchemaVersion)
	p.expect("closed", wire.ErrAuthFailed)
	p.none("connected")
	s.server.expect("login", "nobody", pb.SchemaVersion)
	s.server.none("login")
}

func updateRequired(s *stage) {
	old := s.start(s.driver, near)
	old.do("connect", old.url, "ann", oldestVersion-1)
	old.expect("closed", wire.ErrUpdateRequired.With("oldest", oldestVersion).With("url", updateURL))
	old.none("connected")

	served := s.start(s.driver, near)
	served.do("connect", served.url, "bob", oldestVersion)
	served.expect("connected", "bob")
	s.server.expect("login", "bob", oldestVersion)
}

func replacingLogin(s *stage) {
	first := s.enter("ann", near)
	room := first.join("table")
	second := s.enter("ann", near)
	first.expect("closed", wire.ErrReplaced)
	s.server.expect("end", "ann", wire.ErrReplaced)
	second.expect("joined", room, "table", "")
	second.expect("board", room, 1, 1, "ann")
	second.echo()
	first.none("resuming")
	s.server.none("end", "left")
}

func kick(s *stage) {
	p := s.enter("ann", near)
	room, reason := p.join("table"), errRefused.With("until", "Monday")
	s.session(p).Kick(reason)
	p.expect("closed", reason)
	check(p.next("left").text(0) == room, "another seat than that in %s has ended", room)
	s.server.expect("end", "ann", reason)
	p.none("resuming")
}

func serverTime(s *stage) {
	const skew = -37 * time.Hour
	p := s.start(s.driver, near)
	p.skew <- skew
	began := time.Now()
	p.login("ann")
	// A sample is wrong by at most half its round trip.
	slack := time.Since(began)/2 + 50*time.Millisecond
	earliest := time.Now().Add(skew - slack)
	p.do("time")
	got := time.UnixMicro(int64(p.next("time").number(0)))
	latest := time.Now().Add(skew + slack)
	check(got.After(earliest) && got.Before(latest), "the server's time is %v, not between %v and %v", got, earliest, latest)
}

// resync overflows the server's queue for a player in a tunnel.
func resync(s *stage) {
	p := s.enter("ann", near)
	room := p.join("table")
	p.expect("board", room, 1, 1, "ann")
	session := s.session(p)
	p.link.Silence(netsim.Down)
	p.call("session", answer, 5, "its answer is lost")
	s.server.expect("call", answer, 5, "its answer is lost")
	await("the queue to overflow", func() bool { return session.Send(&pb.Note{Text: noise(200_000)}) != nil })
	p.link.Cut()
	p.link.Restore()

	p.resumes()
	p.expect("resync")
	s.server.expect("resync", "ann")
	p.expect("call", "error", wire.ErrOutcomeUnknown)
	p.expect("board", room, 1, 1, "ann")
	p.call("seat", 2, 3, "")
	p.expect("call", "ok", 0, 0, room)
	p.expect("board", room, 2, 3, "ann")
	p.none("note", "left", "joined", "resync")
	s.server.none("call", "left")
}

// outcomeUnknown has a call meet its deadline, and another a restart.
func outcomeUnknown(s *stage) {
	p := s.enter("", near)
	credential, room := p.next("credential").text(0), p.join("table")
	p.do("call", "session", hold, 1, "deadline", 1500)
	p.expect("call", "error", wire.ErrOutcomeUnknown)
	s.server.expect("call", hold, 1, "deadline")
	s.server.release <- struct{}{}
	p.echo() // the late answer is not taken for this one's
	s.server.expect("call", answer, 1, "echo")

	p.call("session", hold, 2, "restart")
	s.server.expect("call", hold, 2, "restart")
	s.serve()
	p.link.Cut()
	p.resumes()
	s.server.expect("login", credential, pb.SchemaVersion)
	p.expect("resync")
	p.expect("call", "error", wire.ErrOutcomeUnknown)
	p.expect("left", room, wire.ErrExpired)
	p.echo()
	s.server.expect("call", answer, 1, "echo")
}
