package peerlink

import (
	"bytes"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/transport/v5"

	"github.com/evenstep/evenstep/internal/natlab"
)

// mentions reports whether b holds ip as bytes, as text or as STUN masks it.
func mentions(b []byte, ip netip.Addr) bool {
	masked := ip.As4()
	for i, cookie := range []byte{0x21, 0x12, 0xa4, 0x42} {
		masked[i] ^= cookie
	}
	return bytes.Contains(b, ip.AsSlice()) || bytes.Contains(b, masked[:]) || bytes.Contains(b, []byte(ip.String()))
}

func TestRelayOnlyKeepsOurAddressesFromThePeer(t *testing.T) {
	for name, c := range map[string]struct{ hide, controlling bool }{
		"controlling": {true, true}, "controlled": {true, false}, "not otherwise": {false, true},
	} {
		bubble(t, name, func(t *testing.T) {
			p := behind(t, internet, natlab.FullCone, natlab.FullCone)
			us, peer := p.a, p.b
			if !c.controlling {
				us, peer = peer, us
			}
			us.config.RelayOnly = c.hide
			ours := func(b []byte) bool { return mentions(b, us.host.PublicIP) || mentions(b, us.host.PrivateIP) }
			var inPackets, inSignals bool
			p.lab.Filter(func(k natlab.Packet) bool {
				inPackets = inPackets || k.From.Addr() == us.host.PublicIP && k.To.Addr() != natlab.RelayIP ||
					k.To.Addr() == peer.host.PublicIP && ours(k.Data)
				return true
			})
			p.open()
			// The peer names its own address, as direct and as a relay, to draw checks.
			bait := []candidate{{true, netip.AddrPortFrom(peer.host.PublicIP, 49152)}}
			time.Sleep(160 * time.Millisecond)
			peer.locked(func() {
				for _, b := range peer.signals {
					if s, _ := parseSignal(b); s.attempt != 0 && s.path == Relayed && c.hide {
						us.link.Load().HandleSignal(signal{Relayed, s.attempt, bait}.encode())
						us.link.Load().HandleSignal(signal{Direct, s.attempt, bait}.encode())
					}
				}
			})
			time.Sleep(10 * time.Second)
			if c.hide {
				p.carries(Relayed)
			}
			p.lab.Filter(nil)
			us.locked(func() { inSignals = ours(bytes.Join(us.signals, nil)) })
			if inPackets == c.hide || inSignals == c.hide {
				t.Errorf("our address is in packets: %v, in signals: %v", inPackets, inSignals)
			}
		})
	}
}

// A spy notes where a virtual host sends, even to itself.
type spy struct {
	transport.Net
	to *sync.Map
}

type spyConn struct {
	transport.UDPConn
	to *sync.Map
}

func (s spy) ListenUDP(network string, addr *net.UDPAddr) (transport.UDPConn, error) {
	conn, err := s.Net.ListenUDP(network, addr)
	if err != nil {
		return nil, err
	}
	return spyConn{conn, s.to}, nil
}

func (c spyConn) WriteTo(b []byte, to net.Addr) (int, error) {
	c.to.Store(to.String(), true)
	return c.UDPConn.WriteTo(b, to)
}

// alone opens a controlled end on a virtual network, whose peer the test plays.
func alone(t *testing.T) (l *Link, sentTo func() []string) {
	p, to := behind(t, internet, natlab.FullCone, natlab.FullCone), new(sync.Map)
	p.b.config.Net, p.b.config.Servers = spy{p.b.host.Net, to}, nil
	p.b.open()
	return p.b.link.Load(), func() (all []string) {
		time.Sleep(time.Second)
		for addr := range to.Range {
			all = append(all, addr.(string))
		}
		return all
	}
}

func TestChecksGoToNoForbiddenAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, sentTo := alone(t)
		const fair = "10.9.9.9:5000"
		s := signal{path: Direct, attempt: 1}
		for _, addr := range strings.Fields(fair + ` 127.0.0.1:5000 [::ffff:127.0.0.2]:5000 0.0.0.0:5000 169.254.7.7:5000
			224.0.0.9:5000 255.255.255.255:5000 10.9.9.9:53 10.9.9.9:0 [::1]:5000 [::]:5000 [fe80::1]:5000 [ff02::1]:5000
			[64:ff9b::7f00:1]:5000`) {
			s.candidates = append(s.candidates, candidate{addr: netip.MustParseAddrPort(addr)})
		}
		l.HandleSignal(s.encode())
		if to := sentTo(); len(to) != 1 || to[0] != fair || l.Stats().Dropped[RefusedCandidate] != uint64(len(s.candidates)-1) {
			t.Errorf("checks went to %v; %+v", to, l.Stats())
		}
	})
}

func TestAFloodOfSignalsCausesBoundedWork(t *testing.T) {
	for name, c := range map[string]struct {
		attempt func(i int) uint64
		most    int
	}{
		"candidates": {func(int) uint64 { return 1 }, maxCandidates},
		"attempts":   {func(i int) uint64 { return uint64(i + 1) }, 4},
	} {
		bubble(t, name, func(t *testing.T) {
			l, sentTo := alone(t)
			for i := range 500 {
				addr := netip.AddrPortFrom(netip.MustParseAddr("10.9.9.9"), uint16(2000+i))
				l.HandleSignal(signal{Direct, c.attempt(i), []candidate{{addr: addr}}}.encode())
				synctest.Wait()
			}
			if to, s := sentTo(), l.Stats(); len(to) == 0 || len(to) > c.most || s.Dropped[TooManySignals] < 300 {
				t.Errorf("checks went to %v; %+v", to, s)
			}
		})
	}
}

func TestBadInputIsCountedAndHarmless(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := behind(t, internet, natlab.FullCone, natlab.FullCone).open()
		p.reach(Direct, 2*time.Second)
		l := p.b.link.Load()
		l.Send(make([]byte, MaxDatagram+1))
		l.HandleViaServer(nil)
		l.HandleViaServer(make([]byte, MaxSealed+1))
		l.HandleSignal(nil)
		l.HandleSignal(append([]byte{signalVersion + 1}, signal{path: Direct}.encode()[1:]...))
		l.HandleSignal(signal{path: ViaServer}.encode())
		l.HandleSignal(signal{Direct, 1, make([]candidate, maxCandidates+1)}.encode())

		// What crossed the direct path comes again through the server.
		var copied uint64
		p.lab.Filter(func(k natlab.Packet) bool {
			if k.To.Addr() == p.b.host.PublicIP && k.Data[0] == datagramType && len(k.Data) > 100 {
				copied++
				l.HandleViaServer(k.Data)
				l.HandleViaServer(k.Data[:20])
			}
			return true
		})
		p.carries(Direct)
		p.lab.Filter(nil)
		want := Stats{}.Dropped
		want[TooLarge], want[BadSignal], want[Malformed], want[Duplicate] = 1, 4, 2+copied, copied
		if got := l.Stats().Dropped; copied == 0 || got != want {
			t.Errorf("dropped %v, want %v", got, want)
		}
	})
}

func TestSendDoesNotWaitForAStuckCallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		l, err := Open(Config{Secret: secret, ViaServer: func([]byte) { <-stuck }, Receive: func([]byte) {}})
		if err != nil {
			t.Fatal(err)
		}
		for range queueSize + 11 {
			l.Send(nil)
			synctest.Wait()
		}
		if l.Close(); l.Stats().Dropped[Backlog] != 10 {
			t.Errorf("stats are %+v", l.Stats())
		}
	})
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"Secret":      func(c *Config) { c.Secret = [32]byte{} },
		"Receive":     func(c *Config) { c.Receive = nil },
		"limit is 8":  func(c *Config) { c.Servers = make([]Server, 9) },
		"is not like": func(c *Config) { c.Servers = []Server{{URL: "http://relay.invalid"}} },
		"password":    func(c *Config) { c.Servers = []Server{{URL: "turn:relay.invalid"}} },
	} {
		config := Config{Secret: secret, ViaServer: func([]byte) {}, Receive: func([]byte) {}}
		spoil(&config)
		if _, err := Open(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzSignal(f *testing.F) {
	f.Add(signal{path: Relayed}.encode())
	f.Add(signal{Direct, 7, []candidate{{true, netip.MustParseAddrPort("192.0.2.1:5000")}}}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		s, ok := parseSignal(b)
		if ok && (len(b) > MaxSignal || !bytes.Equal(s.encode(), b)) {
			t.Fatalf("%x parses as %+v", b, s)
		}
		for _, c := range s.candidates {
			if ip := c.addr.Addr(); c.allowed(false) && !ip.IsGlobalUnicast() || c.allowed(true) && !ip.IsLoopback() {
				t.Fatalf("%v is allowed", ip)
			}
		}
	})
}
