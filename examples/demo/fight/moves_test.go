package fight_test

import (
	"slices"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim/fixed"
)

func wantBlows(r *ring, want ...fight.Action) {
	r.Helper()
	var got []fight.Action
	for _, hit := range seen[fight.Hit](r) {
		got = append(got, hit.Action)
	}
	if !slices.Equal(got, want) {
		r.Fatalf("blows: got %v, want %v", got, want)
	}
}

func TestWallsAndFoesBlockButFriendsGiveWay(t *testing.T) {
	r := open(t, draw("0.0..1....", "##########"))
	r.hold(0, right, fight.HoldRun).run(60)
	equal(t, "past the friend and at the foe", r.Fighters[0].Position.X.Near(fixed.Ratio(482, 100), fixed.One/10), true)
	equal(t, "the foe's place", r.Fighters[2].Position.X, fixed.Ratio(11, 2))
	r.hold(0, left-4, 0).run(90)
	equal(t, "slid along the wall into the corner", r.Fighters[0].Spot().Near(fixed.Vec2{X: fixed.Ratio(34, 100), Y: fixed.Ratio(66, 100)}, fixed.One/50), true)
}

func TestRunningIsFasterThanWalking(t *testing.T) {
	r := open(t, draw("0.........", "1........."))
	r.hold(0, right, 0).hold(1, right, fight.HoldRun).run(20)
	equal(t, "actions", [2]fight.Action{r.Fighters[0].Action, r.Fighters[1].Action}, [2]fight.Action{fight.Walking, fight.Running})
	equal(t, "ahead", r.Fighters[1].Position.X > r.Fighters[0].Position.X+fixed.One, true)
}

func TestEarlyPressesChainIntoAComboThatKnocksDown(t *testing.T) {
	r, me, foe := duel(t)
	r.press(0, fight.DoAttack).run(1).press(0, fight.DoAttack).run(4)
	equal(t, "before the cancel window", me.Action, fight.Jab)
	r.await(me, fight.Cross)
	r.press(0, fight.DoAttack).await(foe, fight.Down)
	wantBlows(r, fight.Jab, fight.Cross, fight.Kick)
	equal(t, "combo", foe.Combo, 3)
	equal(t, "health", foe.Health, 82)
	r.await(foe, fight.Idle)
}

func TestLatePressesStartAgainAndStaleOnesAreForgotten(t *testing.T) {
	r, me, _ := duel(t)
	r.press(0, fight.DoAttack).run(20).press(0, fight.DoAttack).run(30)
	wantBlows(r, fight.Jab, fight.Jab)
	r.press(0, fight.DoDodge).run(1).press(0, fight.DoAttack).run(30)
	equal(t, "swings", len(seen[fight.Swing](r)), 2)
	equal(t, "action", me.Action, fight.Idle)
}

func TestHitStopHoldsBothFighters(t *testing.T) {
	r, me, foe := duel(t)
	r.press(0, fight.DoLauncher).await(foe, fight.Tumbling)
	frame, at := me.Frame, foe.Position
	equal(t, "frozen", me.Frozen && foe.Frozen, true)
	r.run(4)
	equal(t, "frame", me.Frame, frame)
	equal(t, "position", foe.Position, at)
	r.run(1)
	equal(t, "moving again", me.Frame > frame && foe.Position.Z > 0, true)
}

func TestBlowsOnOneTickTrade(t *testing.T) {
	r, me, foe := duel(t)
	me.Health, foe.Health = 1, 1
	equal(t, "winner", r.press(0, fight.DoAttack).press(1, fight.DoAttack).result().Winner, fight.Draw)
	wantBlows(r, fight.Jab, fight.Jab)
}

func TestALauncherIsFollowedIntoTheAir(t *testing.T) {
	for delay := range 18 {
		r, me, foe := duel(t)
		r.press(0, fight.DoLauncher).await(foe, fight.Tumbling)
		r.run(delay).press(0, fight.DoAttack).until("the smash", func() bool { return foe.Combo == 2 })
		equal(t, "both aloft", min(me.Position.Z, foe.Position.Z) > fixed.Half, true)
		r.run(40)
		wantBlows(r, fight.Launcher, fight.AirSmash)
		equal(t, "launches", len(seen[fight.Launch](r)), 1)
		equal(t, "height", me.Position.Z+foe.Position.Z, 0)
	}
}

func TestAMissedLauncherCannotBeCancelled(t *testing.T) {
	r := open(t, draw("0.......1"))
	r.press(0, fight.DoLauncher).run(12).press(0, fight.DoAttack).run(8)
	equal(t, "action", r.Fighters[0].Action, fight.Launcher)
}

func TestNobodyIsJuggledForEver(t *testing.T) {
	r := open(t, draw("....01"))
	foe := &r.Fighters[1]
	r.press(0, fight.DoAttack).await(foe, fight.Hurt)
	foe.Combo = 5
	r.press(0, fight.DoAttack).await(foe, fight.Tumbling)
	equal(t, "invulnerable in the air", foe.Invulnerable, true)
	r.press(0, fight.DoAttack).await(foe, fight.Idle)
	wantBlows(r, fight.Jab, fight.Cross)
}

func TestAThrowIsEscapedOnlyInTime(t *testing.T) {
	for delay := -1; delay < 16; delay++ {
		r, _, foe := duel(t)
		r.hold(1, 0, fight.HoldGuard).press(0, fight.DoThrow).await(foe, fight.Held)
		if delay >= 0 {
			r.run(delay).press(1, fight.DoThrow)
		}
		r.run(40)
		escaped := delay >= 0 && delay < fight.EscapeFrames
		equal(t, "escaped", len(seen[fight.Escape](r)) == 1, escaped)
		equal(t, "thrown", len(seen[fight.Throw](r)) == 1, !escaped)
		equal(t, "unhurt", foe.Health == 100, escaped)
	}
}

func TestAThrowGoesWhereTheStickPoints(t *testing.T) {
	r, me, foe := duel(t)
	r.press(0, fight.DoThrow).await(foe, fight.Held)
	r.hold(0, left, 0).await(foe, fight.Tumbling)
	r.hold(0, 0, 0).await(foe, fight.Down)
	equal(t, "behind", foe.Position.X < me.Position.X-2*fixed.One, true)
}

func TestTwoGrabsCancelAndABlowBeatsOne(t *testing.T) {
	r, _, _ := duel(t)
	r.press(0, fight.DoThrow).press(1, fight.DoThrow).run(30)
	equal(t, "escapes", len(seen[fight.Escape](r)), 1)
	r, _, _ = duel(t)
	r.press(0, fight.DoThrow).run(1).press(1, fight.DoAttack).run(40)
	wantBlows(r, fight.Jab)
}

func TestADodgeIsInvulnerableOnlyAtFirst(t *testing.T) {
	for wait, hits := range map[int]int{0: 0, 8: 1} {
		r := open(t, draw("....01")) // the wall keeps the dodger within reach
		r.hold(1, right, 0).press(1, fight.DoDodge).run(wait).press(0, fight.DoAttack).run(20)
		equal(t, "hits", len(seen[fight.Hit](r)), hits)
	}
	r, me, foe := duel(t)
	r.press(0, fight.DoDodge).run(15)
	equal(t, "rolled through", me.Position.X > foe.Position.X, true)
	equal(t, "dodges", len(seen[fight.Dodge](r)), 1)
}

func TestAGuardCoversOnlyTheFront(t *testing.T) {
	for stick, health := range map[uint8]int16{0: 99, right: 96} {
		r, _, foe := duel(t)
		r.hold(1, stick, fight.HoldGuard).press(0, fight.DoAttack).run(10)
		equal(t, "health", foe.Health, health)
	}
}

func TestPotionsWorkBesideAnAttackAndRunOut(t *testing.T) {
	r, me, _ := duel(t)
	r.press(0, fight.DoPotion).run(1)
	equal(t, "potions at full health", me.Potions, 2)
	me.Health = 10
	r.press(0, fight.DoPotion).press(0, fight.DoAttack).run(1).press(0, fight.DoPotion).run(40)
	wantBlows(r, fight.Jab)
	equal(t, "health", me.Health, 45)
	r.press(0, fight.DoPotion).run(40).press(0, fight.DoPotion).run(1)
	equal(t, "health", me.Health, 80)
	equal(t, "heals", len(seen[fight.Heal](r)), 2)
}

func TestTheUltimateNeedsChargeAndHitsAllAround(t *testing.T) {
	r := open(t, draw("..1.01....1"))
	me := &r.Fighters[1]
	me.Charge = fight.FullCharge - 1
	r.press(1, fight.DoUltimate).run(20).press(1, fight.DoAttack).run(20).press(1, fight.DoUltimate).run(40)
	wantBlows(r, fight.Jab, fight.Ultimate, fight.Ultimate)
	equal(t, "charge", me.Charge, 0)
}

func TestAimHelpsOnlyNearTheStick(t *testing.T) {
	for stick, hits := range map[uint8]int{0: 1, right: 1, down: 1, up: 0, left: 0} {
		r := open(t, draw("....", ".0..", "..1."))
		r.hold(0, stick, 0).press(0, fight.DoAttack).run(10)
		equal(t, "hits", len(seen[fight.Hit](r)), hits)
	}
}

func TestBlowsDoNotPassWalls(t *testing.T) {
	r := open(t, draw("0#1", "..."))
	r.Fighters[0].Charge = fight.FullCharge
	r.press(0, fight.DoUltimate).run(40)
	equal(t, "swings", len(seen[fight.Swing](r)), 1)
	wantBlows(r)
}
