package avatar

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/sim/grid"
)

const (
	// extrapolateMs is how far a stream is carried on beyond its newest sample.
	extrapolateMs = 200
	// maxLateness bounds the allowance for a stream's way through the network.
	maxLateness = 400
)

// An Entity is one that is in view.
type Entity struct {
	ID    uint64
	State []byte // replaced, never changed
	// Distant is set while the entity is in the tier of presence only.
	Busy, Distant bool
	// Outer is the shell's.
	Outer any

	leg   motion.Leg // the newest
	told  int64
	blend blend

	// Of a stream.
	keys     []key        // from the one last passed
	heading  motion.Point // cells a millisecond, between the last two samples
	coast    motion.Point // the same, as far as it may be carried on
	lateness float64
}

// A key is a sample with the time at which it is to be shown.
type key struct {
	motion.Pose
	at, time float64
}

// Sorted returns the entities by id.
func (v *View) Sorted() []*Entity {
	return slices.SortedFunc(maps.Values(v.Entities), func(a, b *Entity) int { return cmp.Compare(a.ID, b.ID) })
}

// Speed returns the entity's speed in cells a second.
func (e *Entity) Speed() float64 { return float64(e.leg.Speed) / motion.Unit }

// Pose returns where to show the entity at t.
func (e *Entity) Pose(t float64) motion.Pose {
	if e.leg.Sample {
		return e.keyAt(t).Pose
	}
	return e.blend.apply(e.leg.Pose(t), t)
}

// Sight names what Pose shows at t, for the server to rewind to.
func (e *Entity) Sight(t float64) motion.Sight {
	if e.leg.Sample {
		t = e.keyAt(t).time
	}
	return motion.Sight{Shown: int64(t), Told: e.told}
}

func (e *Entity) keyAt(t float64) key {
	for i, to := range e.keys {
		if t >= to.at {
			continue
		}
		if i == 0 {
			return to
		}
		from := e.keys[i-1]
		f := (t - from.at) / (to.at - from.at)
		facing := math.Remainder(from.Facing+f*math.Remainder(to.Facing-from.Facing, 2*math.Pi), 2*math.Pi)
		pose := motion.Pose{Point: motion.Lerp(from.Point, to.Point, f), Facing: facing, Moving: from.Point != to.Point}
		return key{pose, t, from.time + f*(to.time-from.time)}
	}
	k := e.keys[len(e.keys)-1]
	beyond := t - k.at
	k.Point = along(k.Point, e.coast, min(beyond, extrapolateMs))
	k.Moving, k.at, k.time = e.coast != motion.Point{} && beyond < extrapolateMs, t, k.time+beyond
	return k
}

func along(p, by motion.Point, times float64) motion.Point {
	return motion.Point{X: p.X + by.X*times, Y: p.Y + by.Y*times, Z: p.Z + by.Z*times}
}

func ahead(from, to, heading motion.Point) float64 {
	return (to.X-from.X)*heading.X + (to.Y-from.Y)*heading.Y
}

// follow takes a new leg. With jump, it is shown at once.
func (e *Entity) follow(leg *motion.Leg, told int64, period, now float64, jump bool, nav grid.Navigator) {
	var shown key
	switch {
	case e.leg.Spots == nil:
	case e.leg.Sample:
		shown = e.keyAt(now)
	default:
		shown = key{e.Pose(now), now, float64(leg.Time) - period}
	}
	before := e.leg
	e.leg, e.told, e.blend = *leg, told, blend{}
	switch {
	case !leg.Sample:
		if e.keys = e.keys[:0]; !jump {
			e.blend = newBlend(shown.Point, leg.Pose(now).Point, e.Speed(), now)
		}
	case before.Sample && before.Time == leg.Time && before.Moving == leg.Moving && before.Spots[0] == leg.Spots[0]:
		// A repeat.
	default:
		e.addKey(&before, shown, period, now, jump, nav)
	}
}

// addKey shows a sample one period, and the stream's usual lateness, after its time.
func (e *Entity) addKey(before *motion.Leg, shown key, period, now float64, jump bool, nav grid.Navigator) {
	leg := &e.leg
	time, place := float64(leg.Time), leg.Spots[0].Point()
	if late := min(now-time, maxLateness); !jump || e.lateness == 0 {
		e.lateness = max(late, e.lateness+(late-e.lateness)/16)
	}
	next := key{leg.Pose(time), time + period + e.lateness, time}
	if jump {
		next.at = now
	}

	// A body that was carried on too far waits for its samples, and does not step back.
	last := place
	if before.Sample {
		last = before.Spots[0].Point()
	}
	overshot := before.Sample && leg.Moving && ahead(last, place, e.heading) >= 0 && ahead(shown.Point, place, e.heading) < 0
	if gap := time - float64(before.Time); !before.Sample || !leg.Moving {
		e.heading = motion.Point{}
	} else if span := motion.Span(last, place); span > 0 {
		perMs := min(1/max(gap, 1), e.Speed()/1000/span)
		e.heading = motion.Point{X: (place.X - last.X) * perMs, Y: (place.Y - last.Y) * perMs}
	}
	e.coast = e.heading
	if overshot || last == place || !nav.Clear(motion.Vec(place), motion.Vec(along(place, e.heading, extrapolateMs))) {
		e.coast = motion.Point{}
	}
	if overshot {
		next.X, next.Y = shown.X, shown.Y
	}

	e.keys = slices.DeleteFunc(e.keys, func(k key) bool { return k.at <= now || k.at >= next.at })
	if next.at = max(next.at, now); next.at > now {
		e.keys = slices.Insert(e.keys, 0, shown)
	}
	e.keys = append(e.keys, next)
}
