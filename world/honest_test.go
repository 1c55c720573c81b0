package world_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// Whatever an honest player and the game do to each other on a bad link, no
// signal is raised and everyone ends up seeing the same.
func TestHonestPlayRaisesNoSignalAndConverges(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			m, _ := grid.New(24, 24)
			for range 90 {
				m.SetBlocked(grid.Cell{X: random.Int32N(24), Y: random.Int32N(24)}, true)
			}
			play(t, config{Map: &m}, func(r *rig) {
				players := []*player{r.join(lossy, clientworld.Options[state]{}), r.join(lossy, clientworld.Options[state]{})}
				for range 400 {
					p := players[random.IntN(len(players))]
					if random.IntN(6) == 0 {
						r.do(func(t *town) { interfere(t, p.entity, random) })
					} else {
						act(p, random)
					}
					time.Sleep(time.Duration(random.ExpFloat64() * float64(150*time.Millisecond)))
				}
				time.Sleep(2 * time.Second) // or a last order of the game's could void the stop
				for _, p := range players {
					_ = p.Stop()
				}
				time.Sleep(8 * time.Second)
				if signals := r.signals(); len(signals) > 0 {
					t.Errorf("honest players raised %v", signals)
				}
				for _, p := range players {
					for _, viewer := range players {
						seen := viewer.Entity(p.Self().ID())
						r.near("a player", seen.Pose(time.Now()).Point, p.truth(), 0.02)
						r.do(func(*town) {
							if !proto.Equal(seen.State(), p.entity.State()) {
								t.Errorf("the state is %v, want %v", seen.State(), p.entity.State())
							}
						})
					}
				}
			})
		})
	}
}

func somewhere(random *rand.Rand) point {
	return point{X: random.Float64() * 24, Y: random.Float64() * 24}
}

func act(p *player, random *rand.Rand) {
	switch angle := random.Float64() * 2 * math.Pi; random.IntN(10) {
	case 0:
		_ = p.Stop()
	case 1:
		_ = p.Face(angle)
	case 2:
		_ = p.Steer(0, 0)
	case 3, 4, 5:
		_ = p.Steer(math.Cos(angle), math.Sin(angle))
	default:
		_ = p.WalkTo(somewhere(random)) // or not, if that is in a wall
	}
}

func interfere(t *town, e *entity, random *rand.Rand) {
	switch random.IntN(9) {
	case 0:
		e.Stun(time.Duration(random.IntN(600)) * time.Millisecond)
	case 1:
		e.Teleport(somewhere(random))
	case 2:
		e.KnockBack(somewhere(random), 300*time.Millisecond)
	case 3:
		e.WalkTo(somewhere(random))
	case 4:
		e.Edit().Round++
	case 5, 6:
		e.SetSpeed(float64(1 + random.IntN(10)))
	default:
		at := e.Pose()
		cell := grid.Cell{X: int32(at.X) + random.Int32N(5) - 2, Y: int32(at.Y) + random.Int32N(5) - 2}
		_ = t.SetBlocked(t.Map().Open(cell), cell) // or not, if that is off the map
	}
}

func TestAWalkStartsAtOnceAndIsNeverPulledBack(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p := r.join(slow, clientworld.Options[state]{})
		time.Sleep(time.Second)
		start := time.Now()
		if err := p.WalkTo(point{X: 35.5, Y: 10.5}); err != nil {
			t.Fatal(err)
		}
		for range 100 {
			time.Sleep(20 * time.Millisecond)
			r.near("the prediction", p.shown(), point{X: 10.5 + 5*time.Since(start).Seconds(), Y: 10.5}, 0.02)
		}
		r.near("the server's position", p.truth(), p.shown(), 0.02)
		if err := p.WalkTo(world.At(grid.Cell{X: 40, Y: 3}.Center())); err != clientworld.ErrNoWay {
			t.Errorf("walking into a wall: %v", err)
		}
	})
}
