package physics

import "github.com/evenstep/evenstep/sim/fixed"

// obstacle is the Minkowski difference of two outlines: the moves of the first
// that would leave it overlapping the second. So every pair of shapes is one
// problem, the origin against a rounded convex polygon, and it is solved
// without iterating.
type obstacle struct {
	corners [2*MaxVertices + 1]fixed.Vec2 // the first is repeated at the end
	normals [2 * MaxVertices]fixed.Vec2
	edges   int
	radius  fixed.Num
}

// between merges the edges of b and of a's mirror image in order of angle.
func (o *obstacle) between(a, b *prism) {
	as, bs := a.shape.core(), b.shape.core()
	first := 0 // mirrored, a's greatest corner is its least
	for i := range as {
		if before(as[i], as[first]) > 0 {
			first = i
		}
	}
	o.radius = a.shape.radius + a.margin + b.shape.radius
	o.corners[0] = b.at.XY().Sub(a.at.XY()).Add(bs[0]).Sub(as[first])
	o.edges = 0
	for i, j := 0, 0; i < len(as) || j < len(bs); {
		var fromA, fromB, edge fixed.Vec2
		order := 0
		if i < len(as) {
			fromA = as[(first+i)%len(as)].Sub(as[(first+i+1)%len(as)])
			order--
		}
		if j < len(bs) {
			fromB = bs[(j+1)%len(bs)].Sub(bs[j])
			order++
		}
		if order == 0 {
			order = byAngle(fromA, fromB)
		}
		if order <= 0 {
			edge = fromA
			i++
		}
		if order >= 0 {
			edge = edge.Add(fromB)
			j++
		}
		if edge != (fixed.Vec2{}) {
			o.normals[o.edges] = fixed.Vec2{X: edge.Y, Y: -edge.X}.Normalize()
			o.corners[o.edges+1] = o.corners[o.edges].Add(edge)
			o.edges++
		}
	}
}

// byAngle orders edges as an anticlockwise walk from the least corner meets them.
func byAngle(a, b fixed.Vec2) int {
	if half := before(b, fixed.Vec2{}) - before(a, fixed.Vec2{}); half != 0 {
		return half
	}
	return turn(b, a)
}

// gap returns the distance from p to the outline, negative inside, and the
// direction in which it grows fastest.
func (o *obstacle) gap(p fixed.Vec2) (fixed.Num, fixed.Vec2) {
	if o.edges == 0 {
		away := p.Sub(o.corners[0])
		if away == (fixed.Vec2{}) {
			return -o.radius, fixed.Vec2{X: fixed.One}
		}
		return away.Len() - o.radius, away.Normalize()
	}

	var heights [2 * MaxVertices]fixed.Num
	top := 0
	for i := range o.edges {
		heights[i] = p.Sub(o.corners[i]).Dot(o.normals[i])
		if heights[i] > heights[top] {
			top = i
		}
	}
	if heights[top] <= 0 && o.edges > 2 {
		return heights[top] - o.radius, o.normals[top]
	}

	nearest, direction := beyond, o.normals[top]
	for i, normal := range o.normals[:o.edges] {
		if heights[i] < 0 && i != top {
			continue
		}
		away := p.Sub(o.corners[i])
		if normal.Cross(away) > 0 {
			away = p.Sub(o.corners[i+1])
			if normal.Cross(away) <= 0 {
				return heights[i] - o.radius, normal
			}
		}
		if d := away.Len(); d < nearest {
			nearest, direction = d, normal
			// Any closer, rounding decides the direction from the corner.
			if d > slack {
				direction = away.Normalize()
			}
		}
	}
	return nearest - o.radius, direction
}

// entry returns how far from p the line along the unit vector dir first meets
// the outline, and the normal there. It returns beyond if it never does.
func (o *obstacle) entry(p, dir fixed.Vec2) (distance fixed.Num, normal fixed.Vec2) {
	distance = beyond
	// Corners are placed along and beside the line. Neighbouring edges then
	// agree on the side of the corner that they share, so no line slips between
	// them, and no long distance is squared.
	for i, n := range o.normals[:o.edges] {
		shift := n.Scale(o.radius).Sub(p)
		from, to := o.corners[i].Add(shift), o.corners[i+1].Add(shift)
		left, right := dir.Cross(from), dir.Cross(to)
		if left < 0 || right > 0 || left == right {
			continue
		}
		if d := dir.Dot(from) + dir.Dot(to.Sub(from)).Mul(left.Div(left-right)); d < distance {
			distance, normal = d, n
		}
	}
	for _, corner := range o.corners[:max(o.edges, 1)] {
		corner = corner.Sub(p)
		beside := dir.Cross(corner)
		if beside.Abs() >= o.radius {
			continue
		}
		chord := (o.radius - beside).Mul(o.radius + beside).Sqrt()
		if d := dir.Dot(corner) - chord; d < distance {
			distance = d
			normal = dir.Scale(-chord).Add(fixed.Vec2{X: dir.Y, Y: -dir.X}.Scale(beside)).Normalize()
		}
	}
	return distance, normal
}
