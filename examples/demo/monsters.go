package demo

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim/grid"
)

const (
	respawnAfter = 20 * time.Second
	packReach    = 6 // cells
	maxPack      = 4
)

// A den is where a monster lives.
type den struct {
	kind pb.Kind
	at   grid.Cell
}

// habits are how fast each kind goes, how many cells it strays, how long it rests
// at most, and what beating it pays.
var habits = map[pb.Kind]struct {
	speed float64
	roam  int32
	rest  time.Duration
	gold  uint32
}{
	pb.Kind_KIND_SLIME: {1.4, 3, 5 * time.Second, 5},
	pb.Kind_KIND_WOLF:  {3.6, 5, 4 * time.Second, 15},
	pb.Kind_KIND_OGRE:  {1.7, 4, 7 * time.Second, 40},
}

func (t *town) spawnMonsters() error {
	for _, den := range t.land.dens {
		if err := t.spawn(den); err != nil {
			return err
		}
	}
	return nil
}

func (t *town) spawn(den den) error {
	e, err := t.Spawn(middle(den.at), &pb.Being{Kind: den.kind, Look: rand.Uint32N(256)})
	if err != nil {
		return err
	}
	t.house(e, den)
	return nil
}

func (t *town) house(e *entity, den den) {
	t.dens[e] = den
	e.SetSpeed(habits[den.kind].speed)
	t.wander(e, around(&t.land.cells, den.at, habits[den.kind].roam))
}

func (t *town) respawn(den den) {
	t.Room().After(respawnAfter, func() { _ = t.spawn(den) }) // it has worked there before
}

// slay takes a beaten monster away, and later puts another in its den.
func (t *town) slay(e *entity) {
	den := t.dens[e]
	delete(t.dens, e)
	e.Remove()
	t.respawn(den)
}

// pack returns a monster, and the nearest of its kind that come to its aid.
func (t *town) pack(leader *entity) []*entity {
	others := slices.DeleteFunc(slices.Collect(t.Near(leader.Pose().Point, packReach)), func(e *entity) bool {
		return e == leader || e.Busy() || e.State().Kind != leader.State().Kind
	})
	slices.SortFunc(others, func(a, b *entity) int { return cmp.Compare(leader.Distance(a), leader.Distance(b)) })
	return append([]*entity{leader}, others[:min(len(others), maxPack-1)]...)
}

// wander keeps a monster moving among some cells for as long as it lives.
func (t *town) wander(e *entity, haunt []grid.Cell) {
	if e.Removed() {
		return
	}
	from, to := e.Pose().Point, somewhereIn(haunt[rand.N(len(haunt))])
	wait := between(time.Second, habits[e.State().Kind].rest)
	if e.WalkTo(to) {
		wait += walkTime(from, to, e.Speed())
	}
	t.Room().After(wait, func() { t.wander(e, haunt) })
}

// scatterDens puts one of each kind near the start, and others all over ground.
func scatterDens(ground []grid.Cell) (dens []den) {
	const cellsEach, nearby = 300, 70
	kinds := []pb.Kind{pb.Kind_KIND_SLIME, pb.Kind_KIND_WOLF, pb.Kind_KIND_OGRE, pb.Kind_KIND_SLIME}
	for i, kind := range kinds[:3] {
		dens = append(dens, den{kind, ground[min((i+1)*nearby, (len(ground)-1)*(i+1)/3)]})
	}
	for i := cellsEach; i < len(ground); i += cellsEach {
		dens = append(dens, den{kinds[len(dens)%len(kinds)], ground[i]})
	}
	return dens
}
