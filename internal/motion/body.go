package motion

import (
	"math"
	"slices"

	"github.com/evenstep/evenstep/sim/grid"
)

const (
	// MaxPoints bounds the spots of one path, and MaxLength its length in units.
	MaxPoints = 64
	MaxLength = 8192 * Unit
	// ClaimGap is the least time between a claim and the request before it.
	ClaimGap = 10
	// ClaimSpan is the most time that one claim can account for.
	ClaimSpan = 1000
	// offTrack is how far from its track a path may start, in units. It covers
	// rounding, and is walked like any other distance.
	offTrack = 2
)

// A Corner is a spot that a body passes when its odometer shows Reading.
type Corner struct {
	Spot
	Facing  Facing // on the way here, and while standing here
	Reading float64
}

// A Body is where something has lately been and where it is going.
type Body struct {
	// Track is never empty. Between corners the body goes straight, at most as
	// fast as its odometer; it waits between two that are one place.
	Track []Corner
	Pace  Pace
	// Floor is the earliest time at which a request may move the body.
	Floor int64
}

// A Move is one request: a path that starts where the body is, or a claim of
// one position.
type Move struct {
	Time  int64
	Spots []Spot
	Claim bool
	// Rests marks the claim with which a body stops.
	Rests bool
	// Facing counts if Faces is set. Otherwise the body faces where it goes.
	Faces  bool
	Facing Facing
}

// Reset stands the body on a spot, without a past, until floor.
func (b *Body) Reset(at Spot, facing Facing, speed int32, floor int64) {
	b.Track = append(b.Track[:0], Corner{Spot: at, Facing: facing})
	b.Pace = append(b.Pace[:0], Stretch{Time: floor, Speed: speed})
	b.Floor = floor
}

// End returns the last corner.
func (b *Body) End() Corner { return b.Track[len(b.Track)-1] }

// passed returns the index of the last corner that is reached at a reading, or 0.
func (b *Body) passed(reading float64) int {
	i := len(b.Track) - 1
	for i > 0 && b.Track[i].Reading > reading {
		i--
	}
	return i
}

// Since returns the track from the corner that was last passed at t.
func (b *Body) Since(t int64) []Corner { return b.Track[b.passed(b.Pace.Reading(float64(t))):] }

// Pose returns where the body is at t.
func (b *Body) Pose(t float64) Pose {
	reading := b.Pace.Reading(t)
	i := b.passed(reading)
	from := b.Track[i]
	if i == len(b.Track)-1 || reading < from.Reading {
		return Pose{Point: from.Point(), Facing: from.Facing.Radians()}
	}
	to, stretch := b.Track[i+1], b.Pace[b.Pace.index(t)]
	return Pose{
		Point:  Lerp(from.Point(), to.Point(), (reading-from.Reading)/(to.Reading-from.Reading)),
		Facing: to.Facing.Radians(),
		Moving: from.Spot != to.Spot && stretch.Speed > 0 && t >= float64(stretch.Time),
	}
}

// Arrived reports whether the body is at the end of its track at t.
func (b *Body) Arrived(t float64) bool { return b.Pace.Reading(t) >= b.End().Reading }

// A Fork is where a new path leaves a track.
type Fork struct {
	corner int     // the last one that is kept
	Reach  float64 // the earliest reading at which the body can be at the path's start
	Latest float64 // the reading at which the track leaves that place
	Miss   float64 // how far the track's readings there are from those expected
}

// Find looks for start on the track. Where the track passes it twice, the time
// nearest to the readings from low to high wins.
func (b *Body) Find(nav grid.Navigator, start Spot, low, high float64) (best Fork, found bool) {
	p := start.Point()
	for i, from := range b.Track {
		near, first, last := from.Point(), from.Reading, math.Inf(1)
		if i+1 < len(b.Track) {
			to := b.Track[i+1]
			if last = to.Reading; from.X != to.X || from.Y != to.Y {
				dx, dy := float64(to.X-from.X), float64(to.Y-from.Y)
				f := min(max((float64(start.X-from.X)*dx+float64(start.Y-from.Y)*dy)/(dx*dx+dy*dy), 0), 1)
				near, first = Lerp(near, to.Point(), f), from.Reading+f*(to.Reading-from.Reading)
				last = first
			}
		}
		miss := max(first-high, low-last, 0)
		if Span(near, p)*Unit <= offTrack && (!found || miss <= best.Miss) && nav.Clear(Vec(near), Vec(p)) {
			best, found = Fork{i, from.Reading + Length(from.Spot, start), last, miss}, true
		}
	}
	return best, found
}

// EndFork returns the fork at the end of the track.
func (b *Body) EndFork() Fork { return Fork{len(b.Track) - 1, b.End().Reading, math.Inf(1), 0} }

// Turn makes the body follow a path from a fork, leaving no earlier than t. If
// it has yet to reach the fork, the path joins on there; if it has passed it,
// the distance since is carried onto the path. It returns the reading at which
// the path begins.
func (b *Body) Turn(fork Fork, m *Move, t int64) float64 {
	facing := b.Track[min(fork.corner+1, len(b.Track)-1)].Facing
	if b.Track = b.Track[:fork.corner+1]; b.End().Spot != m.Spots[0] {
		b.Track = append(b.Track, Corner{m.Spots[0], facing, fork.Reach})
	}
	if m.Faces {
		facing = m.Facing
	}
	begin := max(fork.Reach, b.Pace.Reading(float64(t)))
	b.Track = append(b.Track, Corner{m.Spots[0], facing, begin})
	for _, s := range m.Spots[1:] {
		b.extend(s, m, 0)
	}
	return begin
}

// Step adds a claim that holds from t, and whose way began no earlier than since.
func (b *Body) Step(m *Move, since, t int64) {
	if end, begin := b.End(), b.Pace.Reading(float64(since)); begin > end.Reading {
		b.Track = append(b.Track, Corner{end.Spot, end.Facing, begin})
	}
	b.extend(m.Spots[0], m, b.Pace.Reading(float64(t)))
}

func (b *Body) extend(s Spot, m *Move, earliest float64) {
	end, facing := b.End(), m.Facing
	if !m.Faces {
		facing = end.Facing.Towards(end.Spot, s)
	}
	b.Track = append(b.Track, Corner{s, facing, max(end.Reading+Length(end.Spot, s), earliest)})
}

// Cut ends the track short of the first wall that lies ahead at t, and reports
// whether there was one.
func (b *Body) Cut(nav grid.Navigator, t int64) bool {
	current := b.passed(b.Pace.Reading(float64(t)))
	for i := current; i+1 < len(b.Track); i++ {
		from, to := b.Track[i], &b.Track[i+1]
		start := from.Spot
		if Clear(nav, start, to.Spot) {
			continue
		}
		if i == current { // the wall may be behind the body
			here := b.Pose(float64(t)).Point
			if nav.Clear(Vec(here), Vec(to.Point())) {
				continue
			}
			start = Settle(nav, here)
		}
		to.Spot = Furthest(nav, start, to.Spot)
		to.Reading = from.Reading + Length(from.Spot, to.Spot)
		b.Track = b.Track[:i+2]
		return true
	}
	return false
}

// Forget drops the track before a time, and the speeds before an earlier one.
func (b *Body) Forget(track, speeds int64) {
	b.Track = slices.Delete(b.Track, 0, b.passed(b.Pace.Reading(float64(track))))
	b.Pace.forget(speeds)
}
