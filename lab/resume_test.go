package lab

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
)

const resumeCuts = 1000

type resumeReport struct {
	Sent       int `json:"sent"`
	Cuts       int `json:"cuts"`
	Lost       int `json:"lost"`
	Duplicated int `json:"duplicated"`
	Reordered  int `json:"reordered"`

	HandshakeCuts int     `json:"handshake_cuts"`
	Resyncs       int     `json:"resyncs"`
	Seconds       float64 `json:"virtual_s"`
}

// TestResume sends numbered control messages both ways while the link is cut
// at random bytes, inside handshakes too.
func TestResume(t *testing.T) {
	seed, profile := seed(t), linkProfile(t, netsim.Profile{RTT: 40 * time.Millisecond})
	var got resumeReport
	synctest.Test(t, func(t *testing.T) { got = runResume(t, seed, profile) })
	report(t, got)
	if got.Lost+got.Duplicated+got.Reordered+got.Resyncs != 0 {
		t.Error("a message was lost, duplicated or reordered, or a resume became a resync")
	}
	if got.Cuts != resumeCuts || got.HandshakeCuts == 0 || got.Sent < resumeCuts {
		t.Error("the scenario did not run in full")
	}
}

func runResume(t *testing.T, seed uint64, profile netsim.Profile) (got resumeReport) {
	start, network := time.Now(), netsim.New(seed)
	var up, down tally
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	evenstep.HandleNotify(srv, func(_ context.Context, _ *evenstep.Session, note *testpb.Note) error {
		up.receive(note.Number)
		return nil
	})
	ctx, stop := context.WithCancel(t.Context())
	ln, served := network.Listen(), make(chan error, 1)
	go func() { served <- srv.Serve(ctx, ln) }()

	cuts := &cutter{link: network.Link(profile), random: rand.New(rand.NewPCG(seed, 1))}
	player := client.New(client.Config{URL: "lab:7470", Dial: cuts.dial, OnResync: func() { got.Resyncs++ }})
	cuts.player = player
	client.On(player, func(note *testpb.Note, _ *client.Seat) { down.receive(note.Number) })
	if err := player.Connect(ctx); err != nil {
		t.Errorf("logging in: %v", err)
	}

	random := rand.New(rand.NewPCG(seed, 2))
	const giveUp = 24 * time.Hour
	for !cuts.finished() && player.Err() == nil && time.Since(start) < giveUp {
		// Both ends go on sending through an outage, but stop before they
		// have more waiting than a queue promises to hold.
		const maxWaiting = 40
		if up.missing() < maxWaiting {
			up.send(func(n uint64) error { return player.Send(randomNote(random, n)) })
		}
		if s := srv.Session(player.UserID()); s != nil && down.missing() < maxWaiting {
			down.send(func(n uint64) error { return s.Send(randomNote(random, n)) })
		}
		time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
	}
	got.Seconds = time.Since(start).Seconds()
	time.Sleep(10 * time.Minute) // for the rest, and for any late duplicate
	if err := player.Err(); err != nil {
		t.Errorf("the client closed: %v", err)
	}
	player.Close()
	stop()
	if err := <-served; err != nil {
		t.Errorf("shutting down: %v", err)
	}
	synctest.Wait()

	got.Sent, got.Lost = int(up.sent+down.sent), up.missing()+down.missing()
	got.Duplicated, got.Reordered = up.duplicated+down.duplicated, up.reordered+down.reordered
	got.Cuts, got.HandshakeCuts = cuts.cuts, cuts.handshakeCuts
	return got
}

// randomNote is mostly small, and now and then large enough to be fragmented.
func randomNote(random *rand.Rand, number uint64) *testpb.Note {
	size := random.IntN(100)
	if random.IntN(400) == 0 {
		size = 16_000 + random.IntN(4000)
	}
	return &testpb.Note{Number: number, Padding: make([]byte, size)}
}

// A cutter dooms each connection to a cut at a random byte, and counts the
// resets that the client then really meets.
type cutter struct {
	link   *netsim.Link
	player *client.Client

	mu                  sync.Mutex
	random              *rand.Rand
	armed               bool
	cuts, handshakeCuts int
}

func (c *cutter) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := c.link.Dial(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.armed && c.cuts < resumeCuts {
		// A handshake is about 120 bytes each way. The longest lives let a
		// whole fragment through.
		limits := [...]int{120, 120, 500, 500, 3000, 3000, 3000, 30_000}
		directions := [...]netsim.Direction{netsim.Up, netsim.Down}
		c.armed = true
		c.link.CutAfter(directions[c.random.IntN(2)], 1+c.random.IntN(limits[c.random.IntN(len(limits))]))
	}
	return &doomedConn{Conn: conn, cutter: c}, nil
}

func (c *cutter) finished() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cuts >= resumeCuts
}

type doomedConn struct {
	net.Conn
	cutter *cutter
}

// Read fails at most once, since the client then stops reading.
func (d *doomedConn) Read(b []byte) (int, error) {
	n, err := d.Conn.Read(b)
	if errors.Is(err, syscall.ECONNRESET) {
		c := d.cutter
		inHandshake := c.player.State() != client.Connected
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.armed {
			c.armed = false
			c.cuts++
			if inHandshake {
				c.handshakeCuts++
			}
		}
	}
	return n, err
}
