package client_test

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

var errNoNetwork = errors.New("no network")

func TestBadURLFailsAtOnce(t *testing.T) {
	for _, url := range []string{"", "game.test", "http://game.test", "tls://game.test", "ws://game test"} {
		ctx, cancel := context.WithCancel(t.Context())
		c := client.New(client.Config{URL: url, Dial: func(context.Context, string, string) (net.Conn, error) {
			cancel()
			return nil, errNoNetwork
		}})
		if err := c.Connect(ctx); err == nil || !strings.Contains(err.Error(), "the URL "+strconv.Quote(url)) {
			t.Errorf("%q: Connect returned %v", url, err)
		}
		c.Close()
		cancel()
	}
}

func TestRetriesBackOffWithJitterUntilConnectGivesUp(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var attempts []time.Time
		c := r.client(client.Config{Dial: func(context.Context, string, string) (net.Conn, error) {
			attempts = append(attempts, time.Now())
			return nil, errNoNetwork
		}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		wantError(t, c.Connect(ctx), context.DeadlineExceeded, errNoNetwork)
		wantEqual(t, "state", c.State(), client.Closed)
		c.Close()

		pauses := make(map[time.Duration]bool)
		for i := range attempts[1:] {
			pause, longest := attempts[i+1].Sub(attempts[i]), min(100*time.Millisecond<<i, 5*time.Second)
			if pauses[pause] = true; pause < longest/2 || pause > longest {
				t.Errorf("pause %d is %v, want %v to %v", i, pause, longest/2, longest)
			}
		}
		if len(pauses) < 15 {
			t.Errorf("only %d different pauses", len(pauses))
		}
	})
}

func TestWakeRetriesAtOnceAndLeavesALiveConnectionAlone(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var offline atomic.Bool
		var dials atomic.Int32
		c := r.connect(client.Config{Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if offline.Load() {
				return nil, errNoNetwork
			}
			dials.Add(1)
			return r.link.Dial(ctx, network, addr)
		}})
		c.Wake()
		pass(time.Minute)
		wantEqual(t, "dials", dials.Load(), 1)

		for range 5 { // so that no lucky retry passes for a wake
			offline.Store(true)
			r.link.Cut()
			pass(time.Minute)
			wantEqual(t, "state", c.State(), client.Resuming)
			offline.Store(false)
			c.Wake()
			pass(2 * rtt)
			wantEqual(t, "state", c.State(), client.Connected)
		}
	})
}

func TestTokenIsRefreshedForEachLoginAndNotForAResume(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var fetched atomic.Int32
		c := r.connect(client.Config{RefreshToken: func(context.Context) (string, error) {
			if n := fetched.Add(1); n > 1 {
				return strconv.Itoa(int(n)), nil
			}
			return "", errNoNetwork
		}})
		r.link.Cut()
		pass(time.Second)
		wantEqual(t, "tokens fetched", fetched.Load(), 2)

		r.link.Silence(netsim.Both)
		r.link.Cut()
		pass(3 * time.Minute)
		r.link.Restore()
		pass(time.Minute)
		wantEqual(t, "state", c.State(), client.Connected)
		wantEqual(t, "token of the new session", r.srv.Session("ann").Attr("token"), "3")
	})
}

func TestCloseIsPromptInEveryState(t *testing.T) {
	for name, prepare := range map[string]func(*rig, *client.Client){
		"idle": func(*rig, *client.Client) {},
		"dialling": func(r *rig, c *client.Client) {
			r.link.Silence(netsim.Both)
			go func() { _ = c.Connect(context.Background()) }()
			pass(time.Second)
		},
		"in the handshake": func(r *rig, c *client.Client) {
			go func() { _ = c.Connect(context.Background()) }()
			pass(rtt + rtt/4)
			r.link.Abandon()
		},
		"blocked in a write": func(r *rig, c *client.Client) {
			must(r.t, c.Connect(context.Background()))
			r.link.Abandon()
			must(r.t, c.Send(&testpb.Note{Padding: make([]byte, 200<<10)}))
			pass(time.Second)
		},
	} {
		for _, scheme := range []string{"tcp", "ws"} {
			t.Run(name+" "+scheme, func(t *testing.T) {
				simulate(t, func(t *testing.T, r *rig) {
					c := r.client(client.Config{URL: scheme + "://game.test:1"})
					prepare(r, c)
					start := time.Now()
					c.Close()
					if took := time.Since(start); took > 2*time.Second {
						t.Errorf("Close took %v", took)
					}
					<-c.Done()
					wantError(t, c.Connect(t.Context()), wire.ErrLoggedOut)
					wantError(t, c.Send(&testpb.Note{}), wire.ErrNoSession)
				})
			})
		}
	}
}
