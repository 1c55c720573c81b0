package peerplay

import (
	"bytes"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

func TestADatagramKeepsItsBytes(t *testing.T) {
	r := newRig(t, 1, 2, 30, 20)
	from, to := r.bots[1], r.bots[0]
	r.until(func() bool { return from.epoch > 0 && to.epoch > 0 })
	command := sim.Command{Player: 1, Slot: 2, Kind: 2, Args: [4]int64{-3}}
	from.places[1].add([]byte{3, 0, 0}, nil)
	from.places[1].add([]byte{3, 100, 0x80}, []lockstep.Timed{{Tick: 1, Command: command}})
	from.pace.delay, from.pace.position = 3, 1234*ms
	from.views[0].lag, from.views[0].sentAt = -5*ms, -second
	datagram := from.TakeDatagram(0)
	golden.Packets(t, "datagram.txt", map[string][]byte{"two ticks": datagram})

	to.pace.position, to.views[1].gauge = 1300*ms, gauge{}
	if err := to.Receive(1, datagram, to.pace.now); err != nil || to.places[1].end != 2 {
		t.Fatalf("%d ticks came, %v", to.places[1].end, err)
	}
	held, _, commands := to.places[1].at(1, 1, nil)
	if g := to.views[1].gauge; g != (gauge{66 * ms, -5 * ms, 3, 1}) || !bytes.Equal(held, []byte{3, 100, 0x80}) || len(commands) != 1 || commands[0] != command {
		t.Errorf("got %+v, %x and %+v", g, held, commands)
	}
}
