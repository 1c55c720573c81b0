package demo

import (
	"math"
	"math/rand/v2"

	"github.com/evenstep/evenstep/examples/demo/pb"
)

const (
	groundWidth, groundDepth = 1000, 760
	fountainRadius           = 135
	// berth is how far from the fountain a detour turns.
	berth = 14
)

var fountain = point{groundWidth / 2, groundDepth / 2}

type point struct{ x, y float64 }

func (a point) distance(b point) float64 { return math.Hypot(b.x-a.x, b.y-a.y) }

// towards returns the point that is a share t of the way from a to b.
func (a point) towards(b point, t float64) point {
	return point{a.x + (b.x-a.x)*t, a.y + (b.y-a.y)*t}
}

func (a point) message() *pb.Point { return &pb.Point{X: float32(a.x), Y: float32(a.y)} }

func groundMessage() *pb.Ground {
	return &pb.Ground{Size: point{groundWidth, groundDepth}.message(), Fountain: fountain.message(), FountainRadius: fountainRadius}
}

func randomSpot() point {
	return nearestWalkable(point{(0.05 + 0.9*rand.Float64()) * groundWidth, (0.05 + 0.9*rand.Float64()) * groundDepth})
}

func nearestWalkable(p point) point {
	p = point{min(max(p.x, 0), groundWidth), min(max(p.y, 0), groundDepth)}
	if p.distance(fountain) < fountainRadius {
		return awayFromFountain(p, fountainRadius)
	}
	return p
}

func awayFromFountain(p point, radius float64) point {
	angle := math.Atan2(p.y-fountain.y, p.x-fountain.x)
	return point{fountain.x + radius*math.Cos(angle), fountain.y + radius*math.Sin(angle)}
}

// appendRoute extends path to a walkable point. A leg that would cross the
// fountain is bent outwards where it comes closest, and its halves likewise.
func appendRoute(path []point, to point) []point {
	const rounding = 0.01
	from := path[len(path)-1]
	dx, dy := to.x-from.x, to.y-from.y
	// Without a length t is NaN, and the leg is clear.
	t := ((fountain.x-from.x)*dx + (fountain.y-from.y)*dy) / (dx*dx + dy*dy)
	closest := from.towards(to, t)
	gap := closest.distance(fountain)
	if crosses := t > 0 && t < 1 && gap < fountainRadius-rounding; !crosses {
		return append(path, to)
	}
	if gap < rounding { // through the very centre, where "outwards" has no direction
		closest = point{fountain.x - dy, fountain.y + dx}
	}
	return appendRoute(appendRoute(path, awayFromFountain(closest, fountainRadius+berth)), to)
}
