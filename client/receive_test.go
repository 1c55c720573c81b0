package client_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestCallbacksRunInOrderAndMayUseTheClient(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var c *client.Client
		var events []string
		note := func(what ...any) { events = append(events, fmt.Sprint(what...)) }
		done := make(chan struct{})
		c = r.client(client.Config{
			OnState: func(state client.State, _ error) {
				if note(state); state == client.Closed {
					close(done)
				}
			},
			OnJoined: func(seat *client.Seat) { note("joined ", seat.Kind()) },
			OnLeft:   func(*client.Seat, error) { note("left"); c.Close() },
		})
		client.On(c, func(msg *testpb.Note, _ *client.Seat) { note(msg.Text) })
		client.On(c, func(view *testpb.TableView, from *client.Seat) {
			note("round ", view.Round, " ", from.Leave(t.Context()))
		})
		must(t, c.Connect(t.Context()))
		seat, err := c.Join(t.Context(), client.JoinOptions{Kind: "table"})
		must(t, err)
		<-done
		wantEqual(t, "events", fmt.Sprintf("%q", events), `["connecting" "connected" "joined table" "welcome" "round 1 <nil>" "left" "closed"]`)
		wantError(t, seat.Leave(t.Context()), wire.ErrNoSeat)
	})
}

func TestCancelledSubscriptionMissesEvenWhatHasArrived(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		c := r.client(client.Config{})
		got := make(chan string, 8)
		var cancel func()
		cancel = client.On(c, func(msg *testpb.Note, _ *client.Seat) {
			time.Sleep(rtt)
			got <- "once " + msg.Text
			msg.Text = "changed"
			cancel()
		})
		client.On(c, func(msg *testpb.Note, _ *client.Seat) { got <- "always " + msg.Text })
		must(t, c.Connect(t.Context()))
		must(t, r.push(&testpb.Note{Text: "a"}))
		must(t, r.push(&testpb.Note{Text: "b"}))
		for _, want := range []string{"once a", "always a", "always b"} {
			wantEqual(t, "delivery", <-got, want)
		}
	})
}

func TestStuckCallbackBoundsTheBacklogAndEndsInAResync(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		release, resynced := make(chan struct{}), make(chan struct{})
		c := r.connect(client.Config{OnResync: func() { close(resynced) }})
		client.On(c, func(*testpb.Note, *client.Seat) { <-release })
		const size = 32 << 10
		accepted := 0
		for range 200 {
			if r.push(&testpb.Note{Padding: make([]byte, size)}) == nil {
				accepted += size
			}
			pass(100 * time.Millisecond)
		}
		close(release)
		if accepted > 2<<20 {
			t.Fatalf("the client took %d bytes while its callback was stuck", accepted)
		}
		<-resynced
		_, err := client.Call(t.Context(), c, &testpb.EchoReq{})
		must(t, err)
	})
}
