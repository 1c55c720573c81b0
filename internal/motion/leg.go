package motion

import (
	"math"
	"slices"
)

const (
	// MaxLegPoints bounds the spots of a leg.
	MaxLegPoints = 24
	// A leg shows the track for horizon ms, and is renewed margin before it ends.
	horizon, margin = 6000, 2500
	// silence is how long after its last claim a body is shown at rest. Viewers
	// step back then, so it outlasts any stall that a connection survives.
	silence = 15_000
)

// A Leg is what viewers are told of a body: the part of its path that lies
// ahead or, if it streams, one sample of its position.
type Leg struct {
	Time  int64 // at which the body is on Spots[0]
	Speed int32
	Spots []Spot
	// Facing counts if Faces is set, as it is for a single spot.
	Faces  bool
	Facing Facing
	// Sample marks one position of a stream, and Moving that more will follow.
	Sample, Moving bool
}

// Leg fills leg with the body's motion from now on, and returns when that must
// be done again even if nothing changes, or 0.
func (m *Mover) Leg(leg *Leg, now int64) (expires int64) {
	here, reading := m.Pose(float64(now)), m.Pace.Reading(float64(now))
	*leg = Leg{Time: now, Speed: m.Pace.Speed(), Spots: append(leg.Spots[:0], Round(here.Point)), Faces: true, Facing: FacingOf(here.Facing)}
	if m.Streaming {
		return m.sample(leg, now)
	}
	if m.Arrived(float64(now)) {
		return 0
	}
	i := m.Pace.index(float64(now))
	limit := math.Inf(1)
	if leg.Time, leg.Speed = max(now, m.Pace[i].Time), m.Pace[i].Speed; i+1 < len(m.Pace) {
		limit, expires = m.Pace[i+1].Reading, m.Pace[i+1].Time
	}
	if leg.Speed == 0 {
		return expires
	}
	perMs, next := float64(leg.Speed)/1000, m.passed(reading)+1
	last := m.Track[next-1]
	leg.Faces = now < m.Floor && leg.Time == now // only a knock-back moves a body that is held
	for _, c := range m.Track[next:] {
		if c.Reading > limit {
			break
		}
		if ahead := int64((last.Reading - reading) / perMs); len(leg.Spots) == MaxLegPoints || ahead >= horizon {
			return leg.Time + max(ahead-margin, ahead/2, 1)
		}
		if c.Spot != last.Spot {
			leg.Spots = append(leg.Spots, c.Spot)
		} else if c.Facing != last.Facing { // a turn on the spot, which a leg cannot show
			expires = leg.Time + int64((c.Reading-reading)/perMs) + 1
			break
		}
		last = c
	}
	leg.Faces = leg.Faces || len(leg.Spots) == 1
	return expires
}

func (m *Mover) sample(leg *Leg, now int64) (expires int64) {
	leg.Sample = true
	switch {
	case !m.Arrived(float64(now)):
		leg.Moving = true
		return now + 1
	case m.Resting || now-m.claimed >= silence:
		leg.Time = max(m.claimed, now-ClaimSpan)
		return 0
	}
	leg.Time, leg.Moving = m.claimed, true
	return m.claimed + silence
}

// Pose returns where the leg has the body at t.
func (l *Leg) Pose(t float64) Pose {
	left, facing := max(t-float64(l.Time), 0)*float64(l.Speed)/1000, l.Facing
	for i := 1; i < len(l.Spots); i++ {
		a, b := l.Spots[i-1], l.Spots[i]
		if !l.Faces {
			facing = facing.Towards(a, b)
		}
		length := Length(a, b)
		if left < length {
			return Pose{Lerp(a.Point(), b.Point(), left/length), facing.Radians(), t >= float64(l.Time) && l.Speed > 0}
		}
		left -= length
	}
	return Pose{l.Spots[len(l.Spots)-1].Point(), facing.Radians(), l.Moving}
}

// Foretells reports whether a later leg shows the same walk as l, but for rounding.
func (l *Leg) Foretells(later *Leg) bool {
	passed := len(l.Spots) - len(later.Spots)
	if len(later.Spots) < 2 || passed < 0 || l.Faces || later.Faces || l.Speed != later.Speed || l.Time > later.Time {
		return false
	}
	// By distance and by place, since a path may pass one place twice.
	ahead := float64(l.Speed) * float64(l.Time-later.Time) / 1000
	for i := range passed + 1 {
		ahead += Length(l.Spots[i], l.Spots[i+1])
	}
	shown, start := l.Pose(float64(later.Time)).Point, later.Spots[0].Point()
	off := max(Span(shown, start)*Unit, math.Abs(shown.Z-start.Z)*Unit, math.Abs(ahead-Length(later.Spots[0], later.Spots[1])))
	return off <= offTrack && slices.Equal(l.Spots[passed+1:], later.Spots[1:])
}

// A Sight names what a viewer showed of a body: the time on its leg, and the
// time of the update that brought the leg.
type Sight struct{ Shown, Told int64 }

// Pack returns s as one number below 2⁵³.
func (s Sight) Pack() uint64 {
	return uint64(min(max(s.Shown, 0), MaxTime))<<16 | uint64(min(max(s.Shown-s.Told, 0), 0xFFFF))
}

// UnpackSight undoes Pack.
func UnpackSight(packed uint64) Sight {
	shown := int64(packed >> 16)
	return Sight{shown, shown - int64(packed&0xFFFF)}
}
