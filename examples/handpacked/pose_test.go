package handpacked_test

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/handpacked"
	"github.com/evenstep/evenstep/wire"
)

func Example() {
	sent := &handpacked.Pose{Seat: 7, X: 12.34, Y: -250, Weapon: 3}
	codec := wire.CodecOf(sent)
	body, err := codec.Encode(nil, sent)
	fmt.Println(len(body), "bytes", err)

	var got handpacked.Pose
	err = codec.Decode(body, &got)
	fmt.Println(got.X, got.Y, got.Weapon, err)
	// Output:
	// 7 bytes <nil>
	// 12.34375 -250 3 <nil>
}

func TestAPoseReachesTheOtherPlayer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests()})
		handpacked.Host(srv)
		server := evensteptest.Serve(t, srv)
		join := func() (*client.Client, *client.Seat) {
			c := server.Connect(evensteptest.ClientOptions{})
			seat, err := c.Join(t.Context(), client.JoinOptions{Kind: "field"})
			if err != nil {
				t.Fatal(err)
			}
			return c.Client, seat
		}
		watcher, _ := join()
		seen := make(chan handpacked.Pose, 1)
		client.On(watcher, func(pose *handpacked.Pose, _ *client.Seat) { seen <- *pose })
		_, seat := join()

		if err := seat.Send(&handpacked.Pose{Weapon: 32}); err == nil {
			t.Error("a weapon that does not fit its bits was sent")
		}
		err := seat.Send(&handpacked.Pose{Seat: 999, X: 12.34, Y: 9000, Heading: -3.14, Crouching: true, Weapon: 31, Shout: "冲!"})
		if err != nil {
			t.Fatal(err)
		}
		want := handpacked.Pose{Seat: seat.Number(), X: 12.34375, Y: 500, Heading: -math.Pi, Crouching: true, Weapon: 31, Shout: "冲!"}
		if got := <-seen; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

// The room encodes what it decoded, so that must never fail or change a pose.
func FuzzPose(f *testing.F) {
	seed, _ := (&handpacked.Pose{X: 1, Weapon: 2, Shout: "hi"}).AppendBinary(nil)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second handpacked.Pose
		if first.UnmarshalBinary(body) != nil {
			return
		}
		again, err := first.AppendBinary(nil)
		if err != nil || second.UnmarshalBinary(again) != nil || first != second {
			t.Fatalf("%+v became %+v, %v", first, second, err)
		}
	})
}
