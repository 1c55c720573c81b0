package evenstep_test

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

func TestRealtimeAndSoftTakeTheLane(t *testing.T) {
	for name, network := range map[string]func(uint64) *netsim.Network{"IPv4": netsim.New, "IPv6 only": netsim.NewIPv6} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				r.net = network(1)
				sendBack[testpb.Move](r.withLane())
				sendBack[testpb.Stance](r)
				m := r.mover("ann")
				stances := collect[testpb.Stance](m.player)
				r.wantLane(m.player, true)
				before := m.link.Stats()
				must(t, m.Send(&testpb.Stance{Number: 7}))
				wantEqual(t, "share of moves", m.play(2*time.Second), 1)
				wantEqual(t, "stances", len(stances.take()), 1)
				after := m.link.Stats()
				wantEqual(t, "stream bytes", after.Up.StreamBytes+after.Down.StreamBytes, before.Up.StreamBytes+before.Down.StreamBytes)
				r.wantMetric("dropped_total", 0)
				m.Close()
				settle()
				r.wantNothingLeft()
			})
		})
	}
}

// plainPackets hides that a socket is a *net.UDPConn, as on a system without batch calls.
type plainPackets struct{ net.PacketConn }

func TestLaneOnRealSockets(t *testing.T) {
	for name, host := range map[string]string{"IPv4": "127.0.0.1", "IPv6": "::1", "portable": "127.0.0.1"} {
		t.Run(name, func(t *testing.T) {
			packets, err := net.ListenPacket("udp", net.JoinHostPort(host, "0"))
			if err != nil && host == "::1" {
				t.Skip("this machine has no IPv6 loopback")
			}
			must(t, err)
			if name == "portable" {
				packets = plainPackets{packets}
			}
			ln, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
			must(t, err)
			r := newRig(t, evenstep.Config{})
			sendBack[testpb.Stance](r)
			must(t, r.srv.ServeLane(packets))
			r.run(func(ctx context.Context) error { return r.srv.Serve(ctx, ln) })

			p := newPlayer(t, client.Config{URL: ln.Addr().String(), Token: "ann"})
			back := make(chan *testpb.Stance, 1)
			client.On(p.Client, func(s *testpb.Stance, _ *client.Seat) { back <- s })
			must(t, p.tryConnect(time.Minute))
			for padding := randomBytes(5000); ; {
				onLane := p.Quality().Lane && r.srv.Session("ann").Quality().Lane
				must(t, p.Send(&testpb.Stance{Padding: padding}))
				wantEqual(t, "the echo is whole", bytes.Equal((<-back).Padding, padding), true)
				if onLane {
					break
				}
			}
		})
	}
}

func TestSessionGoesOnWhenItsSourcePortChanges(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		m := r.mover("ann")
		for range 5 {
			m.link.Rebind()
			wantBetween(t, "share of moves", m.play(time.Second), 0.95, 1)
			r.wantLane(m.player, true)
		}
		m.states.want()
		r.wantMetric("logins_total", 1)
	})
}

func TestListenerFindsItsLaneAgainAfterARebind(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		m := r.mover("ann")
		for i := range 100 {
			if i == 20 {
				m.link.Rebind()
			}
			must(t, r.srv.Session("ann").Send(&testpb.Move{}))
			pass(50 * time.Millisecond)
		}
		wantBetween(t, "moves", len(m.moves.take()), 78, 99)
		r.wantLane(m.player, true)
	})
}

func TestRestartGivesANewLaneAndRefusesOldData(t *testing.T) {
	for _, who := range []string{"client", "server"} {
		t.Run(who, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newEchoRig(t, evenstep.Config{})
				p := r.player(client.Config{Token: "ann"})
				var all tray[netsim.Datagram]
				p.link.Tap(func(d netsim.Datagram) bool { all.add(d); return true })
				m := &mover{player: p.connect(), moves: collect[testpb.Move](p)}
				m.play(time.Second)
				old := all.take()

				if who == "server" {
					r.stop()
					must(t, r.served())
					network := r.net
					r = newRig(t, evenstep.Config{})
					r.net = network
					sendBack[testpb.Move](r.withLane())
					r.link()
				} else {
					m.Close()
					p := newPlayer(t, client.Config{URL: "game.test:7470", Token: "ann", Dial: m.link.Dial})
					p.link = m.link
					m = &mover{player: p.connect(), moves: collect[testpb.Move](p)}
				}
				pass(time.Second)
				r.wantLane(m.player, true)
				for _, d := range old {
					m.link.Inject(netsim.Datagram{Dir: d.Dir, Data: d.Data})
				}
				settle()
				wantEqual(t, "old moves", len(m.moves.take()), 0)
				wantEqual(t, "share of new moves", m.play(time.Second), 1)

				// A lane id stands for its keys, so this is every key and nonce.
				used := make(map[string]bool)
				for _, d := range slices.Concat(old, all.take()) {
					nonce := string(d.Data[1:13]) + string(rune(d.Dir))
					wantEqual(t, "a nonce is used twice", used[nonce], false)
					used[nonce] = true
				}
			})
		})
	}
}

func TestEachLaneHasFreshKeys(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		keys := make(map[string]bool)
		for range 2 {
			p := r.peer().login("ann")
			for range 2 {
				rsp := p.askForLane()
				keys[string(rsp.ClientKey)], keys[string(rsp.ServerKey)] = true, true
			}
		}
		wantEqual(t, "different keys", len(keys), 8)
	})
}

func TestFullServerSaysSoUnderLoss(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{Limits: evenstep.Limits{Sessions: 1}})
		r.login("ann")
		for _, user := range counting(10) {
			p := r.player(client.Config{Token: user})
			p.link.SetProfile(netsim.Profile{RTT: rtt, Loss: 0.2})
			wantError(t, p.tryConnect(5*time.Second), wire.ErrServerFull)
		}
	})
}

func TestLargeMessagesCrossAPathThatDropsLargePackets(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{Join: func(_ *chat, m *evenstep.Member) error {
			for unit := range uint64(8) {
				must(t, m.Send(&testpb.Stance{Unit: unit, Padding: randomBytes(25_000)}))
			}
			return m.Send(&testpb.Note{Text: "welcome", Padding: randomBytes(200_000)})
		}})
		m := r.mover("ann")
		m.link.SetProfile(netsim.Profile{RTT: rtt, MTU: 1280})
		stances := collect[testpb.Stance](m.player)
		m.join("chat")
		pass(5 * time.Second)
		m.inbox.want("welcome")
		wantEqual(t, "stances", len(stances.take()), 8)

		largest := randomBytes(32<<10 - 4) // with its tag and length, the limit
		must(t, m.Send(&testpb.Move{Padding: largest}))
		pass(time.Second)
		moves := m.moves.take()
		wantEqual(t, "the move is whole", len(moves) == 1 && bytes.Equal(moves[0].Padding, largest), true)
		wantError(t, m.Send(&testpb.Move{Padding: append(largest, 0)}), wire.ErrTooLarge)
		stats := m.link.Stats()
		wantBetween(t, "largest datagram", min(stats.Up.Largest, stats.Down.Largest), 1000, 1200)
		wantBetween(t, "largest datagram", max(stats.Up.Largest, stats.Down.Largest), 1000, 1200)
	})
}

var stranger = netip.MustParseAddrPort("192.0.2.99:4000")

func TestBadDatagramsAreCountedAndNeverAnswered(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		m := r.mover("ann")
		sent := record(m.link, netsim.Up, true)
		m.play(100 * time.Millisecond)
		settle()
		m.moves.take()
		good := sent.take()[0].Data
		with := func(at int, mask byte) []byte {
			b := bytes.Clone(good)
			b[at] ^= mask
			return b
		}
		unseen := with(12, 0x40) // a number far ahead, which must not move the window
		answers := record(m.link, netsim.Down, true)
		for reason, packets := range map[string][][]byte{
			"malformed":    {{}, good[:29], with(0, 1), slices.Concat(good, make([]byte, 1200))},
			"unknown_lane": {with(1, 1)},
			"replayed":     {good},
			"forged":       {unseen, unseen[:len(unseen)-1], slices.Concat(unseen[:13], randomBytes(100))},
		} {
			for _, packet := range packets {
				m.link.Inject(netsim.Datagram{Dir: netsim.Up, Data: packet})
				m.link.Inject(netsim.Datagram{Dir: netsim.Up, Data: packet, Client: stranger})
			}
			pass(2 * rtt)
			wantEqual(t, reason, r.dropped(reason), 2*len(packets))
		}
		wantEqual(t, "answers", len(answers.take()), 0)
		wantEqual(t, "share of moves", m.play(time.Second), 1)

		down := answers.take()[0].Data
		for _, packet := range [][]byte{down, down[:10], good, unseen} {
			m.link.Inject(netsim.Datagram{Dir: netsim.Down, Data: packet})
		}
		settle()
		wantEqual(t, "the client's drops", m.Stats().Dropped, 4)
		wantEqual(t, "share of moves", m.play(time.Second), 1)
	})
}

func TestStolenPacketsCannotSteerTheLane(t *testing.T) {
	for name, old := range map[string]bool{"old ones earn nothing": true, "new ones earn under three times their size": false} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newEchoRig(t, evenstep.Config{})
				m, victim := r.mover("ann"), r.link()
				socket, err := victim.Dial(t.Context(), "udp", "")
				must(t, err)
				defer socket.Close()
				stolen := record(m.link, netsim.Up, false)
				m.play(500 * time.Millisecond)
				m.link.Tap(nil)
				if old {
					m.play(100 * time.Millisecond)
				}
				for _, d := range stolen.take() {
					victim.Inject(netsim.Datagram{Dir: netsim.Up, Data: d.Data})
					must(t, r.srv.Session("ann").Send(&testpb.Move{Unit: 1, Padding: randomBytes(5000)}))
					pass(time.Millisecond)
				}
				settle()
				wantEqual(t, "share of moves", m.play(3*time.Second), 1)
				stats := victim.Stats()
				if old {
					wantEqual(t, "bytes to the victim", stats.Down.Sent.Bytes, 0)
				} else {
					wantBetween(t, "bytes to the victim", int(stats.Down.Sent.Bytes), 1, 3*int(stats.Up.Sent.Bytes))
				}
			})
		})
	}
}

func TestGameDoesNotNoticeWhetherUDPWorks(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{})
		p := r.player(client.Config{Token: "ann"})
		p.link.SetProfile(netsim.Profile{RTT: rtt, BlockUDP: true})
		m := &mover{player: p.connect(), moves: collect[testpb.Move](p)}
		stances := collect[testpb.Stance](p)
		m.join("chat")
		wantEqual(t, "share while blocked", m.play(time.Minute), 1)
		r.wantLane(p, false)
		for range 2 {
			p.link.SetProfile(netsim.Profile{RTT: rtt})
			wantBetween(t, "share while it returns", m.play(3*time.Second), 0.95, 1)
			r.wantLane(p, true)

			p.link.SetProfile(netsim.Profile{RTT: rtt, BlockUDP: true})
			must(t, p.Send(&testpb.Stance{}))
			m.play(2500 * time.Millisecond)
			r.wantLane(p, false)
			wantEqual(t, "stances", len(stances.take()), 1)
			wantEqual(t, "share once it is dead", m.play(20*time.Second), 1)
		}
		p.states.want()
		r.events.want("join ann")
	})
}

func TestMatchSurvivesTheWalkFromWiFiToCellular(t *testing.T) {
	for name, gap := range map[string]time.Duration{"at once": 0, "after a gap that takes the lane down": 2 * time.Second} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newEchoRig(t, evenstep.Config{})
				r.defineChat(evenstep.RoomConfig[chat]{})
				m := r.mover("ann")
				seat := m.join("chat")
				m.play(2 * time.Second)
				m.link.Silence(netsim.Both)
				m.play(gap)
				m.link.Move()
				m.link.Restore()
				say(t, seat, "still here")
				// Well inside the heartbeat timeout: the lane's move gives the old connection away.
				wantBetween(t, "share of moves", m.play(5*time.Second), 0.9, 1)
				m.inbox.want("still here")
				m.states.want("resuming timeout", "connected")
				r.events.want("join ann")
			})
		})
	}
}

func TestPlayerIsAwayOnlyWhenEveryPathIsSilent(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{})
		path, streams := r.link(), make(chan struct{}, 1)
		p := newPlayer(t, client.Config{URL: "game.test:7470", Token: "ann", Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if network == "tcp" {
				select {
				case <-streams:
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			}
			return path.Dial(ctx, network, addr)
		}})
		streams <- struct{}{}
		m := &mover{player: p.connect(), moves: collect[testpb.Move](p)}
		seat := p.join("chat")
		m.play(time.Second)

		path.Cut()
		say(t, seat, "held")
		wantEqual(t, "share without a connection", m.play(20*time.Second), 1)
		pass(20 * time.Second)
		wantEqual(t, "state", p.State(), client.Resuming)
		r.events.want("join ann")

		path.Silence(netsim.Both)
		pass(link.LaneSilence)
		r.events.want("away ann")
		path.Restore()
		pass(time.Second)
		r.events.want("back ann fresh=false")
		wantEqual(t, "share once the lane is back", m.play(time.Second), 1)

		streams <- struct{}{}
		pass(6 * time.Second)
		p.inbox.want("held")
		r.events.want()
		r.wantLane(p, true)
	})
}

func TestQualityFollowsTheLink(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		m := r.mover("ann")
		for _, c := range []struct {
			profile netsim.Profile
			weak    bool
		}{
			{netsim.Profile{RTT: 100 * time.Millisecond}, false},
			{netsim.Profile{RTT: 100 * time.Millisecond, Loss: 0.3}, true},
			{netsim.Profile{RTT: 600 * time.Millisecond}, true},
			{netsim.Profile{RTT: 40 * time.Millisecond}, false},
		} {
			m.link.SetProfile(c.profile)
			m.play(15 * time.Second)
			for _, q := range []wire.Quality{m.Quality(), r.srv.Session("ann").Quality()} {
				wantBetween(t, "round trip", q.RTT, c.profile.RTT*9/10, c.profile.RTT*11/10)
				wantBetween(t, "loss", q.Loss, c.profile.Loss/2, c.profile.Loss*1.6+0.01)
				wantEqual(t, "weak", q.Weak, c.weak)
			}
		}
	})
}

func TestClientThatOnlyListensKnowsItsRoundTrip(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		m := r.mover("ann")
		m.link.SetProfile(netsim.Profile{RTT: 600 * time.Millisecond})
		for range 300 {
			must(t, r.srv.Session("ann").Send(&testpb.Move{}))
			pass(50 * time.Millisecond)
		}
		wantBetween(t, "round trip", m.Quality().RTT, 400*time.Millisecond, 600*time.Millisecond)
	})
}

func (p *peer) askForLane() *syspb.LaneRsp {
	p.t.Helper()
	rsp := new(syspb.LaneRsp)
	p.write(link.AppendSystem(nil, &syspb.LaneReq{}))
	p.read(rsp)
	return rsp
}

func TestClientThatAsksForLanesAndNeverReadsIsClosed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{})
		p := r.peer().login("ann")
		requests := bytes.Repeat(link.AppendSystem(nil, &syspb.LaneReq{}), 190)
		for range 40 {
			_, _ = p.conn.Write(requests) // fails once it is closed
			pass(time.Second)
		}
		r.wantMetric(`connections_closed_total{reason="evenstep.too_slow"}`, 1)
	})
}
