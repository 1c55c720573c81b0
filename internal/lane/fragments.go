package lane

import (
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
)

// With these, a peer can make us hold at most 270 KiB.
const (
	maxPieces = 32
	maxGroups = 8
	groupLife = 5 * time.Second
)

// A group is a record of which some pieces have come.
type group struct {
	id      uint32
	count   uint8
	missing uint32 // a bit for each piece
	size    int    // known once the last piece has come
	bytes   []byte
	expires time.Duration
}

// groups are ordered oldest first.
type groups []group

// add returns the whole record if p was its last missing piece.
func (gs *groups) add(p piece, payload []byte, now time.Duration, dropped drop.Counter) []byte {
	i := slices.IndexFunc(*gs, func(g group) bool { return g.id == p.group })
	last := p.index == p.count-1
	if p.count < 2 || p.count > maxPieces || p.index >= p.count || !last && len(payload) != MaxPayload || i >= 0 && (*gs)[i].count != p.count {
		dropped(drop.Malformed)
		return nil
	}
	if i < 0 {
		var space []byte
		if len(*gs) == maxGroups {
			space = (*gs)[0].bytes[:0] // or each tiny piece could cost 34 KB of garbage
			*gs = slices.Delete(*gs, 0, 1)
			dropped(drop.Unfinished)
		}
		i = len(*gs)
		size := int(p.count) * MaxPayload
		*gs = append(*gs, group{
			id: p.group, count: p.count, missing: uint32(uint64(1)<<p.count - 1),
			bytes: slices.Grow(space, size)[:size], expires: now + groupLife,
		})
	}
	g, at := &(*gs)[i], int(p.index)*MaxPayload
	copy(g.bytes[at:], payload)
	if last {
		g.size = at + len(payload)
	}
	if g.missing &^= 1 << p.index; g.missing != 0 {
		return nil
	}
	whole := g.bytes[:g.size]
	*gs = slices.Delete(*gs, i, i+1)
	return whole
}

// expire returns when it must next be called.
func (gs *groups) expire(now time.Duration, dropped drop.Counter) time.Duration {
	for len(*gs) > 0 {
		if expires := (*gs)[0].expires; expires > now {
			return expires
		}
		*gs = slices.Delete(*gs, 0, 1)
		dropped(drop.Unfinished)
	}
	return Never
}

// A cutter sends one long record, a piece at a time.
type cutter struct {
	next   piece
	record []byte
}

func (c *cutter) busy() bool { return c.next.index < c.next.count }

func (c *cutter) start(record []byte) {
	c.record = append(c.record[:0], record...)
	c.next = piece{group: c.next.group + 1, count: uint8((len(record) + MaxPayload - 1) / MaxPayload)}
}

func (c *cutter) take() (piece, []byte) {
	p, at := c.next, int(c.next.index)*MaxPayload
	c.next.index++
	return p, c.record[at:min(at+MaxPayload, len(c.record))]
}
