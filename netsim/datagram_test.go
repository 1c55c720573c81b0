package netsim_test

import (
	"context"
	"encoding/binary"
	"math"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/netsim"
)

// A udpRig adds a datagram socket at each end of a rig.
type udpRig struct {
	*rig
	network *netsim.Network
	phone   net.Conn
	host    net.PacketConn
}

func newUDPRig(t *testing.T, n *netsim.Network, p netsim.Profile) *udpRig {
	r := &udpRig{rig: &rig{t: t, ln: n.Listen(), Link: n.Link(netsim.Profile{})}, network: n, host: n.ListenPacket()}
	r.client, r.server = r.connect()
	r.SetProfile(p)
	var err error
	r.phone, err = r.Dial(t.Context(), "udp", "")
	must(t, err)
	return r
}

func onUDPRig(t *testing.T, p netsim.Profile, test func(*testing.T, *udpRig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newUDPRig(t, netsim.New(1), p)) })
}

// wantUp reads one datagram at the server and returns its source.
func (r *udpRig) wantUp(want string) *net.UDPAddr {
	r.t.Helper()
	buf := make([]byte, 2000)
	n, from, err := r.host.ReadFrom(buf)
	if err != nil || string(buf[:n]) != want {
		r.t.Fatalf("the server read %q, %v; want %q", buf[:n], err, want)
	}
	return from.(*net.UDPAddr)
}

func (r *udpRig) wantDown(want string) {
	r.t.Helper()
	buf := make([]byte, 2000)
	if n, err := r.phone.Read(buf); err != nil || string(buf[:n]) != want {
		r.t.Fatalf("the client read %q, %v; want %q", buf[:n], err, want)
	}
}

func (r *udpRig) reply(text string, to net.Addr) {
	r.t.Helper()
	_, err := r.host.WriteTo([]byte(text), to)
	must(r.t, err)
}

// numbers sends count numbered datagrams up, and returns the numbers as they arrive.
func numbers(t *testing.T, seed uint64, p netsim.Profile, count int, gap time.Duration) (got []int, up netsim.Traffic) {
	synctest.Test(t, func(t *testing.T) {
		r := newUDPRig(t, netsim.New(seed), p)
		go func() {
			defer r.host.Close()
			for i := range count {
				_, _ = r.phone.Write(binary.BigEndian.AppendUint32(nil, uint32(i)))
				time.Sleep(gap)
			}
			time.Sleep(time.Minute)
		}()
		for buf := make([]byte, 4); ; {
			if _, _, err := r.host.ReadFrom(buf); err != nil {
				break
			}
			got = append(got, int(binary.BigEndian.Uint32(buf)))
		}
		up = r.Stats().Up
	})
	if up.Delivered.Datagrams != int64(len(got)) || up.Sent.Bytes+up.Duplicated.Bytes != up.Delivered.Bytes+up.Dropped().Bytes {
		t.Fatalf("%d arrived, and the counts do not add up: %+v", len(got), up)
	}
	return got, up
}

// gaps returns the start and the length of each run that sorted numbers lack.
func gaps(numbers []int) (starts, lengths []int) {
	next := 0
	for _, n := range numbers {
		if n > next {
			starts, lengths = append(starts, next), append(lengths, n-next)
		}
		next = n + 1
	}
	return starts, lengths
}

func wantCount(t *testing.T, got netsim.Count, datagrams, bytes int64) {
	t.Helper()
	if want := (netsim.Count{Datagrams: datagrams, Bytes: bytes}); got != want {
		t.Fatalf("counted %+v, want %+v", got, want)
	}
}

func wantNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/10 {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func TestADatagramTakesHalfARoundTripAndKeepsItsBounds(t *testing.T) {
	onUDPRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *udpRig) {
		start := time.Now()
		reused := []byte("one")
		_, err := r.phone.Write(reused)
		must(t, err)
		clear(reused)
		write(t, r.phone, "")
		from := r.wantUp("one")
		r.wantUp("")
		wantElapsed(t, start, 50*ms)

		r.reply("too long", from)
		r.reply("two", &net.UDPAddr{IP: from.IP.To16(), Port: from.Port})
		if n, err := r.phone.Read(make([]byte, 3)); n != 3 || err != nil {
			t.Fatalf("read %d, %v into 3 bytes", n, err)
		}
		r.wantDown("two")
		wantElapsed(t, start, 100*ms)
	})
}

func TestTheNewestOpenSocketReceives(t *testing.T) {
	onUDPRig(t, netsim.Profile{}, func(t *testing.T, r *udpRig) {
		older := r.host
		r.host = r.network.ListenPacket()
		write(t, r.phone, "newer")
		r.wantUp("newer")
		must(t, r.host.Close())
		r.host = older
		write(t, r.phone, "older")
		r.wantUp("older")
		must(t, r.host.Close())
		write(t, r.phone, "nobody")
		wantCount(t, r.Stats().Up.Unreachable, 1, 6)
	})
}

func TestDatagramSocketsFailAsRealOnesDo(t *testing.T) {
	onUDPRig(t, netsim.Profile{}, func(t *testing.T, r *udpRig) {
		_, err := r.phone.Write(make([]byte, 65508))
		wantError(t, err, syscall.EMSGSIZE)
		_, err = r.host.WriteTo(nil, r.client.LocalAddr())
		wantError(t, err, syscall.EINVAL)

		start := time.Now()
		must(t, r.phone.SetDeadline(start.Add(time.Second)))
		_, err = r.phone.Read(nil)
		wantError(t, err, os.ErrDeadlineExceeded)
		wantElapsed(t, start, time.Second)
		_, err = r.phone.Write(nil)
		wantError(t, err, os.ErrDeadlineExceeded)

		must(t, r.phone.SetDeadline(time.Time{}))
		time.AfterFunc(time.Second, func() { _ = r.phone.Close() })
		_, err = r.phone.Read(nil)
		wantError(t, err, net.ErrClosed)
		wantError(t, r.phone.Close(), net.ErrClosed)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = r.Dial(ctx, "udp", "")
		wantError(t, err, context.Canceled)
	})
}

func TestADownloadDelaysDatagrams(t *testing.T) {
	onUDPRig(t, netsim.Profile{Down: 100_000}, func(t *testing.T, r *udpRig) {
		start := time.Now()
		write(t, r.server, strings.Repeat("x", 49_999))
		r.reply("!", r.phone.LocalAddr())
		r.wantDown("!")
		wantElapsed(t, start, 500*ms)
		if down := r.Stats().Down; down.StreamBytes != 49_999 || down.Capacity != 50_000 {
			t.Fatalf("counted %+v", down)
		}
	})
}

func TestACutFreesNoCapacityThatDatagramsHold(t *testing.T) {
	onUDPRig(t, netsim.Profile{Up: 1}, func(t *testing.T, r *udpRig) {
		start := time.Now()
		write(t, r.phone, "first")
		write(t, r.client, "cut off")
		r.Cut()
		write(t, r.phone, "2")
		r.wantUp("first")
		r.wantUp("2")
		wantElapsed(t, start, 6*time.Second)
	})
}

func TestAFullQueueDropsDatagrams(t *testing.T) {
	got, up := numbers(t, 1, netsim.Profile{Up: 400, Queue: 30 * ms}, 10, 0)
	if !slices.Equal(got, []int{0, 1, 2, 3}) {
		t.Errorf("got %v", got)
	}
	wantCount(t, up.Overflowed, 6, 24)
}

func TestAFullQueueCostsAStreamARetransmission(t *testing.T) {
	onUDPRig(t, netsim.Profile{Up: 140_000, Queue: 15 * ms}, func(t *testing.T, r *udpRig) {
		start := time.Now()
		text := strings.Repeat("abc", 1400)
		write(t, r.client, text)
		must(t, r.client.Close())

		time.Sleep(100 * ms)
		write(t, r.phone, "")
		r.wantUp("")
		wantElapsed(t, start, 100*ms) // the packet that waits holds no capacity

		wantRead(t, r.server, text, nil)
		wantElapsed(t, start, 210*ms)
		if got := r.Stats().Up.StreamOverflows; got != 2 {
			t.Fatalf("%d overflows, want the third packet and the close", got)
		}
	})
}

func TestRestoreSendsAnOverflowedPacketOnce(t *testing.T) {
	for _, silence := range []time.Duration{ms, time.Second} {
		onUDPRig(t, netsim.Profile{Up: 140_000, Queue: ms}, func(t *testing.T, r *udpRig) {
			text := strings.Repeat("abcdef", 1400)
			write(t, r.client, text)
			r.Silence(netsim.Up)
			time.AfterFunc(silence, r.Restore)
			wantRead(t, r.server, text, os.ErrDeadlineExceeded)
		})
	}
}

func TestAShortQueueOnASparseTraceStarvesNoStream(t *testing.T) {
	trace, err := netsim.ReadTrace(strings.NewReader("1000"))
	must(t, err)
	onUDPRig(t, netsim.Profile{UpTrace: trace, Queue: 10 * ms}, func(t *testing.T, r *udpRig) {
		time.Sleep(100 * ms)
		write(t, r.client, "through")
		wantRead(t, r.server, "through", os.ErrDeadlineExceeded)
	})
}

func TestBurstsKeepTheStatedLoss(t *testing.T) {
	const count = 40_000
	for burst, mean := range map[float64]float64{0: 1 / 0.8, 1: 1, 5: 5} {
		got, up := numbers(t, 1, netsim.Profile{Loss: 0.2, Burst: burst}, count, ms)
		starts, _ := gaps(got)
		wantNear(t, "the loss", float64(up.Lost.Datagrams)/count, 0.2)
		wantNear(t, "the mean burst", float64(up.Lost.Datagrams)/float64(len(starts)), mean)
	}
}

func TestBurstsReachStreams(t *testing.T) {
	var onTime []int
	for i, d := range delays(t, 1, netsim.Profile{Loss: 0.3, Burst: 10}) {
		if d == 0 {
			onTime = append(onTime, i)
		}
	}
	if starts, _ := gaps(onTime); len(starts) < 40 || len(starts) > 80 {
		t.Fatalf("%d bursts, want about 60", len(starts))
	}
}

func TestDuplicationAndReorderingHappenAtTheirRates(t *testing.T) {
	got, _ := numbers(t, 1, netsim.Profile{Duplicate: 0.1}, 10_000, ms)
	wantNear(t, "the number of copies", float64(len(got)-10_000), 1000)

	got, _ = numbers(t, 1, netsim.Profile{Reorder: 0.1}, 10_000, ms)
	overtaken, newest := 0, 0
	for _, n := range got {
		if newest = max(newest, n); n < newest {
			overtaken++
		}
	}
	wantNear(t, "the number overtaken", float64(overtaken), 1000)
}

func TestTheSeedDecidesWhatEachPresetDoes(t *testing.T) {
	for _, name := range []string{"wifi", "4g", "3g", "subway", "lift"} {
		p, err := netsim.Preset(name)
		must(t, err)
		first, _ := numbers(t, 1, p, 2000, 30*ms)
		again, _ := numbers(t, 1, p, 2000, 30*ms)
		other, _ := numbers(t, 2, p, 2000, 30*ms)
		if !slices.Equal(first, again) || slices.Equal(first, other) {
			t.Errorf("%s does not follow the seed", name)
		}
		onRig(t, p, func(t *testing.T, r *rig) { transfer(t, r.server, r.client, 300_000) })
	}
}

func TestMTUAndBlockingDropOnlyDatagrams(t *testing.T) {
	onUDPRig(t, netsim.Profile{MTU: 4}, func(t *testing.T, r *udpRig) {
		write(t, r.phone, "large")
		write(t, r.phone, "fits")
		r.wantUp("fits")
		r.SetProfile(netsim.Profile{MTU: 4, BlockUDP: true})
		r.reply("no", r.phone.LocalAddr())
		transfer(t, r.server, r.client, 5000)

		stats := r.Stats()
		wantCount(t, stats.Up.TooLarge, 1, 5)
		wantCount(t, stats.Down.Blocked, 1, 2)
		if stats.Up.Largest != 5 {
			t.Fatalf("the largest was %d", stats.Up.Largest)
		}
	})
}

func TestSilenceDropsDatagramsInOneDirection(t *testing.T) {
	onUDPRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *udpRig) {
		write(t, r.phone, "in flight")
		r.reply("down", r.phone.LocalAddr())
		r.Silence(netsim.Up)
		write(t, r.phone, "silent")
		r.Restore()
		write(t, r.phone, "after")
		r.wantUp("after")
		r.wantDown("down")
		wantCount(t, r.Stats().Up.Silenced, 2, 15)
	})
}

func TestOutagesDropDatagrams(t *testing.T) {
	p := netsim.Profile{RTT: 20 * ms, Outage: 200 * ms, OutageEvery: time.Second}
	got, _ := numbers(t, 1, p, 250, 10*ms)
	if starts, lengths := gaps(got); !slices.Equal(starts, []int{79, 179}) || !slices.Equal(lengths, []int{21, 21}) {
		t.Errorf("gaps of %v at %v", lengths, starts)
	}

	p.RTT, p.RandomOutages = 0, true
	got, up := numbers(t, 1, p, 1000, 10*ms)
	wantCount(t, up.Silenced, 200, 800)
	if other, _ := numbers(t, 2, p, 1000, 10*ms); slices.Equal(got, other) {
		t.Error("two seeds gave the same outages")
	}
}

func TestOutagesHoldStreams(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 20 * ms, Outage: 200 * ms, OutageEvery: time.Second}, func(t *testing.T, r *rig) {
		start := time.Now()
		time.Sleep(795 * ms)
		transfer(t, r.client, r.server, 1)
		wantElapsed(t, start, time.Second)
		time.Sleep(900 * ms)
		transfer(t, r.server, r.client, 1)
		wantElapsed(t, start, 2010*ms)
	})
}

func TestRebindAndMoveKillTheOldAddress(t *testing.T) {
	for _, newNetwork := range []func(uint64) *netsim.Network{netsim.New, netsim.NewIPv6} {
		synctest.Test(t, func(t *testing.T) {
			r := newUDPRig(t, newNetwork(1), netsim.Profile{RTT: 10 * ms})
			change := func(how func()) (before, after netip.AddrPort) {
				write(t, r.phone, "before")
				old := r.wantUp("before")
				r.reply("in flight", old)
				how()
				write(t, r.phone, "after")
				fresh := r.wantUp("after")
				r.reply("dead", old)
				r.reply("alive", fresh)
				r.wantDown("alive")
				return old.AddrPort(), fresh.AddrPort()
			}
			if a, b := change(r.Rebind); a.Addr() != b.Addr() || a.Port() == b.Port() {
				t.Fatalf("rebound from %v to %v", a, b)
			}
			transfer(t, r.client, r.server, 1)

			a, b := change(r.Move)
			if a.Addr() == b.Addr() {
				t.Fatalf("moved from %v to %v", a, b)
			}
			wantCount(t, r.Stats().Down.Unreachable, 4, 26)
			write(t, r.client, "lost")
			wantRead(t, r.server, "", os.ErrDeadlineExceeded)
			if _, server := r.connect(); server.RemoteAddr().(*net.TCPAddr).AddrPort().Addr() != b.Addr() {
				t.Fatalf("a new connection comes from %v, want %v", server.RemoteAddr(), b.Addr())
			}
		})
	}
}

func TestAnIPv6NetworkHasNoIPv4(t *testing.T) {
	r := newUDPRig(t, netsim.NewIPv6(1), netsim.Profile{})
	for _, addr := range []net.Addr{r.ln.Addr(), r.host.LocalAddr(), r.client.LocalAddr(), r.phone.LocalAddr()} {
		if !strings.HasPrefix(addr.String(), "[2001:db8:") {
			t.Errorf("found %v", addr)
		}
	}
	_, err := r.host.WriteTo(nil, &net.UDPAddr{IP: net.IPv4(10, 0, 0, 1), Port: 1})
	wantError(t, err, syscall.ENETUNREACH)
}

func TestATapCanTruncateReplayAndForge(t *testing.T) {
	onUDPRig(t, netsim.Profile{}, func(t *testing.T, r *udpRig) {
		var seen netsim.Datagram
		r.Tap(func(d netsim.Datagram) bool {
			seen = d
			d.Data = d.Data[:2]
			r.Inject(d)
			return false
		})
		write(t, r.phone, "secret")
		r.wantUp("se")
		wantCount(t, r.Stats().Up.Tapped, 1, 6)

		seen.Client = netip.MustParseAddrPort("198.51.100.1:9")
		r.Inject(seen)
		if from := r.wantUp("secret"); from.AddrPort() != seen.Client {
			t.Fatalf("it came from %v", from)
		}
		r.Inject(netsim.Datagram{Dir: netsim.Down, Data: []byte("forged")})
		r.wantDown("forged")

		r.Tap(func(d netsim.Datagram) bool { clear(d.Data); return true })
		r.reply("intact", r.phone.LocalAddr())
		r.wantDown("intact")
	})
}

func TestHeldDatagramsAreBounded(t *testing.T) {
	onUDPRig(t, netsim.Profile{RTT: 2 * ms}, func(t *testing.T, r *udpRig) {
		for range 2 {
			for range 100 {
				write(t, r.phone, string(make([]byte, 60_000)))
			}
			time.Sleep(ms)
		}
		up := r.Stats().Up
		if up.Delivered.Datagrams != 69 || up.Unread.Datagrams != 69 || up.Overflowed.Datagrams != 62 {
			t.Fatalf("counted %+v", up)
		}
	})
}

func TestCapacityAddsUpOverProfiles(t *testing.T) {
	trace, err := netsim.ReadTrace(strings.NewReader("0\n5\n5\n10"))
	must(t, err)
	onRig(t, netsim.Profile{}, func(t *testing.T, r *rig) {
		var want int64
		for _, step := range []struct {
			profile netsim.Profile
			time    time.Duration
			bytes   int64
		}{
			{netsim.Profile{Up: 1000}, time.Second, 1000},
			{netsim.Profile{}, time.Second, 0},
			{netsim.Profile{UpTrace: trace}, 15 * ms, 7 * 1500},
			{netsim.Profile{UpTrace: trace}, 6 * ms, 2 * 1500},
			{netsim.Profile{UpTrace: trace, Up: 1000}, time.Second, 1000},
		} {
			r.SetProfile(step.profile)
			time.Sleep(step.time)
			if want += step.bytes; r.Stats().Up.Capacity != want {
				t.Fatalf("after %+v the capacity is %d, want %d", step, r.Stats().Up.Capacity, want)
			}
		}
	})
}
