package netsim_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/netsim"
)

const ms = time.Millisecond

// A rig is one link with one open connection.
type rig struct {
	*netsim.Link
	t              *testing.T
	ln             net.Listener
	client, server net.Conn
}

// newRig connects before it applies p, so that a trace starts when it returns.
func newRig(t *testing.T, seed uint64, p netsim.Profile) *rig {
	n := netsim.New(seed)
	r := &rig{t: t, ln: n.Listen(), Link: n.Link(netsim.Profile{})}
	r.client, r.server = r.connect()
	r.SetProfile(p)
	return r
}

func onRig(t *testing.T, p netsim.Profile, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, 1, p)) })
}

func (r *rig) connect() (client, server net.Conn) {
	r.t.Helper()
	client, err := r.Dial(r.t.Context(), "tcp", "")
	must(r.t, err)
	server, err = r.ln.Accept()
	must(r.t, err)
	return client, server
}

func must(t *testing.T, err error) {
	t.Helper()
	wantError(t, err, nil)
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got != want {
		t.Fatalf("took %v, want %v", got, want)
	}
}

func write(t *testing.T, c net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(c, text)
	must(t, err)
}

// wantRead reads until an error, which is a timeout after a quiet hour.
func wantRead(t *testing.T, c net.Conn, want string, wantErr error) {
	t.Helper()
	must(t, c.SetReadDeadline(time.Now().Add(time.Hour)))
	got, err := io.ReadAll(c)
	if string(got) != want || !errors.Is(err, wantErr) {
		t.Fatalf("read %q, %v; want %q, %v", got, err, want, wantErr)
	}
}

// transfer moves size bytes and returns how long they took.
func transfer(t *testing.T, from, to net.Conn, size int) time.Duration {
	t.Helper()
	start := time.Now()
	written := make(chan error)
	go func() {
		_, err := from.Write(make([]byte, size))
		written <- err
	}()
	_, err := io.ReadFull(to, make([]byte, size))
	must(t, errors.Join(err, <-written))
	return time.Since(start)
}

func delays(t *testing.T, seed uint64, p netsim.Profile) (all []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, seed, p)
		for range 2000 {
			all = append(all, transfer(t, r.client, r.server, 1))
		}
	})
	return all
}

func TestDialTakesARoundTripAndDataHalfOfOne(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *rig) {
		start := time.Now()
		_, err := r.Dial(t.Context(), "tcp", "")
		must(t, err)
		wantElapsed(t, start, 100*ms)
		transfer(t, r.server, r.client, 10)
		wantElapsed(t, start, 150*ms)
	})
}

func TestDialReachesTheNewestOpenListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := netsim.New(1)
		link := n.Link(netsim.Profile{RTT: 10 * ms})
		older, newer := n.Listen(), n.Listen()
		for _, ln := range []net.Listener{newer, older} {
			c, err := link.Dial(t.Context(), "tcp", "")
			must(t, err)
			if c.RemoteAddr().String() != ln.Addr().String() {
				t.Fatalf("reached %v, want %v", c.RemoteAddr(), ln.Addr())
			}
			must(t, ln.Close())
			wantRead(t, c, "", syscall.ECONNRESET)
			_, err = ln.Accept()
			wantError(t, err, net.ErrClosed)
		}
		_, err := link.Dial(t.Context(), "tcp", "")
		wantError(t, err, syscall.ECONNREFUSED)
	})
}

func TestClosingAListenerClosesItsBacklog(t *testing.T) {
	onRig(t, netsim.Profile{}, func(t *testing.T, r *rig) {
		c, err := r.Dial(t.Context(), "tcp", "")
		must(t, err)
		must(t, r.ln.Close())
		wantRead(t, c, "", nil)
	})
}

func TestEachLinkHasItsOwnAddress(t *testing.T) {
	n := netsim.New(1)
	ln := n.Listen()
	seen := map[string]bool{}
	for range 300 {
		r := rig{t: t, ln: ln, Link: n.Link(netsim.Profile{})}
		_, server := r.connect()
		seen[server.RemoteAddr().(*net.TCPAddr).IP.String()] = true
	}
	if len(seen) != 300 {
		t.Fatalf("300 links have %d addresses", len(seen))
	}
}

func TestTheSeedDecidesTheDelays(t *testing.T) {
	p := netsim.Profile{RTT: 100 * ms, Jitter: 20 * ms, Loss: 0.1}
	first := delays(t, 1, p)
	if !slices.Equal(first, delays(t, 1, p)) {
		t.Error("one seed gave two sets of delays")
	}
	if slices.Equal(first, delays(t, 2, p)) {
		t.Error("two seeds gave the same delays")
	}
}

func TestJitterSpansItsRange(t *testing.T) {
	all := delays(t, 1, netsim.Profile{RTT: 100 * ms, Jitter: 20 * ms})
	if lo, hi := slices.Min(all), slices.Max(all); lo < 40*ms || lo > 41*ms || hi < 59*ms || hi > 60*ms {
		t.Fatalf("one-way delays span %v to %v, want 40ms to 60ms", lo, hi)
	}
}

func TestLossCostsRetransmissionsThatBackOff(t *testing.T) {
	counts := map[time.Duration]float64{}
	for _, d := range delays(t, 1, netsim.Profile{RTT: 100 * ms, Loss: 0.2}) {
		counts[d]++
	}
	for delay, want := range map[time.Duration]float64{50 * ms: 1600, 350 * ms: 320, 950 * ms: 64} {
		if got := counts[delay]; math.Abs(got-want) > 3*math.Sqrt(want) {
			t.Errorf("%v packets took %v, want about %v", got, delay, want)
		}
	}
}

func TestAStreamKeepsItsOrderUnderJitterAndLoss(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 50 * ms, Jitter: 80 * ms, Loss: 0.2}, func(t *testing.T, r *rig) {
		want := ""
		for letter := 'A'; letter <= 'z'; letter++ {
			write(t, r.client, string(letter))
			want += string(letter)
		}
		must(t, r.client.Close())
		wantRead(t, r.server, want, nil)
	})
}

func TestBandwidthIsPerDirectionAndSharedByConnections(t *testing.T) {
	onRig(t, netsim.Profile{Up: 1400, Down: 100_000}, func(t *testing.T, r *rig) {
		other, _ := r.connect()
		start := time.Now()
		transfer(t, r.server, r.client, 200_000)
		wantElapsed(t, start, 2*time.Second)

		write(t, other, string(make([]byte, 1400)))
		write(t, r.client, string(make([]byte, 5000)))
		if n, err := r.server.Read(make([]byte, 5000)); n != 1400 {
			t.Fatalf("read %d, %v; want one packet of 1400", n, err)
		}
		wantElapsed(t, start, 4*time.Second)
	})
}

func TestCutLosesOnlyWhatIsInFlight(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *rig) {
		write(t, r.client, "arrived")
		time.Sleep(50 * ms)
		write(t, r.client, "lost")
		r.Cut()
		wantRead(t, r.server, "arrived", syscall.ECONNRESET)
		wantRead(t, r.client, "", syscall.ECONNRESET)
		_, err := r.client.Write([]byte{1})
		wantError(t, err, syscall.ECONNRESET)
	})
}

func TestCutAfterDeliversExactlyThatManyBytesOnce(t *testing.T) {
	for _, n := range []int{0, 1, 1399, 1400, 1401, 65536, 99_999} {
		onRig(t, netsim.Profile{}, func(t *testing.T, r *rig) {
			r.CutAfter(netsim.Down, n)
			go func() {
				_, _ = r.client.Write([]byte("the other way does not count"))
				_, _ = r.server.Write(make([]byte, 100_000))
			}()
			got, err := io.ReadAll(r.client)
			if len(got) != n || !errors.Is(err, syscall.ECONNRESET) {
				t.Fatalf("read %d bytes, %v; want %d and a reset", len(got), err, n)
			}
			client, server := r.connect()
			transfer(t, server, client, 200_000)
		})
	}
}

func TestSilenceHoldsOneDirectionUntilRestore(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *rig) {
		write(t, r.client, "in flight, ")
		r.Silence(netsim.Up)
		write(t, r.client, "held")
		transfer(t, r.server, r.client, 10)
		must(t, r.client.Close())
		wantRead(t, r.server, "", os.ErrDeadlineExceeded)

		start := time.Now()
		r.Restore()
		wantRead(t, r.server, "in flight, held", nil)
		wantElapsed(t, start, 50*ms)
	})
}

func TestSilenceHoldsADial(t *testing.T) {
	for _, dir := range []netsim.Direction{netsim.Up, netsim.Down, netsim.Both} {
		onRig(t, netsim.Profile{}, func(t *testing.T, r *rig) {
			r.Silence(dir)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := r.Dial(ctx, "tcp", "")
			wantError(t, err, context.DeadlineExceeded)

			start := time.Now()
			time.AfterFunc(time.Second, r.Restore)
			client, server := r.connect()
			transfer(t, client, server, 1) // so the dial that gave up was not accepted
			wantElapsed(t, start, time.Second)
		})
	}
}

func TestAbandonedConnectionsStaySilent(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *rig) {
		write(t, r.client, "in flight")
		r.Abandon()
		write(t, r.client, "later")
		must(t, r.client.Close())
		r.Restore()
		r.Cut()
		wantRead(t, r.server, "", os.ErrDeadlineExceeded)
		client, server := r.connect()
		transfer(t, client, server, 10)
	})
}

func TestAProfileOutOfRangePanics(t *testing.T) {
	for _, p := range []netsim.Profile{
		{Loss: 1}, {Loss: 5}, {Loss: math.NaN()}, {RTT: -1}, {Up: -1},
		{Burst: 0.5}, {Loss: 0.9, Burst: 2}, {Reorder: 2}, {Outage: ms}, {Jitter: math.MaxInt64},
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%+v was accepted", p)
				}
			}()
			netsim.New(1).Link(p)
		}()
	}
}
