package world_test

import (
	"context"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

func TestAWorldSavedInFormat1ComesBackWhole(t *testing.T) {
	var restored string
	hooks := config{
		Save:    func(*town) ([]byte, error) { return []byte("the game's"), nil },
		Restore: func(_ *town, saved []byte) error { restored = string(saved); return nil },
	}
	server := evenstep.Config{Auth: evenstep.AuthFunc(func(context.Context, evenstep.Login) (evenstep.Identity, error) {
		return evenstep.Identity{UserID: "ann"}, nil
	})}
	door := grid.Cell{X: 40, Y: 20}
	enter := func(r *rig) {
		if _, err := r.net.Connect(evensteptest.ClientOptions{}).Join(r.Context(), client.JoinOptions{RoomID: "first"}); err != nil {
			r.Fatal(err)
		}
	}
	saved := golden.File(t, "save-1.json", func() (saved []byte) {
		playWith(t, server, config{}, func(r *rig) {
			enter(r)
			pet := r.spawn(xy(30.5, 20.5), &testpb.TableView{Banner: "pet"})
			r.do(func(w *town) {
				hero := w.Entity(1)
				hero.Edit().Banner = "hero"
				hero.Teleport(xy(12.5, 6.5))
				hero.Face(1)
				pet.SetOwner(hero)
				pet.SetSpeed(2)
				pet.SetPriority(3)
				pet.Stun(time.Second)
				pet.Walk(xy(30.5, 25.5), xy(35.5, 25.5))
				save, _ := world.SaveAndRestore(w, hooks)
				var err error
				if err = w.SetBlocked(true, gap); err == nil {
					err = w.SetBlocked(false, door)
				}
				if err == nil {
					saved, err = save()
				}
				if err != nil {
					r.Error(err)
				}
			})
		})
		return saved
	})

	playWith(t, server, config{}, func(r *rig) {
		r.do(func(w *town) {
			_, restore := world.SaveAndRestore(w, hooks)
			if err := restore(saved); err != nil || restored != "the game's" || w.Map().Open(gap) || !w.Map().Open(door) {
				r.Errorf("the game got %q, or the cells are not back: %v", restored, err)
			}
		})
		enter(r)
		r.do(func(w *town) {
			hero, pet := w.Entity(1), w.Entity(2)
			if hero == nil || pet == nil {
				r.Error("an entity is missing")
				return
			}
			r.near("the hero", hero.Pose().Point, xy(12.5, 6.5), 0)
			r.near("the hero's facing", xy(hero.Pose().Facing, 0), xy(1, 0), 0.03)
			r.near("the pet", pet.Pose().Point, xy(30.5, 20.5), 0)
			if hero.State().Banner != "hero" || pet.State().Banner != "pet" || pet.Speed() != 2 || !pet.Stunned() {
				r.Errorf("the hero is %v and the pet %v, at speed %v", hero.State(), pet.State(), pet.Speed())
			}
			if owner, weight := world.OwnerAndWeight(pet); owner != 1 || weight != 3 {
				r.Errorf("the pet's owner is %d and its weight %v", owner, weight)
			}
		})
		time.Sleep(3500 * time.Millisecond)
		r.do(func(w *town) { r.near("the pet, at its turn", w.Entity(2).Pose().Point, xy(30.5, 25.5), 0.1) })
		time.Sleep(3 * time.Second)
		r.do(func(w *town) { r.near("the pet, at its goal", w.Entity(2).Pose().Point, xy(35.5, 25.5), 0) })
	})
}
