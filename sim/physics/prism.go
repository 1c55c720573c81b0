package physics

import "github.com/evenstep/evenstep/sim/fixed"

const (
	// Skin is the gap that a moving body keeps from what it meets sideways, so
	// that rounding never leaves it inside, and it slides over the seams of a
	// tiled wall.
	Skin = fixed.One >> 10
	// slack is a length above rounding and far below Skin.
	slack = Skin >> 10
	// beyond is farther than anything in a world.
	beyond = 1 << 28 * fixed.One
)

// prism is a shape in its place. It fills the heights from bottom up to, but
// not including, top.
type prism struct {
	shape       *Shape
	at          fixed.Vec3
	bottom, top fixed.Num
	margin      fixed.Num // widens the outline, by less than Skin
}

func place(s *Shape, at fixed.Vec3) prism {
	at = inWorld(at)
	if s.height <= 0 {
		return prism{shape: s, at: at, bottom: -beyond, top: beyond}
	}
	return prism{shape: s, at: at, bottom: at.Z, top: at.Z + s.height}
}

// bounds includes the skin.
func (p *prism) bounds() rect {
	margin := fixed.Vec2{X: p.shape.radius + Skin, Y: p.shape.radius + Skin}
	return rect{p.at.XY().Add(p.shape.extent.lo).Sub(margin), p.at.XY().Add(p.shape.extent.hi).Add(margin)}
}

// separation returns the gap between the outlines of a and b, or beyond if
// they share no height. If they overlap it is negative, and normal is a's
// shortest way out, which may be up or down.
func separation(a, b *prism) (gap fixed.Num, normal fixed.Vec3) {
	if a.top <= b.bottom || b.top <= a.bottom {
		return beyond, normal
	}
	var o obstacle
	o.between(a, b)
	gap, sideways := o.gap(fixed.Vec2{})
	return wayOut(a, b, gap, sideways)
}

func wayOut(a, b *prism, gap fixed.Num, sideways fixed.Vec2) (fixed.Num, fixed.Vec3) {
	up, down := a.bottom-b.top, b.bottom-a.top
	switch {
	case up > gap && up >= down:
		return up, fixed.Vec3{Z: fixed.One}
	// Only what hangs above a body pushes it down, where the floor may be.
	case down > gap && b.bottom > a.bottom:
		return down, fixed.Vec3{Z: -fixed.One}
	}
	return gap, lift(sideways, 0)
}

// impact is where a moving prism first meets another.
type impact struct {
	fraction fixed.Num
	at       fixed.Vec3
	normal   fixed.Vec3
	inside   bool // they overlapped from the start
}

// sweep moves a along by, and reports whether it meets b.
func sweep(a, b *prism, by fixed.Vec3) (impact, bool) {
	// They share a height while a has risen by more than under and less than over.
	under, over := b.bottom-a.top, b.top-a.bottom
	if max(by.Z, 0) <= under || min(by.Z, 0) >= over {
		return impact{}, false
	}
	var rise, facing fixed.Num
	switch {
	case under >= 0:
		rise, facing = under, -fixed.One
	case over <= 0:
		rise, facing = over, fixed.One
	}
	begin, end := fixed.Num(0), fixed.One
	if rise != 0 {
		begin = rise.Div(by.Z)
	}
	if last := min(max(by.Z, under), over); last != by.Z {
		end = last.Div(by.Z)
	}

	var o obstacle
	o.between(a, b)
	start := by.XY().Scale(begin)
	gap, normal := o.gap(start)
	if gap < 0 && facing == 0 {
		_, out := wayOut(a, b, gap, normal)
		return impact{at: a.at, normal: out, inside: true}, true
	}
	if gap < 0 {
		// Heights stay exact, so that a body rests on a top and not in it.
		return impact{fraction: begin, at: a.at.Add(lift(start, rise)), normal: fixed.Vec3{Z: facing}}, true
	}

	dir := by.XY().Normalize()
	if dir.Dot(normal) >= 0 {
		return impact{}, false // b is convex, so it only gets farther
	}
	distance, normal := o.entry(start, dir)
	length := by.XY().Len()
	if distance > length.Mul(end-begin) {
		return impact{}, false
	}
	fraction := min(begin+max(distance, 0).Div(length), end)
	return impact{fraction: fraction, at: a.at.Add(by.Scale(fraction)), normal: lift(normal, 0)}, true
}
