package main

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

const unicode = `é 剑 🗡 <b>"\%s`

// noise returns text that hardly compresses, the same for each size.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data)
	return base64.StdEncoding.EncodeToString(data)[:size]
}

func typedCall(s *stage) {
	p := s.enter("ann", near)
	for n, text := range []string{"", "plain", unicode} {
		p.call("session", answer, n, text)
		s.server.expect("call", answer, n, text)
		p.expect("call", "ok", answer, n+1, text)
	}
}

func gameError(s *stage) {
	p := s.enter("ann", near)
	p.call("session", refuse, 30, unicode)
	p.expect("call", "error", errRefused.With("n", 30).With("text", unicode))
	s.server.expect("call", refuse, 30, unicode)
	p.do("send", "session", "note", 0, 4, "refuse")
	p.expect("refused", uint32((*pb.Note)(nil).WireType().ID), errRefused.With("n", 4))
	p.echo()
}

func schemaRule(s *stage) {
	p := s.enter("ann", near)
	p.call("session", answer, 1001, "over")
	p.expect("call", "error", wire.Invalid("n", "max", "1000"))
	p.call("session", answer, 1000, "at")
	p.expect("call", "ok", answer, 1001, "at")
	s.server.expect("call", answer, 1000, "at")
}

func pushesInOrder(s *stage) {
	const count = 1000
	p := s.enter("ann", near)
	session := s.session(p)
	for n := range uint32(count) {
		must(session.Send(&pb.Note{Key: ^n, N: n, Text: unicode}))
	}
	for n := range uint32(count) {
		p.expect("note", "", ^n, n, unicode)
	}
	p.echo()
	p.none("note")
}

type futurePush struct{ wire.Bytes }

var futurePushType = wire.Type{ID: 0x0A000103, Name: "FuturePush", Codec: wire.Raw()}

func (*futurePush) WireType() *wire.Type { return &futurePushType }

func unknownPushesAndFields(s *stage) {
	p := s.enter("ann", near)
	note := &pb.Note{Key: 1, N: 2, Text: "known"}
	note.ProtoReflect().SetUnknown(futureFields())
	must(s.session(p).Send(&futurePush{wire.Bytes{Data: []byte("\xff is no protobuf")}}))
	must(s.session(p).Send(note))
	p.expect("note", "", 1, 2, "known")
	p.call("session", answerFromTheFuture, 1, "known")
	p.expect("call", "ok", answerFromTheFuture, 2, "known")
	p.none("note", "resuming", "refused")
}

func largeMessages(s *stage) {
	p := s.enter("ann", near)
	echo := func(text string) {
		p.call("session", answer, 1, text)
		s.server.expect("call", answer, 1, text)
		p.expect("call", "ok", answer, 2, text)
	}
	text := strings.Repeat(noise(1000), 200)
	echo(text)
	stats := p.link.Stats()
	check(max(stats.Up.StreamBytes, stats.Down.StreamBytes) < int64(len(text)/10),
		"%d bytes went as %d and came back as %d, so not compressed", len(text), stats.Up.StreamBytes, stats.Down.StreamBytes)
	echo(noise(250_000)) // in fragments
}

// numberedThroughCuts cuts in the middle of frames, each way in turn, while a
// call waits for its answer.
func numberedThroughCuts(s *stage) {
	const rounds, each = 6, 40
	p := s.enter("ann", netsim.Profile{RTT: 20 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	session, text := s.session(p), noise(60)
	for round := range rounds {
		p.link.CutAfter([]netsim.Direction{netsim.Up, netsim.Down}[round%2], 501+331*round)
		for n := round * each; n < (round+1)*each; n++ {
			p.do("send", "session", "note", 0, n, text)
			must(session.Send(&pb.Note{N: uint32(n), Text: text}))
		}
		p.resumes()
	}
	for n := range rounds * each {
		p.expect("note", "", 0, n, text)
		s.server.expect("note", "", 0, n, text)
	}

	p.call("session", hold, 1, "once")
	s.server.expect("call", hold, 1, "once")
	p.link.Cut()
	s.server.release <- struct{}{}
	p.resumes()
	p.expect("call", "ok", hold, 2, "once")
	p.echo()
	s.server.expect("call", answer, 1, "echo")
	p.none("note", "resync")
	s.server.none("note", "resync")
}

func roomsSeatsAndViews(s *stage) {
	ann, bob := s.enter("ann", near), s.enter("bob", near)
	ann.do("create", "table")
	seat := ann.next("joined")
	room, invite := seat.text(0), seat.text(2)
	ann.expect("create", "ok", room)
	s.server.expect("joined", "ann", room)
	ann.expect("board", room, 1, 1, "ann")
	bob.do("list", "table")
	bob.expect("list", "ok") // it is private
	bob.do("invite", "AAAAAAAA")
	bob.expect("invite", "error", wire.ErrNoRoom)
	bob.do("invite", invite)
	bob.expect("invite", "ok", room)
	bob.expect("joined", room, "table", invite)
	bob.expect("board", room, 1, 1, "bob")

	// Only the changed field travels: first a new value, then that it was cleared.
	for _, n := range []int{7, 0} {
		ann.call("seat", 1, n, "")
		ann.expect("call", "ok", 0, 0, room)
		ann.expect("board", room, 1, n, "ann")
		bob.expect("board", room, 1, n, "bob")
	}
	bob.do("view")
	bob.expect("view", room, 1, 0, "bob")
	bob.do("send", "seat", "note", 0, 1, "hello")
	ann.expect("note", room, 0, 1, "hello")

	ann.do("send", "seat", "note", 0, 2, "kick")
	bob.expect("left", room, errRefused.With("by", "ann"))
	s.server.expect("left", "bob", errRefused.With("by", "ann"))
	public := bob.join("table")
	ann.do("leave")
	ann.expect("leave", "ok")
	ann.expect("left", room, wire.ErrLeft)
	s.server.expect("left", "ann", wire.ErrLeft)
	ann.do("list", "table")
	ann.expect("list", "ok", public, 1, 2)
	bob.none("note")
}
