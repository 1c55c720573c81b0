package avatar

import "github.com/evenstep/evenstep/internal/motion"

const (
	shortestBlend, longestBlend = 100, 600
	// A body that is further off than it walks in snapMs, and snapCells, jumps.
	snapMs, snapCells = 2500, 2
)

// A blend hides a change of course: it is the error in what was shown, which
// fades.
type blend struct {
	offset      motion.Point
	since, span float64
}

// newBlend fades more slowly than the body walks where it can, so that one
// which was shown too far ahead slows down and does not step back.
func newBlend(shown, truth motion.Point, speed, now float64) blend {
	off := motion.Span(shown, truth)
	if off > speed*snapMs/1000+snapCells {
		return blend{}
	}
	span := float64(longestBlend)
	if speed > 0 {
		span = min(max(1250*off/speed, shortestBlend), longestBlend)
	}
	return blend{along(shown, truth, -1), now, span}
}

func (b *blend) apply(p motion.Pose, t float64) motion.Pose {
	if t < b.since+b.span {
		p.Point = along(p.Point, b.offset, min(1-(t-b.since)/b.span, 1))
	}
	return p
}
