package lab

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

const (
	lanesTime = time.Minute
	lanesTick = time.Second / 30
)

type lanesReport struct {
	StaleDelivered  int     `json:"stale_delivered"`
	ReliableLost    int     `json:"reliable_lost"`
	SoftUnsettled   int     `json:"soft_unsettled"`
	LargestDatagram int     `json:"largest_datagram"`
	P99             float64 `json:"realtime_p99_ms"`
	P99WithoutBulk  float64 `json:"realtime_p99_ms_without_bulk"`
	BulkLinkShare   float64 `json:"bulk_link_share"`

	ReliableSent       int     `json:"reliable_sent"`
	ReliableDisordered int     `json:"reliable_disordered"`
	Resyncs            int     `json:"resyncs"`
	RealtimeDelivered  float64 `json:"realtime_delivered_share"`
	RealtimeOnLane     float64 `json:"realtime_lane_share"`
	BulkBytes          int64   `json:"bulk_bytes"`
}

// TestLanes plays a minute of realtime, soft, control and notice messages in
// both directions, beside a download and then, on a like link, without one.
func TestLanes(t *testing.T) {
	const twoMbit = 2_000_000 / 8
	steady := netsim.Profile{RTT: 100 * time.Millisecond, Up: twoMbit, Down: twoMbit, Queue: 500 * time.Millisecond}
	seed, profile := seed(t), linkProfile(t, steady)
	// A trace takes the place of the default rate.
	if profile.UpTrace != nil {
		profile.Up = 0
	}
	if profile.DownTrace != nil {
		profile.Down = 0
	}
	var got lanesReport
	synctest.Test(t, func(t *testing.T) { got.P99 = runLanes(t, seed, profile, true, &got) })
	synctest.Test(t, func(t *testing.T) { got.P99WithoutBulk = runLanes(t, seed, profile, false, &got) })
	report(t, got)
	if got.StaleDelivered+got.ReliableLost+got.SoftUnsettled+got.ReliableDisordered+got.Resyncs != 0 {
		t.Error("a message was stale, lost, unsettled or out of order")
	}
	if got.LargestDatagram > 1200 {
		t.Error("a datagram was over 1,200 bytes")
	}
	if got.ReliableSent == 0 || got.RealtimeOnLane == 0 || got.BulkBytes == 0 {
		t.Error("the scenario did not run in full")
	}
	if profile != steady {
		return
	}
	if got.RealtimeOnLane < 0.99 || got.RealtimeDelivered < 0.99 {
		t.Error("realtime messages left the lane, or did not arrive")
	}
	if got.BulkLinkShare < 0.7 || got.P99 > got.P99WithoutBulk+30 {
		t.Error("bulk must get 70% of the link and add at most 30 ms to the realtime p99")
	}
}

// runLanes adds a run's counts to got, and returns the realtime p99 of the
// worse direction.
func runLanes(t *testing.T, seed uint64, profile netsim.Profile, withBulk bool, got *lanesReport) float64 {
	network := netsim.New(seed)
	up, down := newFlow(seed, 1), newFlow(seed, 2)
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	link := network.Link(profile)
	var resyncs atomic.Int64
	player := client.New(client.Config{URL: "lab:7470", Dial: watchStreams(link.Dial, up, down), OnResync: func() { resyncs.Add(1) }})
	follow[position](srv, player, up, down)
	follow[emote](srv, player, up, down)
	follow[status](srv, player, up, down)
	follow[order](srv, player, up, down)
	follow[news](srv, player, up, down)
	client.OnBulk(player, func(_ *asset, in wire.Incoming) error {
		_, err := io.Copy(io.Discard, in)
		return err
	})

	ctx, stop := context.WithCancel(t.Context())
	served, ln := make(chan error, 1), network.Listen()
	if err := srv.ServeLane(network.ListenPacket()); err != nil {
		t.Fatal(err)
	}
	go func() { served <- srv.Serve(ctx, ln) }()
	defer func() {
		player.Close()
		stop()
		if err := <-served; err != nil {
			t.Errorf("shutting down: %v", err)
		}
		time.Sleep(time.Minute) // closing connections linger
	}()
	if err := player.Connect(ctx); err != nil {
		t.Fatalf("logging in: %v", err)
	}
	session := srv.Session(player.UserID())
	for began := time.Now(); !player.Quality().Lane || !session.Quality().Lane; time.Sleep(lanesTick) {
		if time.Since(began) > lanesTime {
			t.Fatal("the lane never came up")
		}
	}

	var work sync.WaitGroup
	var downloaded atomic.Int64
	end, before := time.Now().Add(lanesTime), link.Stats().Down.Capacity
	work.Go(func() { up.play(player.Send, end) })
	work.Go(func() { down.play(session.Send, end) })
	if withBulk {
		work.Go(func() {
			ctx, cancel := context.WithDeadline(ctx, end.Add(10*time.Minute))
			defer cancel()
			source := &timedSource{rand.NewChaCha8([32]byte{}), end}
			if err := session.Transfer(ctx, new(asset), source, wire.TransferOptions{Progress: downloaded.Store}); err != nil {
				t.Errorf("the download failed: %v", err)
			}
		})
	}
	time.Sleep(time.Until(end))
	if withBulk {
		got.BulkBytes = downloaded.Load()
		got.BulkLinkShare = float64(got.BulkBytes) / float64(max(link.Stats().Down.Capacity-before, 1))
	}
	work.Wait()
	time.Sleep(2 * time.Minute) // for the rest, and for anything late

	if err := errors.Join(player.Err(), up.err, down.err); err != nil {
		t.Errorf("a send failed or the client closed: %v", err)
	}
	stats := link.Stats()
	got.LargestDatagram = max(got.LargestDatagram, stats.Up.Largest, stats.Down.Largest)
	got.Resyncs += int(resyncs.Load())
	if withBulk {
		sent := float64(up.realtimeSent + down.realtimeSent)
		delivered := float64(len(up.delays) + len(down.delays))
		got.RealtimeDelivered = delivered / sent
		got.RealtimeOnLane = 1 - float64(up.onStream.Load()+down.onStream.Load())/max(delivered, 1)
	}
	p99Up, p99Down := up.count(got), down.count(got)
	if min(p99Up, p99Down) < 0 {
		t.Error("no realtime message arrived in one direction")
	}
	return max(p99Up, p99Down)
}

// follow passes the messages of one type to the flow of their direction.
func follow[Msg any, PMsg interface {
	wire.Pointer[Msg]
	probed
}](srv *evenstep.Server, player *client.Client, up, down *flow) {
	evenstep.HandleNotify(srv, func(_ context.Context, _ *evenstep.Session, msg PMsg) error {
		up.receive(msg)
		return nil
	})
	client.On(player, func(msg PMsg, _ *client.Seat) { down.receive(msg) })
}

// A timedSource has bytes until a time, so that a download fills the run
// whatever the link, and still ends with its checksum.
type timedSource struct {
	io.Reader
	end time.Time
}

func (s *timedSource) Read(b []byte) (int, error) {
	if !time.Now().Before(s.end) {
		return 0, io.EOF
	}
	return s.Reader.Read(b)
}
