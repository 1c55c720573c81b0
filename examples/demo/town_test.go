package demo

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

var vale = Vale()

func TestPlayersSeeEachOtherComeWalkChangeNameAndGo(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, " B\u202eob ", "")
		seen := ann.sees(bob)
		if state := seen.State(); state.Name != "Bob" || state.Kind != pb.Kind_KIND_HERO || state.Role != pb.Role_ROLE_PERSON {
			t.Errorf("Ann sees %v", state)
		}
		if _, err := client.Call(t.Context(), bob.seat, &pb.TownRenameReq{Name: strings.Repeat("b", 21)}); !errors.Is(err, wire.ErrInvalidField) {
			t.Errorf("a long name: %v", err)
		}
		if _, err := client.Call(t.Context(), bob.seat, &pb.TownRenameReq{Name: "Rob"}); err != nil {
			t.Fatal(err)
		}
		bob.walk(t, 70, 53) // round the fountain
		settle()
		if at := seen.Pose(time.Now()).Point; seen.State().Name != "Rob" || apart(at, bob.at()) > 0.05 {
			t.Errorf("Ann sees %v at %v", seen.State(), at)
		}
		bob.Close()
		if settle(); ann.world.Entity(seen.ID()) != nil {
			t.Error("Bob is still there")
		}
	})
}

func TestANewLoginKeepsThePlayerAndGetsEverythingAgain(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		ann.walk(t, 75, 58)
		ann.say(t, "before")
		settle()
		again := visit(t, server, "ignored", ann.token)
		state, history := again.world.Self().State(), heard[*pb.ChatHistory](again)
		if state.Name != "Ann" || state.Away || again.at() != (world.Point{X: 75, Y: 58}) {
			t.Errorf("she is %v at %v", state, again.at())
		}
		if len(history) != 1 || !slices.Equal(texts(history[0].Lines), []string{"before"}) {
			t.Errorf("history %v", history)
		}
	})
}

func TestTheGateStopsAWalkerAndOpensByItself(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		if err := ann.world.WalkTo(world.Point{X: 70, Y: 72}); err != nil {
			t.Fatal(err)
		}
		if rsp, err := client.Call(t.Context(), bob.seat, &pb.TownGateReq{}); err != nil || rsp.Open {
			t.Fatalf("%v, %v", rsp, err)
		}
		time.Sleep(gateShutFor - time.Second)
		causes := heard[clientworld.Cause](ann)
		if ann.at().Y >= float64(valeGate.Y) || ann.world.Map().Open(vale.gate[0]) || slices.Contains(causes, clientworld.Corrected) {
			t.Errorf("Ann is at %v after %v", ann.at(), causes)
		}
		if time.Sleep(2 * time.Second); !ann.world.Map().Open(vale.gate[0]) {
			t.Error("the gate stays shut")
		}
		ann.walk(t, 70, 80)
		if _, err := client.Call(t.Context(), ann.seat, &pb.TownGateReq{}); !errors.Is(err, pb.ErrTownNoGate) {
			t.Errorf("from afar: %v", err)
		}
	})
}

func TestASprintIsFasterForAWhileAndItsCooldownIsPrivate(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		if err := ann.use(t, pb.Skill_SKILL_SPRINT, 0); err != nil {
			t.Fatal(err)
		}
		settle()
		own, seen := ann.world.Self(), bob.sees(ann)
		if own.State().Cooldowns.GetSprintMs() == 0 || seen.State().Cooldowns != nil || !seen.State().Sprinting || own.Speed() != sprintSpeed {
			t.Errorf("Ann is %v at speed %v, and to Bob %v", own.State(), own.Speed(), seen.State())
		}
		time.Sleep(sprintFor)
		if err := ann.use(t, pb.Skill_SKILL_SPRINT, 0); !errors.Is(err, pb.ErrTownNotReady) || own.Speed() != walkSpeed {
			t.Errorf("afterwards: %v, speed %v", err, own.Speed())
		}
		time.Sleep(sprintCooldown)
		if err := ann.use(t, pb.Skill_SKILL_SPRINT, 0); err != nil {
			t.Errorf("after the cooldown: %v", err)
		}
		if err := ann.use(t, 99, 0); !errors.Is(err, pb.ErrTownNoSkill) {
			t.Errorf("skill 99: %v", err)
		}
	})
}

func TestABlinkStopsAtAWallAndOnlookersSeeEffects(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		ann.walk(t, 78.5, 62.25)
		if err := errors.Join(ann.use(t, pb.Skill_SKILL_BLINK, 90), ann.use(t, pb.Skill_SKILL_FIREWORK, 0)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(blinkCooldown)
		if effects := heard[*pb.TownEffect](bob); len(effects) != 2 || math.Abs(ann.at().Y-65.75) > 0.05 {
			t.Errorf("Ann is at %v, and Bob saw %v", ann.at(), effects)
		}
		if err := ann.use(t, pb.Skill_SKILL_BLINK, 90); !errors.Is(err, pb.ErrTownNoWay) {
			t.Errorf("into the wall: %v", err)
		}
	})
}

func TestResidentsKeepTheSquareLivelyAndTalkCalmly(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		var near, walking int
		crowd(t, server, evensteptest.Bots{Count: 60, Duration: 40 * time.Second, Play: vale.Stroll}, func() {
			for _, e := range ann.world.Entities() {
				if e.State().Role == pb.Role_ROLE_RESIDENT && apart(e.Pose(time.Now()).Point, ann.at()) < earshot {
					near++
				}
			}
			time.Sleep(10 * time.Second) // they all set out together, and so at first rest together
			for _, e := range ann.world.Entities() {
				if e.State().Role == pb.Role_ROLE_RESIDENT && e.Pose(time.Now()).Moving {
					walking++
				}
			}
		})
		if lines := len(heard[*pb.ChatLine](ann)); near < 5 || walking == 0 || lines < 1 || lines > 30 {
			t.Errorf("%d near, %d walking, %d lines", near, walking, lines)
		}
	})
}

func TestAClientWithoutAnSDKEntersWalksAndLooks(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		c := server.Connect(evensteptest.ClientOptions{})
		if _, err := client.Call(t.Context(), c.Client, &pb.TownEnterReq{Name: "Ann"}); err != nil {
			t.Fatal(err)
		}
		settle()
		seat := c.Seats()[0]
		for _, to := range []*pb.TownWalkReq{{X: 69, Y: 55}, {X: 0, Y: 262144}} {
			if _, err := client.Call(t.Context(), seat, to); !errors.Is(err, pb.ErrTownNoWay) {
				t.Errorf("to %v: %v", to, err)
			}
		}
		if _, err := client.Call(t.Context(), seat, &pb.TownWalkReq{X: 75, Y: 58}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(5 * time.Second)
		rsp, err := client.Call(t.Context(), seat, &pb.TownLookReq{})
		if err != nil || len(rsp.Sightings) < 4 || rsp.Sightings[0].Place.X != 75.5 || rsp.Sightings[1].Kind == pb.Kind_KIND_HERO {
			t.Errorf("%v, %v", rsp, err)
		}
	})
}
