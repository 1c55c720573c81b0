package lockstep

import (
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/sim"
)

// Peers each put a tick's commands in order, so the draw is a part of the wire.
func TestTheOrderOfCommandsAndTheNumbersOfEnumsStay(t *testing.T) {
	var order []byte
	for tick := range uint64(8) {
		commands := []sim.Command{{Player: 0, Slot: 1}, {Player: 1}, {Player: 2}, {Player: 3}, {Player: sim.Server, Slot: 2}}
		Order(commands, 42, tick)
		for _, c := range commands {
			order = append(order, byte(c.Player))
		}
	}
	golden.Packets(t, "rules.txt", map[string][]byte{
		"order":   order,
		"fates":   {byte(Ran), byte(Late), byte(Excluded), byte(TooMany), byte(Early), byte(Ended)},
		"endings": {byte(Finished), byte(Disputed), byte(Aborted), byte(Abandoned), byte(TooLong), byte(Shutdown), byte(Failed)},
		"steps":   {byte(Accuse), byte(Evidence), byte(Cure), byte(Cured), byte(Revived)},
	})
}
