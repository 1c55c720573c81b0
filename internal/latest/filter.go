package latest

import (
	"maps"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/replay"
	"github.com/evenstep/evenstep/wire"
)

// maxSlots bounds each of a filter's tables.
const maxSlots = 2 * MaxSoftSlots

// A Filter lets through only what is newer than all before it in its slot.
// The zero Filter has seen nothing.
type Filter struct {
	realtime, soft         map[Slot]uint64
	keyless, sealedKeyless replay.Window
	newest                 uint64 // of keyed realtime messages
	floor                  uint64 // newest, when realtime was last emptied

	// A player's packets all share a slot, so the last realtime one to pass is
	// kept at hand. Its stamp in the table is out of date. hotStamp is 0 for none.
	hot      Slot
	hotStamp uint64
}

// Pass records m and returns "", or returns why m must be dropped.
func (f *Filter) Pass(m *frame.Message) drop.Reason {
	if !m.Keyed {
		window := &f.keyless
		if m.Sealed {
			window = &f.sealedKeyless
		}
		if !window.Fresh(m.Stamp) {
			return drop.Stale
		}
		window.Mark(m.Stamp)
		return ""
	}
	if f.soft == nil {
		f.realtime, f.soft = make(map[Slot]uint64), make(map[Slot]uint64)
	}
	slot, table, floor := SlotOf(m), f.soft, uint64(0)
	if m.Class == wire.Realtime {
		if f.hotStamp != 0 && slot == f.hot {
			if m.Stamp <= f.hotStamp {
				return drop.Stale
			}
			f.hotStamp, f.newest = m.Stamp, max(f.newest, m.Stamp)
			return ""
		}
		f.cool()
		table, floor = f.realtime, f.floor
	}
	last, known := table[slot]
	switch {
	case known && m.Stamp <= last, !known && m.Stamp <= floor:
		return drop.Stale
	case known || len(table) < maxSlots:
	case m.Class == wire.Soft:
		// A forgotten soft slot could not tell a resend from a stale copy.
		return drop.TooManyKeys
	default:
		clear(table)
		f.floor = f.newest
	}
	if table[slot] = m.Stamp; m.Class == wire.Realtime {
		f.hot, f.hotStamp, f.newest = slot, m.Stamp, max(f.newest, m.Stamp)
	}
	return ""
}

func (f *Filter) cool() {
	if f.hotStamp != 0 {
		f.realtime[f.hot], f.hotStamp = f.hotStamp, 0
	}
}

// ForgetSeat drops a seat's slots.
func (f *Filter) ForgetSeat(seat uint64) {
	f.cool()
	for _, table := range [...]map[Slot]uint64{f.realtime, f.soft} {
		maps.DeleteFunc(table, func(slot Slot, _ uint64) bool { return slot.Seat == seat })
	}
}
