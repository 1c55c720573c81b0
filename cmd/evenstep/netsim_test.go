package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/netsim"
)

// proxyPatience only turns a hang into a failure.
const proxyPatience = time.Minute

// A proxyRig is a proxy in front of a server that echoes streams, and whose
// datagrams the test handles itself.
type proxyRig struct {
	*proxy
	t       *testing.T
	streams *net.TCPListener
	packets *net.UDPConn
}

func newEchoServer(t *testing.T) *proxyRig {
	r := &proxyRig{t: t}
	var err error
	r.streams, r.packets, err = listenOnBoth(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r.must(err)
	t.Cleanup(func() { _, _ = r.streams.Close(), r.packets.Close() })
	r.must(r.packets.SetDeadline(time.Now().Add(proxyPatience)))
	go func() {
		for {
			conn, err := r.streams.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return r
}

func newProxyRig(t *testing.T, adjust func(*proxyConfig)) *proxyRig {
	r := newEchoServer(t)
	config := proxyConfig{listen: "127.0.0.1:0", to: r.streams.Addr().String(), maxClients: 10, maxSockets: 100, idle: time.Hour}
	adjust(&config)
	var err error
	r.proxy, err = openProxy(config, io.Discard)
	r.must(err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.run(t.Context())
	}()
	t.Cleanup(func() { <-done })
	return r
}

func (r *proxyRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *proxyRig) dial(network string) net.Conn { return r.dialAt(network, r.tcp.Addr().String()) }

func (r *proxyRig) dialAt(network, addr string) net.Conn {
	conn, err := net.Dial(network, addr)
	r.must(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	r.must(conn.SetDeadline(time.Now().Add(proxyPatience)))
	return conn
}

func (r *proxyRig) send(conn net.Conn, text string) {
	r.t.Helper()
	_, err := io.WriteString(conn, text)
	r.must(err)
}

// echo makes a round trip. For a datagram it returns the source that the server saw.
func (r *proxyRig) echo(conn net.Conn, text string) (source string) {
	r.t.Helper()
	r.send(conn, text)
	buf := make([]byte, len(text))
	if _, ok := conn.(*net.UDPConn); ok {
		n, from, err := r.packets.ReadFrom(buf)
		r.must(err)
		_, err = r.packets.WriteTo(buf[:n], from)
		r.must(err)
		source = from.String()
		clear(buf)
	}
	if _, err := io.ReadFull(conn, buf); err != nil || string(buf) != text {
		r.t.Fatalf("got %q, %v; want %q", buf, err, text)
	}
	return source
}

func (r *proxyRig) wantClosed(conn net.Conn) {
	r.t.Helper()
	if n, err := conn.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatalf("read %d, %v; want the connection closed", n, err)
	}
}

func (r *proxyRig) awaitReport(want string) {
	r.t.Helper()
	for start := time.Now(); !strings.Contains(r.report(), want); time.Sleep(time.Millisecond) {
		if time.Since(start) > proxyPatience {
			r.t.Fatalf("the report is %q, want %q in it", r.report(), want)
		}
	}
}

func TestNetsimDelaysBothProtocolsAndExitsCleanly(t *testing.T) {
	r := newEchoServer(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		args := "netsim --listen 127.0.0.1:0 --rtt 40ms --stats-every 10ms --to " + r.streams.Addr().String()
		status <- execute(ctx, newRootCommand(), strings.Fields(args), stdout, stdout)
	}()
	lines := bufio.NewScanner(output)
	if !lines.Scan() || !strings.HasPrefix(lines.Text(), "listening on ") {
		t.Fatalf("the first line is %q", lines.Text())
	}
	addr := strings.Fields(lines.Text())[2]
	tcp := r.dialAt("tcp", addr)
	for _, conn := range []net.Conn{tcp, r.dialAt("udp", addr)} {
		start := time.Now()
		r.echo(conn, "hello")
		if took := time.Since(start); took < 40*time.Millisecond {
			t.Errorf("a round trip took %v", took)
		}
	}

	const traffic = " | up 5 TCP bytes, 1 of 1 datagrams | down 5 TCP bytes, 1 of 1 datagrams"
	defer time.AfterFunc(proxyPatience, stop).Stop()
	for lines.Text() != "clients 1, sockets 3"+traffic {
		if !lines.Scan() {
			t.Fatal("the live statistics never showed the round trips")
		}
	}
	stop()
	last := ""
	for lines.Scan() {
		last = lines.Text()
	}
	if got := <-status; got != 0 || last != "clients 0, sockets 0"+traffic {
		t.Errorf("status %d, last line %q", got, last)
	}
	r.wantClosed(tcp)
}

func TestProxyKeepsAStreamWholePastAHalfClose(t *testing.T) {
	r := newProxyRig(t, func(c *proxyConfig) {
		c.profile = netsim.Profile{RTT: 4 * time.Millisecond, Jitter: 4 * time.Millisecond, Loss: 0.002, Down: 20 << 20}
	})
	want := make([]byte, 500_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	conn := r.dial("tcp")
	go func() {
		_, _ = conn.Write(want)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes, %v", len(got), err)
	}
	r.awaitReport("clients 1, sockets 0 |")
}

func TestProxyKeepsSourcePortsApartAndCountsDrops(t *testing.T) {
	r := newProxyRig(t, func(c *proxyConfig) { c.profile.MTU = 5 })
	a, b := r.dial("udp"), r.dial("udp")
	r.send(a, "too large")
	if first := r.echo(a, "a"); first == r.echo(b, "b") || first != r.echo(a, "again") {
		t.Error("the server does not see one port for each of the client's")
	}
	r.awaitReport("clients 1, sockets 2 | up 0 TCP bytes, 3 of 4 datagrams (over MTU 1)")
}

func TestProxyRefusesBeyondItsCapsAndRecovers(t *testing.T) {
	for name, adjust := range map[string]func(*proxyConfig){
		"clients": func(c *proxyConfig) { c.separate, c.maxClients = true, 1 },
		"sockets": func(c *proxyConfig) { c.maxSockets = 2 },
	} {
		t.Run(name, func(t *testing.T) {
			r := newProxyRig(t, adjust)
			first := r.dial("tcp")
			r.echo(first, "in")
			r.wantClosed(r.dial("tcp"))
			r.send(r.dial("udp"), "out")
			r.awaitReport("refused at a cap 2")
			r.echo(first, "still in")

			r.must(first.Close())
			r.awaitReport("sockets 0")
			r.echo(r.dial("udp"), "next")
		})
	}
}

func TestProxyForgetsWhatIsIdle(t *testing.T) {
	r := newProxyRig(t, func(*proxyConfig) {})
	quiet, busy := r.dial("udp"), r.dial("tcp")
	r.echo(quiet, "once")
	r.echo(busy, "once")
	r.awaitReport("sockets 3")
	time.Sleep(20 * time.Millisecond) // a tick of the coarsest clock
	between := time.Now().Add(-time.Millisecond)
	r.echo(busy, "twice")

	r.expire(between.Add(r.idle))
	r.awaitReport("clients 1, sockets 2 (expired 1)")
	r.echo(busy, "alive")

	r.expire(time.Now().Add(r.idle))
	r.wantClosed(busy)
	r.awaitReport("clients 1, sockets 0")
	r.expire(time.Now().Add(r.idle))
	r.awaitReport("clients 0, sockets 0")
	r.echo(quiet, "back")
}

func TestProxySweepsByItself(t *testing.T) {
	r := newProxyRig(t, func(c *proxyConfig) { c.idle = minPeriod })
	r.wantClosed(r.dial("tcp"))
	r.awaitReport("clients 0, sockets 0 (expired")
}

func TestProxyMoveSilencesStreamsAndChangesThePort(t *testing.T) {
	r := newProxyRig(t, func(*proxyConfig) {})
	udp, old := r.dial("udp"), r.dial("tcp")
	r.echo(old, "a")
	before := r.echo(udp, "a")
	changed := false
	for range 3 { // the system may hand out the same port again
		r.move()
		changed = r.echo(udp, "b") != before || changed
	}
	if !changed {
		t.Error("the server still sees", before)
	}
	r.send(old, "never arrives")
	r.echo(r.dial("tcp"), "b")
	r.awaitReport("up 2 TCP bytes")
}

func TestProxyOutlastsAServerThatIsDown(t *testing.T) {
	r := newProxyRig(t, func(*proxyConfig) {})
	r.must(r.streams.Close())
	conn := r.dial("tcp")
	r.wantClosed(conn)
	r.must(conn.Close())
	r.awaitReport("sockets 0 (server unreachable 1)")
	r.echo(r.dial("udp"), "still here")
}

func TestNetsimFlagsOverrideThePreset(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(trace, []byte("5\n10\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	all := "--rtt 1s --jitter 0 --loss 5% --burst 3 --duplicate 0.25 --reorder 50% --queue 4s --send-buffer 9 --mtu 7 " +
		"--block-udp --outage 2s --outage-every 3s --random-outages=false --up 1.5Mbit/s --down 0"
	overridden := netsim.Profile{
		RTT: time.Second, Loss: 0.05, Burst: 3, Duplicate: 0.25, Reorder: 0.5, Queue: 4 * time.Second, SendBuffer: 9, MTU: 7,
		BlockUDP: true, Outage: 2 * time.Second, OutageEvery: 3 * time.Second, Up: 187_500,
	}
	lift, _ := netsim.Preset("lift")
	parse := func(args ...string) netsim.Profile {
		var link linkFlags
		cmd := new(cobra.Command)
		link.register(cmd)
		parseErr := cmd.ParseFlags(args)
		p, err := link.profile(cmd)
		if err := errors.Join(parseErr, err); err != nil {
			t.Fatal(err)
		}
		return p
	}
	for args, want := range map[string]netsim.Profile{"--preset lift": lift, all: overridden, all + " --preset lift": overridden} {
		if got := parse(strings.Fields(args)...); got != want {
			t.Errorf("%s gave %+v", args, got)
		}
	}
	if got := parse("--preset", "lift", "--down", trace); got.DownTrace == nil || got.Down != 0 || got.Up != lift.Up {
		t.Errorf("a trace gave %+v", got)
	}
}

func TestNetsimNamesTheBadFlag(t *testing.T) {
	server := newEchoServer(t).streams.Addr().String()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("bad.down", []byte("5\nfast\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"--to=":                   "netsim needs --to",
		"--to 7470":               "--to: address 7470: missing port",
		"--to 127.0.0.1:0":        "give a host and a port",
		"--listen nowhere":        "--listen: address nowhere: missing port",
		"--listen " + server:      "is the proxy itself",
		"extra":                   "netsim takes only flags",
		"--preset moon":           `there is no preset "moon"; use one of 3g, 4g, lift, subway, wifi`,
		"--rtt -1s":               "--rtt is -1s",
		"--loss 5":                "use 0 to 1, or 0% to 100%",
		"--loss 100%":             "--loss is 1, so nothing would ever arrive; use --outage",
		"--burst 0.5":             "--burst is 0.5",
		"--outage 1s":             "--outage is 1s; it must be shorter than --outage-every",
		"--mtu -1":                "--mtu is -1",
		"--send-buffer 999999999": "--send-buffer is 999999999",
		"--up 2000":               `--up: "2000" is neither a file nor a rate`,
		"--up -1mbit":             "--up: -1mbit is out of range",
		"--down bad.down":         `--down: trace bad.down: line 2: "fast" is not a time`,
		"--max-clients 0":         "--max-clients is 0",
		"--max-sockets 1":         "--max-sockets is 1",
		"--idle 0":                "--idle is 0s",
		"--move-every 1ns":        "--move-every is 1ns",
	} {
		status, stdout, stderr := runCommand(t, strings.Fields("netsim --listen 127.0.0.1:0 --to "+server+" "+args)...)
		if status != 1 || stdout != "" || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: status %d, stdout %q, stderr %q", args, status, stdout, stderr)
		}
	}
	taken := newEchoServer(t).streams.Addr().String()
	if status, _, stderr := runCommand(t, "netsim", "--listen", taken, "--to", server); status != 1 || !strings.Contains(stderr, "--listen: listen tcp") {
		t.Errorf("a port in use: status %d, stderr %q", status, stderr)
	}
}

func FuzzNetsimFlagValues(f *testing.F) {
	for _, seed := range []string{"0", "2mbit", "1.5Kbit/s", "nanbit", "1e99gbit", "5%", "0.5", "NaN%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var share fraction
		_ = share.Set(text)
		rate, ok, err := parseRate(text)
		if ok && err == nil && rate == 0 && text != "0" {
			t.Fatalf("%q lifts the limit", text)
		}
		if err := (netsim.Profile{Up: rate, Reorder: float64(share)}).Check(); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
	})
}
