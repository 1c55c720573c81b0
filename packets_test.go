package evenstep_test

import (
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/syspb"
)

// definePacketEcho has a room answer each packet with its body, and note how long it waited.
func (r *rig) definePacketEcho(atTick bool, waits *tray[time.Duration]) {
	evenstep.DefineRoom(r.srv, "echo", evenstep.RoomConfig[chat]{TickRate: 1, Tick: func(*chat, time.Duration) {}})
	inside.ServerOf(r.srv).OnPacket("echo", (*syspb.WorldInput)(nil).WireType(), inside.PacketRoute{
		AtTick: atTick,
		Handle: func(_, member any, body []byte, arrived time.Duration) {
			waits.add(time.Duration(r.srv.Now().UnixNano()) - arrived)
			inside.MemberOf(member).SendPacket((*syspb.WorldUpdate)(nil).WireType().ID, body)
		},
	})
}

func TestAPacketRunsAtOnceOrAtTheTickAndKeepsItsTimeOfArrival(t *testing.T) {
	for atTick, longest := range map[bool]time.Duration{false: 0, true: time.Second} {
		simulate(t, func(t *testing.T) {
			r, waits := newRig(t, evenstep.Config{}), new(tray[time.Duration])
			r.definePacketEcho(atTick, waits)
			p := r.login("ann")
			answers, seat := collect[syspb.WorldUpdate](p), p.join("echo")
			for i := range byte(3) {
				must(t, seat.Send(&syspb.WorldInput{Packed: []byte{i}}))
				pass(50 * time.Millisecond)
			}
			pass(2 * time.Second)
			waited, got := waits.take(), answers.take()
			wantEqual(t, "packets run", len(waited), 3)
			for _, wait := range waited {
				wantBetween(t, "the wait", wait, longest/2, longest)
			}
			if len(got) == 0 || got[len(got)-1].Packed[0] != 2 {
				t.Errorf("the answers are %v", got)
			}
		})
	}
}

func TestAPacketThatIsTooLargeIsDroppedAndCounted(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r, waits := newRig(t, evenstep.Config{}), new(tray[time.Duration])
		r.definePacketEcho(false, waits)
		must(t, r.login("ann").join("echo").Send(&syspb.WorldInput{Packed: make([]byte, inside.MaxPacket)}))
		settle()
		wantEqual(t, "packets run", len(waits.take()), 0)
		wantEqual(t, "packets dropped", r.dropped("malformed"), 1)
	})
}

func TestAWaitingPacketDiesWithItsSeatOrItsLogin(t *testing.T) {
	for _, end := range []func(*rig, *client.Seat){
		func(r *rig, seat *client.Seat) { must(r.t, seat.Leave(r.t.Context())) },
		func(r *rig, _ *client.Seat) { r.login("ann") },
	} {
		simulate(t, func(t *testing.T) {
			r, waits := newRig(t, evenstep.Config{}), new(tray[time.Duration])
			r.definePacketEcho(true, waits)
			r.login("bob").join("echo") // who keeps the room open
			seat := r.login("ann").join("echo")
			must(t, seat.Send(&syspb.WorldInput{Packed: []byte{1}}))
			pass(50 * time.Millisecond)
			end(r, seat)
			pass(2 * time.Second)
			wantEqual(t, "packets run", len(waits.take()), 0)
		})
	}
}
