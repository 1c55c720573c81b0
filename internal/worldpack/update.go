package worldpack

import (
	"encoding/binary"
	"math"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/varint"
)

// MaxState bounds the encoded state of an entity.
const MaxState = 16 << 10

// An Update is what a viewer is sent in one tick.
//
//	| generation u8 | number varint | time varint | heard×2 + hasOwn varint | own? | changes
type Update struct {
	Generation uint8
	Number     uint64 // from 1
	Time       int64
	Heard      uint64 // how many moves of the epoch the server has accepted
	Own        *Own   // nil if the client's own prediction holds
	Changes    []Change
}

// Own is the viewer's own body, as the server has it after the moves heard.
//
//	| epoch varint | cause u8 | floor varint | count varint | stretches | count varint | corners
//
// A stretch is its time, speed and reading, and a corner its spot (with Z),
// facing and reading. Times and spots are differences from the one before, and
// readings too, in sixteenths of a unit.
type Own struct {
	Epoch uint64
	Cause motion.Cause
	motion.Body
}

const (
	readingSteps = 16
	maxOwnParts  = 2 * motion.MaxCorners
)

// Flags begin a change. The top three bits are the entity's tier.
type Flags uint8

// The flags of a change.
const (
	HasLeg   Flags = 0x01
	Jumped   Flags = 0x02 // with HasLeg: show the leg at once
	Gone     Flags = 0x02 // without HasLeg: the entity has left the view
	HasState Flags = 0x04
	Entered  Flags = 0x08
	Busy     Flags = 0x10

	tierShift = 5
	// MaxTiers is how many tiers the flags can tell apart.
	MaxTiers = 8
)

// Tier returns the index of the entity's tier.
func (f Flags) Tier() int { return int(f >> tierShift) }

// InTier returns the flags that say only that.
func InTier(tier uint8) Flags { return Flags(tier << tierShift) }

// Leaves reports whether the entity has left the view.
func (f Flags) Leaves() bool { return f&(Gone|HasLeg) == Gone }

// A Change is the news of one entity.
//
//	| id varint | flags u8 | age zigzag, speed varint, figure? | length varint, state?
//
// The age is the update's time less the leg's. The state is an update of package view.
type Change struct {
	ID    uint64
	Flags Flags
	Leg   motion.Leg
	State []byte
}

// AppendHead appends all of an update but its changes.
func (u *Update) AppendHead(b []byte) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(append(b, u.Generation), u.Number), uint64(u.Time))
	b = binary.AppendUvarint(b, u.Heard<<1|uint64(flag(u.Own != nil, 1)))
	if u.Own != nil {
		b = u.Own.append(b)
	}
	return b
}

func (o *Own) append(b []byte) []byte {
	b = binary.AppendUvarint(append(binary.AppendUvarint(b, o.Epoch), byte(o.Cause)), uint64(o.Floor))
	var time, steps int64
	reading := func(b []byte, units float64) []byte {
		before := steps
		steps = int64(math.Round(units * readingSteps))
		return binary.AppendVarint(b, steps-before)
	}
	b = binary.AppendUvarint(b, uint64(len(o.Pace)))
	for _, s := range o.Pace {
		b = reading(binary.AppendUvarint(binary.AppendUvarint(b, uint64(s.Time-time)), uint64(s.Speed)), s.Reading)
		time = s.Time
	}
	b = binary.AppendUvarint(b, uint64(len(o.Track)))
	var from motion.Spot
	for _, c := range o.Track {
		b, from = reading(append(appendSpot(b, from, c.Spot, true), byte(c.Facing)), c.Reading), c.Spot
	}
	return b
}

func (o *Own) parse(r *varint.Reader) {
	o.Epoch, o.Cause, o.Floor = r.Uint(maxCount), motion.Cause(r.Byte()), int64(r.Uint(motion.MaxTime))
	var time, steps int64
	reading := func() float64 {
		steps += r.Int(maxCount >> 3)
		return float64(steps) / readingSteps
	}
	for n := r.Uint(maxOwnParts); n > 0 && !r.Bad; n-- {
		time += int64(r.Uint(motion.MaxTime))
		o.Pace = append(o.Pace, motion.Stretch{Time: time, Speed: int32(r.Uint(motion.MaxSpeed)), Reading: reading()})
	}
	var spot motion.Spot
	for n := r.Uint(maxOwnParts); n > 0 && !r.Bad; n-- {
		spot = parseSpot(r, spot, true)
		o.Track = append(o.Track, motion.Corner{Spot: spot, Facing: motion.Facing(r.Byte()), Reading: reading()})
	}
	if len(o.Pace) == 0 || len(o.Track) == 0 {
		r.Fail()
	}
}

// AppendLeg appends the part of a leg that is the same for all viewers.
func AppendLeg(b []byte, leg *motion.Leg) []byte {
	f := figure{leg.Spots, leg.Facing, leg.Faces, leg.Sample, leg.Moving}
	return f.append(binary.AppendUvarint(b, uint64(leg.Speed)), motion.Spot{})
}

// AppendChange appends a change. leg is from AppendLeg; it and state count only
// if the flags say so.
func AppendChange(b []byte, id uint64, flags Flags, age int64, leg, state []byte) []byte {
	b = append(binary.AppendUvarint(b, id), byte(flags))
	if flags&HasLeg != 0 {
		b = append(binary.AppendVarint(b, age), leg...)
	}
	if flags&HasState != 0 {
		b = append(binary.AppendUvarint(b, uint64(len(state))), state...)
	}
	return b
}

// Parse reports whether body is well formed. The states point into body; the
// rest but Changes itself is new memory.
func (u *Update) Parse(body []byte) bool {
	r := varint.Reader{Rest: body}
	*u = Update{Generation: r.Byte(), Number: r.Uint(maxCount), Time: int64(r.Uint(motion.MaxTime)), Changes: u.Changes[:0]}
	heard := r.Uint(maxCount)
	if u.Heard = heard >> 1; heard&1 != 0 {
		u.Own = new(Own)
		u.Own.parse(&r)
	}
	for len(r.Rest) > 0 {
		c := Change{ID: r.Uint(maxCount), Flags: Flags(r.Byte())}
		if c.Flags&HasLeg != 0 {
			time, speed := u.Time-r.Int(motion.MaxTime), int32(r.Uint(motion.MaxSpeed))
			var f figure
			f.parse(&r, motion.Spot{}, motion.MaxLegPoints)
			c.Leg = motion.Leg{Time: time, Speed: speed, Spots: f.spots, Faces: f.faces, Facing: f.facing, Sample: f.stream, Moving: f.moving}
		}
		if c.Flags&HasState != 0 {
			c.State = r.Bytes(r.Uint(2 * MaxState))
		}
		u.Changes = append(u.Changes, c)
	}
	return !r.Bad
}
