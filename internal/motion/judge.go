package motion

import "github.com/evenstep/evenstep/sim/grid"

// A Refusal is why a claim was not believed. It is a label in the metrics.
type Refusal string

// The refusals of a request.
const (
	TooOld     Refusal = "too_old"     // stamped before the back-dating window
	TooEarly   Refusal = "too_early"   // stamped before a spawn, a stun's end or its epoch
	TooOften   Refusal = "too_often"   // not stamped the least interval after the last
	TooFast    Refusal = "too_fast"    // further than the speed allows
	TooLong    Refusal = "too_long"    // a path over the limit
	TooHigh    Refusal = "too_high"    // above the limit, or below the ground
	WrongStart Refusal = "wrong_start" // not where the body was at that time
	InWall     Refusal = "in_wall"

	// Overtaken is no fault: the terrain changed while the request was in flight.
	Overtaken Refusal = "overtaken"
)

// Rules are the same for all bodies of a world.
type Rules struct {
	Window    int64 // how far a request may be back-dated
	Interval  int64 // the least time between two paths
	MaxHeight int32
	// ByArrival ignores the clients' timestamps, to measure what they are worth.
	ByArrival bool
}

// Grace returns how long a client may take to hear of a change.
func (r *Rules) Grace() int64 { return 3 * r.Window }

// Terrain is a navigator that remembers what has changed.
type Terrain interface {
	grid.Navigator
	// JustChanged reports whether anything between a and b may have changed
	// within [Rules.Grace].
	JustChanged(a, b Spot) bool
}

const (
	// slack is how far, in ms of walking, a request may disagree with its own
	// timestamp. It decides only who is believed: distance is always paid for.
	slack = 250
	// MaxCorners bounds a track, far above what honest requests leave of it.
	MaxCorners = 1024
)

// A Hearing is the circumstances of a request.
type Hearing struct {
	Rules        *Rules
	Terrain      Terrain
	Arrived, Now int64
	// Informed is set if the client had seen the mover's newest revision.
	Informed bool
}

// Judge applies a request of the current epoch and returns "", or changes no
// position and returns why not.
func (m *Mover) Judge(move *Move, h *Hearing) Refusal {
	if h.Rules.ByArrival {
		move.Time = max(h.Arrived, m.Floor)
	}
	refusal := m.checkTime(move, h)
	for _, s := range move.Spots {
		// The game may have put the body higher than a client can ask to be.
		if refusal == "" && (s.Z < 0 || s.Z > h.Rules.MaxHeight) && !m.spansHeight(s.Z) {
			refusal = TooHigh
		}
	}
	switch {
	case refusal != "":
	case move.Claim:
		refusal = m.judgeClaim(move, h)
	default:
		refusal = m.judgePath(move, h)
	}
	if refusal == "" {
		m.Heard, m.stamp, m.Streaming, m.Resting = m.Heard+1, move.Time, move.Claim, move.Rests
	}
	return refusal
}

func (m *Mover) spansHeight(z int32) bool {
	var lowest, highest int32
	for _, c := range m.Track {
		lowest, highest = min(lowest, c.Z), max(highest, c.Z)
	}
	return z >= lowest && z <= highest
}

func (m *Mover) checkTime(move *Move, h *Hearing) Refusal {
	window, interval, last, paced := h.Rules.Window, h.Rules.Interval, m.pathStamp, &m.paced[0]
	if move.Claim {
		interval, last, paced = ClaimGap, m.stamp, &m.paced[1]
	}
	// Stamps in the future would otherwise let any number of requests pass at once.
	ends := max(*paced, h.Arrived-2*window) + interval
	switch {
	case move.Time < m.Floor:
		return TooEarly
	case move.Time < h.Arrived-window:
		return TooOld
	case move.Time <= m.stamp, move.Time < last+interval, ends > h.Now+window, len(m.Track) > MaxCorners:
		return TooOften
	}
	*paced = ends
	return ""
}

// worth returns the most distance that so many ms have lately been worth.
func (m *Mover) worth(ms int64) float64 { return float64(m.Pace.Peak())*float64(ms)/1000 + offTrack }

// outruns reports whether the body would need longer than the window to catch
// up with a reading.
func (m *Mover) outruns(reading float64, h *Hearing) bool {
	return reading-m.Pace.Reading(float64(h.Now)) > m.worth(h.Rules.Window)
}

// earliest returns the time from which a request is paid, whatever its stamp.
// The wait for the tick and the tolerance of a start come out of the window, so
// that they do not add to it.
func (m *Mover) earliest(h *Hearing) int64 {
	tolerance := (offTrack + 1) * 1000 / int64(max(m.Pace.Speed(), 1))
	return h.Now - h.Rules.Window + min(tolerance+1, h.Rules.Window/2)
}

func (m *Mover) wall(a, b Spot, h *Hearing) Refusal {
	if h.Terrain.JustChanged(a, b) || m.cutAt != 0 && h.Now-m.cutAt < h.Rules.Grace() {
		return Overtaken
	}
	return InWall
}

func (m *Mover) judgeClaim(move *Move, h *Hearing) Refusal {
	end, to := m.End(), move.Spots[0]
	length := Length(end.Spot, to)
	switch {
	case length > m.worth(min(move.Time-m.stamp, ClaimSpan)+slack), m.outruns(end.Reading+length, h):
		return TooFast
	case !Clear(h.Terrain, end.Spot, to):
		return m.wall(end.Spot, to, h)
	}
	m.claimed, m.drift, m.unsure = min(move.Time, h.Now), 0, true
	m.Step(move, max(m.claimed-ClaimSpan, m.earliest(h)), m.claimed)
	return ""
}

func (m *Mover) judgePath(move *Move, h *Hearing) Refusal {
	start, stamped := move.Spots[0], m.Pace.Reading(float64(move.Time))
	fork, found := m.Find(h.Terrain, start, stamped-max(m.drift, 0), stamped-min(m.drift, 0))
	switch {
	case !found && m.wall(start, start, h) == Overtaken:
		return Overtaken
	case !found, fork.Miss > m.worth(slack) && !m.unsure,
		fork.Latest < m.Pace.Reading(float64(h.Arrived-h.Rules.Window))-m.worth(slack):
		return WrongStart
	case m.outruns(fork.Reach, h):
		return TooFast
	}
	length, cut := 0.0, false
	for i := 1; i < len(move.Spots) && !cut; i++ {
		a, b := move.Spots[i-1], move.Spots[i]
		if length += Length(a, b); length > MaxLength {
			return TooLong
		}
		if cut = !Clear(h.Terrain, a, b); cut && !h.Terrain.JustChanged(a, b) {
			return InWall
		} else if cut {
			move.Spots = append(move.Spots[:i], Furthest(h.Terrain, a, b))
		}
	}
	m.drift = stamped - m.Turn(fork, move, min(max(move.Time, m.earliest(h)), h.Now))
	m.pathStamp, m.unsure = move.Time, m.unsure && !h.Informed
	if cut {
		m.cutAt = h.Now
		m.revise()
	}
	return ""
}
