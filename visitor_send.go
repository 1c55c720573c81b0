package evenstep

import (
	"slices"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

// A room's broadcasts cross to each gateway once. For each member there, the room
// then says which of them it gets, and where among its own messages. All of this
// runs on the room's loop.

// A span is a run of broadcasts that follows the first at bytes of pending.
type span struct{ at, first, length int }

// A shipment is how much of a room's log one gateway has.
type shipment struct {
	to      *trunkEnd
	entries int
}

// noteSpans is catchUp without the copying.
func (m *Member) noteSpans() {
	entries, at := m.room.log.entries, len(m.buffer().B)
	for i := m.logged; i < len(entries); i++ {
		if b := &entries[i]; b.except == m || b.versioned != nil && m.room.srv.withholds(b.versioned, m.stream.version) {
			continue
		}
		if last := len(m.spans) - 1; last >= 0 && m.spans[last].at == at && m.spans[last].first+m.spans[last].length == i {
			m.spans[last].length++
		} else {
			m.spans = append(m.spans, span{at, i, 1})
		}
	}
	m.logged = len(entries)
}

func (m *Member) flushFar() {
	own, lead := m.pending.B, len(m.pending.B)
	if len(m.spans) > 0 {
		m.room.ship(m.stream.via)
		lead = m.spans[0].at
	}
	// What a Join hook sends piles up, and may be more than a trunk takes at once.
	at := 0
	for lead-at > 2*earlyFlush {
		end := at
		for piece := (frame.Message{}); piece.Fragment || end-at < earlyFlush; {
			end += frame.ParseRecord(&piece, own[end:])
		}
		m.deliverFar(at, end, nil)
		at = end
	}
	m.deliverFar(at, len(own), m.spans)
}

// deliverFar sends a part of pending, and the spans that lie in it.
func (m *Member) deliverFar(at, end int, spans []span) {
	r, own := m.room, m.pending.B[at:end]
	r.head = appendNumbers(r.head[:0], m.seat, m.stream.number, r.serial, bit(!m.mixed), uint64(len(spans)))
	for _, s := range spans {
		r.head = appendNumbers(r.head, uint64(s.at-at), uint64(s.first), uint64(s.length))
		at = s.at
	}
	m.stream.via.trunk.Send(fleet.DeliverRecord, r.head, own)
}

// ship sends a gateway the broadcasts that it has not had.
func (r *Room) ship(to *trunkEnd) {
	i := slices.IndexFunc(r.shipped, func(s shipment) bool { return s.to == to })
	if i < 0 {
		i, r.shipped = len(r.shipped), append(r.shipped, shipment{to: to})
	}
	fresh := r.log.entries[r.shipped[i].entries:]
	if len(fresh) == 0 {
		return
	}
	r.shipped[i].entries = len(r.log.entries)
	r.head = appendNumbers(r.head[:0], r.serial)
	for i := range fresh {
		r.head = frame.AppendRecord(append(r.head, byte(bit(fresh[i].compressible))), &fresh[i].message)
	}
	to.trunk.Send(fleet.LogRecord, nil, r.head)
}

func (r *Room) endShipments() {
	for _, s := range r.shipped {
		r.head = appendNumbers(r.head[:0], r.serial)
		s.to.trunk.Send(fleet.LogEndRecord, r.head, nil)
	}
	clear(r.shipped)
	r.shipped = r.shipped[:0]
}

func (m *Member) sendPacketFar(id wire.ID, body []byte) {
	r := m.room
	r.head = appendNumbers(r.head[:0], m.seat, m.stream.number, uint64(id))
	m.stream.via.trunk.Send(fleet.SendPacketRecord, r.head, body)
}
