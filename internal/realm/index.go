package realm

import (
	"iter"
	"math"

	"github.com/evenstep/evenstep/internal/motion"
)

// An index sorts entities into square buckets. It wraps round at its edges, so
// it takes any position; a bucket may then hold some that are far apart.
type index struct {
	size          float64 // of a bucket, in cells
	width, height int     // in buckets
	buckets       [][]item
}

// An item repeats the position, so that a search touches only what it finds.
type item struct {
	x, y   float32
	slot   uint32
	entity *Entity
}

func (ix *index) init(size float64, width, height int32) {
	const maxSide = 256
	ix.size = size
	ix.width, ix.height = min(int(float64(width)/size)+1, maxSide), min(int(float64(height)/size)+1, maxSide)
	ix.buckets = make([][]item, ix.width*ix.height)
}

func (ix *index) line(v float64) int { return int(math.Floor(v / ix.size)) }

func wrap(i, n int) int {
	if i < 0 || i >= n {
		i = (i%n + n) % n
	}
	return i
}

// put adds e, or moves it.
func (ix *index) put(e *Entity, p motion.Point) {
	if bucket := wrap(ix.line(p.Y), ix.height)*ix.width + wrap(ix.line(p.X), ix.width); bucket != e.bucket {
		ix.remove(e)
		e.bucket, e.item = bucket, len(ix.buckets[bucket])
		ix.buckets[bucket] = append(ix.buckets[bucket], item{})
	}
	ix.buckets[e.bucket][e.item] = item{float32(p.X), float32(p.Y), e.slot, e}
}

const nowhere = -1

func (ix *index) remove(e *Entity) {
	if e.bucket == nowhere {
		return
	}
	items := ix.buckets[e.bucket]
	last := len(items) - 1
	items[e.item] = items[last]
	items[e.item].entity.item = e.item
	items[last] = item{}
	ix.buckets[e.bucket], e.bucket = items[:last], nowhere
}

// around yields, once each, the buckets that hold all within radius of p.
func (ix *index) around(p motion.Point, radius float64) iter.Seq[[]item] {
	return func(yield func([]item) bool) {
		radius = min(radius, 2*motion.MaxCoord/motion.Unit)
		left, top := ix.line(p.X-radius), ix.line(p.Y-radius)
		columns, rows := min(ix.line(p.X+radius)-left+1, ix.width), min(ix.line(p.Y+radius)-top+1, ix.height)
		for y := range rows {
			row := ix.buckets[wrap(top+y, ix.height)*ix.width:]
			for x := range columns {
				if !yield(row[wrap(left+x, ix.width)]) {
					return
				}
			}
		}
	}
}
