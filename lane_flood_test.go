package evenstep_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/wire"
)

type carrierFunc func(packet []byte)

func (f carrierFunc) Carry(packet []byte, _ netip.AddrPort) { f(packet) }

func TestAFloodOfEmptyAuthenticDatagramsEndsTheSession(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newEchoRig(t, evenstep.Config{Limits: evenstep.Limits{RealtimeRate: wire.Rate{PerSecond: 1}}})
		rsp := r.peer().login("ann").askForLane()
		socket, err := r.link().Dial(t.Context(), "udp", "")
		must(t, err)
		defer socket.Close()
		ln := lane.New(rsp.LaneId, [16]byte(rsp.ClientKey), [16]byte(rsp.ServerKey), true, func(drop.Reason) {}, time.Hour)
		for sent := range 6000 {
			if sent == 4000 && r.srv.Session("ann") == nil {
				t.Fatal("the session ended within its burst")
			}
			// Naming the peer makes the lane probe it at once.
			ln.SetPeer(lane.Addr{Via: carrierFunc(func(packet []byte) { _, _ = socket.Write(packet) })}, time.Hour)
			ln.Flush(nil, time.Second, time.Hour)
			pass(100 * time.Microsecond)
		}
		settle()
		r.wantMetric(`sessions_ended_total{reason="evenstep.abuse"}`, 1)
	})
}
