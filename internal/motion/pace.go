package motion

import "slices"

// A Pace is a body's speed over time, in the form of an odometer that runs
// whether or not the body walks. A track is laid out along its readings, so a
// change of speed moves no corner, and no request can buy more distance than
// the odometer has counted. It is never empty.
type Pace []Stretch

// A Stretch is a speed from a time on. Before the first, the odometer stands.
type Stretch struct {
	Time    int64
	Speed   int32
	Reading float64 // at Time
}

// Reading returns the odometer's reading at t.
func (p Pace) Reading(t float64) float64 {
	s := p[p.index(t)]
	return s.Reading + max(t-float64(s.Time), 0)*float64(s.Speed)/1000
}

func (p Pace) index(t float64) int {
	i := len(p) - 1
	for i > 0 && float64(p[i].Time) > t {
		i--
	}
	return i
}

// Speed returns the speed that holds from the last change on.
func (p Pace) Speed() int32 { return p[len(p)-1].Speed }

// Peak returns the highest speed that is still remembered.
func (p Pace) Peak() (speed int32) {
	for _, s := range p {
		speed = max(speed, s.Speed)
	}
	return speed
}

// maxStretches bounds a pace. A body whose speed changes more often than this
// within its memory loses the oldest changes, and so some of its back-dating.
const maxStretches = 128

// Set changes the speed at now or, if the body is held until later, from then.
func (p *Pace) Set(speed int32, now int64) {
	if last := &(*p)[len(*p)-1]; last.Time >= now {
		last.Speed = speed
		return
	}
	*p = append(*p, Stretch{now, speed, p.Reading(float64(now))})
	if len(*p) > maxStretches {
		*p = slices.Delete(*p, 0, 1)
	}
}

func (p *Pace) forget(before int64) { *p = slices.Delete(*p, 0, p.index(float64(before))) }
