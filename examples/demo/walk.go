package demo

import (
	"time"

	"github.com/evenstep/evenstep/examples/demo/pb"
)

// speed is in units a second.
const speed = 150

// A walk follows a path of at least one point, then stays at its end. The page
// does the same sums, in web/src/walk.ts.
type walk struct {
	path  []point
	start time.Time
}

func (w walk) at(now time.Time) point {
	left := max(0, now.Sub(w.start).Seconds()) * speed
	for i, to := range w.path[1:] {
		length := w.path[i].distance(to)
		if left < length {
			return w.path[i].towards(to, left/length)
		}
		left -= length
	}
	return w.path[len(w.path)-1]
}

func (w walk) duration() time.Duration {
	var length float64
	for i, to := range w.path[1:] {
		length += w.path[i].distance(to)
	}
	return time.Duration(length / speed * float64(time.Second))
}

func (w walk) message() *pb.Walk {
	msg := &pb.Walk{StartMs: float64(w.start.UnixMilli()), Speed: speed}
	for _, p := range w.path {
		msg.Path = append(msg.Path, p.message())
	}
	return msg
}
