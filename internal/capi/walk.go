package capi

// #include "bridge.h"
import "C"

import (
	"math"

	"github.com/evenstep/evenstep/client/world"
)

const maxPoints = 63

func (a *arguments) finite(numbers ...C.double) {
	for _, n := range numbers {
		if math.IsNaN(float64(n)) || math.IsInf(float64(n), 0) {
			a.refuse("%v is not a finite number", float64(n))
		}
	}
}

func (a *arguments) point(p *C.evenstep_point) world.Point {
	if need(a, "the point", p); p == nil {
		return world.Point{}
	}
	a.finite(p.x, p.y, p.z)
	return world.Point{X: float64(p.x), Y: float64(p.y), Z: float64(p.z)}
}

//export evenstep_world_walk_to
func evenstep_world_walk_to(handle C.evenstep_session, given C.in_points) C.evenstep_status {
	var goal world.Point
	return withWorld(handle, func(a *arguments) { goal = a.point(given) }, func(w *watched) error { return w.WalkTo(goal) })
}

//export evenstep_world_walk
func evenstep_world_walk(handle C.evenstep_session, given C.in_points, count C.size_t) C.evenstep_status {
	var path []world.Point
	return withWorld(handle, func(a *arguments) {
		for _, p := range borrow(a, "points", (*C.evenstep_point)(given), count, maxPoints) {
			path = append(path, a.point(&p))
		}
	}, func(w *watched) error { return w.Walk(path...) })
}

//export evenstep_world_steer
func evenstep_world_steer(handle C.evenstep_session, x, y C.double) C.evenstep_status {
	return withWorld(handle, func(a *arguments) { a.finite(x, y) }, func(w *watched) error { return w.Steer(float64(x), float64(y)) })
}

//export evenstep_world_place
func evenstep_world_place(handle C.evenstep_session, at C.in_points, facing C.double, moving C.uint32_t) C.evenstep_status {
	pose := world.Pose{Facing: float64(facing), Moving: moving != 0}
	return withWorld(handle, func(a *arguments) {
		pose.Point = a.point(at)
		a.finite(facing)
	}, func(w *watched) error { return w.Place(pose) })
}

//export evenstep_world_face
func evenstep_world_face(handle C.evenstep_session, radians C.double) C.evenstep_status {
	return withWorld(handle, func(a *arguments) { a.finite(radians) }, func(w *watched) error { return w.Face(float64(radians)) })
}

//export evenstep_world_stop
func evenstep_world_stop(handle C.evenstep_session) C.evenstep_status {
	return withWorld(handle, func(*arguments) {}, (*watched).Stop)
}
