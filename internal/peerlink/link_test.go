package peerlink

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/turnrelay"
)

// A bubble fails if a goroutine outlives it, so each of these tests for leaks too.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestEveryPairingOfNATsEndsOnItsBestPath(t *testing.T) {
	for _, a := range natlab.NATs {
		for _, b := range natlab.NATs {
			bubble(t, fmt.Sprint(a, " with ", b), func(t *testing.T) {
				want := Direct
				if max(a, b) == natlab.Symmetric && min(a, b) >= natlab.PortRestricted {
					want = Relayed
				}
				p := behind(t, internet, a, b).open()
				p.reach(want, 2*time.Second)
				time.Sleep(firstPatience + time.Second) // through a second attempt, if there is one
				p.carries(want)
				for _, e := range p.ends() {
					s := e.stats()
					if (s.TimeToDirect > 0) != (want == Direct) || s.TimeToRelay == 0 || s.Sent[ViaServer] == 0 {
						t.Errorf("stats are %+v", s)
					}
					if rtt := 2 * internet.Delay * time.Duration(3-want); (s.RTT - rtt).Abs() > 12*time.Millisecond {
						t.Errorf("the round trip is %v, not about %v", s.RTT, rtt)
					}
					if paths := e.history(); !slices.IsSorted(paths) || paths[len(paths)-1] != want {
						t.Errorf("paths were %v", paths)
					}
					e.locked(func() {
						if len(e.got) != int(e.sent) {
							t.Errorf("%d of %d datagrams came", len(e.got), e.sent)
						}
					})
				}
			})
		}
	}
}

func TestWithoutUDPTheServerCarriesAllUntilItComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := behind(t, internet, natlab.FullCone, natlab.FullCone)
		p.lab.CutUDP(true)
		p.open().carries(ViaServer)
		time.Sleep(time.Minute)
		if s := p.a.stats(); s.RTT != 2*serverDelay || len(p.a.history()) > 0 {
			t.Errorf("stats are %+v and paths %v", s, p.a.history())
		}
		p.lab.CutUDP(false)
		time.Sleep(maxPatience)
		p.reach(Direct, 2*time.Second)
	})
}

func TestACutPathIsLeftAtOnceAndTakenAgainWhenItHeals(t *testing.T) {
	oneWay := func(from func(*pair) *end) func(*pair, bool) {
		return func(p *pair, cut bool) {
			p.lab.Filter(func(k natlab.Packet) bool {
				return !cut || k.From.Addr() != from(p).host.PublicIP || k.To.Addr() == natlab.RelayIP
			})
		}
	}
	for name, c := range map[string]struct {
		cut  func(*pair, bool)
		rest Path
	}{
		"direct":           {func(p *pair, cut bool) { p.lab.CutDirect(cut) }, Relayed},
		"all UDP":          {func(p *pair, cut bool) { p.lab.CutUDP(cut) }, ViaServer},
		"from controlling": {oneWay(func(p *pair) *end { return p.a }), Relayed},
		"from controlled":  {oneWay(func(p *pair) *end { return p.b }), Relayed},
	} {
		bubble(t, name, func(t *testing.T) {
			p := behind(t, internet, natlab.PortRestricted, natlab.Restricted).open()
			p.reach(Direct, 2*time.Second)
			p.play(time.Second)

			c.cut(p, true)
			p.reach(c.rest, 800*time.Millisecond)
			c.cut(p, false)
			p.reach(Direct, 400*time.Millisecond) // the same pair of addresses
			p.carries(Direct)

			c.cut(p, true)
			p.reach(c.rest, 800*time.Millisecond)
			p.carries(c.rest)
			time.Sleep(35 * time.Second) // the NATs forget
			c.cut(p, false)
			time.Sleep(maxPatience)
			p.reach(Direct, time.Second)
			p.carries(Direct)
			p.neverSilentFor(300 * time.Millisecond)
		})
	}
}

func TestRestartSkipsTheBackOffAndSparesAPathThatWorks(t *testing.T) {
	for i, name := range []string{"controlling", "controlled"} {
		bubble(t, name, func(t *testing.T) {
			p := behind(t, internet, natlab.PortRestricted, natlab.PortRestricted)
			p.lab.CutDirect(true)
			p.open()
			time.Sleep(18 * time.Second) // the third attempt has run out of checks
			p.lab.CutDirect(false)
			time.Sleep(time.Second)
			for range 2 {
				p.ends()[i].link.Load().Restart()
				p.reach(Direct, time.Second)
			}
			p.carries(Direct)
			if paths := p.a.history(); !slices.Equal(paths, []Path{Relayed, Direct}) {
				t.Errorf("paths were %v", paths)
			}
		})
	}
}

func TestLostSignalsOnlyDelayAPath(t *testing.T) {
	for _, from := range []time.Duration{0, 25 * time.Millisecond, 75 * time.Millisecond, 125 * time.Millisecond} {
		for i := range 2 {
			bubble(t, fmt.Sprint("to end ", i, " from ", from), func(t *testing.T) {
				p := behind(t, internet, natlab.PortRestricted, natlab.PortRestricted)
				p.ends()[i].deaf.Store(from == 0)
				p.open()
				time.Sleep(from)
				p.ends()[i].deaf.Store(true)
				time.Sleep(2 * time.Second)
				p.ends()[i].deaf.Store(false)
				time.Sleep(4 * time.Second)
				p.reach(Direct, 2*time.Second)
			})
		}
	}
}

func TestAPeerThatReloadsIsFoundAgain(t *testing.T) {
	for _, quietly := range []bool{false, true} {
		for i := range 2 {
			bubble(t, fmt.Sprint("end ", i, " signals lost ", quietly), func(t *testing.T) {
				p := behind(t, internet, natlab.Symmetric, natlab.Restricted).open()
				p.reach(Direct, 2*time.Second)
				p.ends()[1-i].deaf.Store(quietly)
				p.ends()[i].open()
				p.play(time.Second)
				p.ends()[1-i].deaf.Store(false)
				p.reach(Direct, 3*time.Second)
				p.neverSilentFor(300 * time.Millisecond)
				p.carries(Direct)
			})
		}
	}
}

func TestALossyPathIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := behind(t, natlab.Config{Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.05}, natlab.PortRestricted, natlab.PortRestricted).open()
		p.reach(Direct, time.Minute)
		before, changes := p.a.stats(), len(p.a.history())
		p.play(10 * time.Second)
		after := p.a.stats()
		if twice, all := after.Sent[ViaServer]-before.Sent[ViaServer], after.Sent[Direct]-before.Sent[Direct]; twice > all/5 {
			t.Errorf("%d of %d bytes went through the server too", twice, all)
		}
		if paths := p.a.history(); len(paths) != changes {
			t.Errorf("paths were %v", paths)
		}
	})
}

func TestAMatchOutlivesItsCredentialsButNotTheirRevocation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := behind(t, internet, natlab.Symmetric, natlab.Symmetric)
		for place, e := range p.ends() {
			s := &e.config.Servers[0]
			s.Username, s.Password = turnrelay.Credentials(p.relay.Secret(), "match", place, time.Now().Add(5*time.Second))
			e.config.RelayOnly = true
		}
		p.open()
		time.Sleep(130 * time.Second) // longer than an allocation lasts unrefreshed
		p.carries(Relayed)
		p.relay.Revoke("match")
		p.reach(ViaServer, 600*time.Millisecond)
		if paths := p.a.history(); !slices.Equal(paths, []Path{Relayed, ViaServer}) {
			t.Errorf("paths were %v", paths)
		}
	})
}

func TestOnRealSockets(t *testing.T) {
	embedded := func(t *testing.T) natlab.Outside {
		relay, err := turnrelay.Listen(turnrelay.Config{Addr: "127.0.0.1:0"})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { relay.Close() })
		return natlab.Outside{URL: relay.URL(), Secret: relay.Secret()}
	}
	coturn := func(t *testing.T) natlab.Outside { return natlab.Coturn(t) }
	for name, c := range map[string]struct {
		start func(*testing.T) natlab.Outside
		query string
		want  Path
	}{
		"direct":          {embedded, "", Direct},
		"embedded relay":  {embedded, "", Relayed},
		"coturn":          {coturn, "", Relayed},
		"coturn over TCP": {coturn, "?transport=tcp", Relayed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, p := c.start(t), newPair(t)
			p.use(server.URL+c.query, server.Secret)
			for _, e := range p.ends() {
				e.config.Loopback, e.config.RelayOnly = true, c.want == Relayed
				e.config.ViaServer = func([]byte) {} // so what arrives came the other way
			}
			p.open().reach(c.want, time.Minute)
			for _, e := range p.ends() {
				for start, got := time.Now(), 0; got < 30; p.frame() {
					if e.locked(func() { got = len(e.got) }); time.Since(start) > time.Minute {
						t.Fatalf("%d datagrams came: %+v", got, e.stats())
					}
				}
			}
		})
	}
}
