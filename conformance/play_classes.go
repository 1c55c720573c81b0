package main

import (
	"strings"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

const keys = 3

var unruly = netsim.Profile{RTT: 40 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.1, Duplicate: 0.2, Reorder: 0.2}

// enterUnruly returns a player on a link that loses, doubles and reorders, with
// its lane up if it can have one.
func enterUnruly(s *stage) (*player, *evenstep.Session) {
	p := s.enter("ann", near)
	session := s.session(p)
	if s.scheme == "tcp" && !s.driver.managed {
		await("the lane", func() bool { return session.Quality().Lane })
	}
	p.link.SetProfile(unruly)
	return p, session
}

// newest follows the values that a party has seen of each key.
type newest struct {
	*journal
	kind  string
	n     [keys]int
	count int
}

func (v *newest) read() [keys]int {
	for e, ok := v.take(v.kind); ok; e, ok = v.take(v.kind) {
		key, n := int(e.number(1)), int(e.number(2))
		check(key >= 0 && key < keys && e.text(3) == v.kind, "%s saw %s %v, which was never sent", v.owner, v.kind, e)
		check(n > v.n[key], "%s saw %s %d of key %d after %d", v.owner, v.kind, n, key, v.n[key])
		v.n[key] = n
		v.count++
	}
	return v.n
}

func realtimeNeverStale(s *stage) {
	const enough = 100
	p, session := enterUnruly(s)
	down, up := newest{journal: p.journal, kind: "pose"}, newest{journal: s.server.journal, kind: "pose"}
	n := uint32(0)
	await("realtime messages of every key", func() bool {
		n++
		p.do("send", "session", "pose", n%keys, n, "pose")
		must(session.Send(&pb.Pose{Key: n % keys, N: n, Text: "pose"}))
		d, u := down.read(), up.read()
		return min(down.count, up.count) >= enough && min(d[0], d[1], d[2], u[0], u[1], u[2]) > 0
	})
}

func softSettles(s *stage) {
	const last = 40
	p, session := enterUnruly(s)
	for n := uint32(1); n <= last; n++ {
		if n == last {
			// The last values leave into a tunnel, so only a resend brings them.
			p.link.Silence(netsim.Both)
		}
		for key := range uint32(keys) {
			p.do("send", "session", "flag", key, n, "flag")
			must(session.Send(&pb.Flag{Key: key, N: n, Text: "flag"}))
		}
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(600 * time.Millisecond) // even a weak link sends by then
	p.link.Cut()
	p.link.Restore()
	down, up := newest{journal: p.journal, kind: "flag"}, newest{journal: s.server.journal, kind: "flag"}
	await("the last soft values", func() bool {
		settled := [keys]int{last, last, last}
		return down.read() == settled && up.read() == settled
	})
}

// notices queues more than may be unacknowledged, so that control passes them.
func notices(s *stage) {
	const count = 40
	p := s.enter("ann", near)
	session, text := s.session(p), noise(10_000)
	p.link.Silence(netsim.Both)
	for n := range count {
		p.do("send", "session", "news", 0, n, text)
		must(session.Send(&pb.News{N: uint32(n), Text: text}))
	}
	p.do("send", "session", "note", 0, 0, "urgent")
	must(session.Send(&pb.Note{Text: "urgent"}))
	p.do("time")
	p.next("time") // the driver has taken all its orders
	p.link.CutAfter(netsim.Both, 300_000)
	p.link.Restore()
	for _, party := range []*journal{p.journal, s.server.journal} {
		party.expect("note", "", 0, 0, "urgent")
		for n := range count {
			party.expect("news", "", 0, n, text)
		}
		check(party.lastSeen("note") < party.lastSeen("news"), "%s saw control wait for every notice", party.owner)
	}
	p.resumes()
	p.echo()
	p.none("news", "resync")
	s.server.none("news")
}

func bulkThroughCuts(s *stage) {
	const size, cutAt = 600_000, 400_000
	p := s.enter("ann", near)
	session, data := s.session(p), noise(size)

	p.link.CutAfter(netsim.Up, cutAt)
	p.do("upload", "up", data)
	p.resumes()
	s.server.expect("upload", "up", data)
	p.expect("upload", "ok")

	p.link.CutAfter(netsim.Down, cutAt)
	go func() {
		s.server.record("download", session.Transfer(s.ctx, &pb.Parcel{Text: "down"}, strings.NewReader(data), wire.TransferOptions{Size: size}))
	}()
	p.resumes()
	p.expect("download", "down", data)
	s.server.expect("download", nil)

	stats := p.link.Stats()
	check(max(stats.Up.StreamBytes, stats.Down.StreamBytes) < size+cutAt,
		"%d bytes took %d up and %d down, so a transfer began again", size, stats.Up.StreamBytes, stats.Down.StreamBytes)
}
