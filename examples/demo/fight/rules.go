package fight

import "github.com/evenstep/evenstep/sim/fixed"

// Action is what a fighter is doing.
type Action uint8

// The actions.
const (
	Idle Action = iota
	Walking
	Running
	Guarding
	Jab // the combo is Jab, Cross, Kick
	Cross
	Kick
	Launcher
	AirSmash // the leap after a launched foe
	Grabbing // reaching for a foe
	Throwing // holding one, then hurling it
	Held
	Dodging
	Ultimate
	Hurt
	Tumbling // through the air
	Down
	Rising
	Out // knocked out, on the ground
	Cheering
	Hop    // the slime's attack
	Pounce // the wolf's
	Slam   // the ogre's
	actions
)

// EscapeFrames is how long after being grabbed DoThrow breaks the hold.
const EscapeFrames = 12

const (
	cm = fixed.One / 100 // taking a cell for a metre

	radius    = 34 * cm // of every fighter, so that all fit a corridor of one cell
	gravity   = 5 * cm / 2
	friction  = 4 * cm
	highReach = 150 * cm // how far above or below a blow lands
	aimRange  = 260 * cm
	aimArc    = fixed.Turn / 6 // to either side of the stick

	bufferFrames = 8
	comboLimit   = 6 // after so many blows a fighter falls clear, so none is juggled for ever
	potionHealth = 35
	potionFrames = TickRate
	hitCharge    = 9
	hurtCharge   = 4
	outFrames    = 2 * TickRate // in sparring
)

// A move is the rule of one action. Its times are frames.
type move struct {
	Frames int32  // 0 lasts until something ends it
	Then   Action // follows by itself
	Safe   int32  // invulnerable before this frame
	Cancel int32  // if not 0, from this frame another move may cut in
	Chain  Action // what DoAttack cuts in with

	// The fighter dashes at the speed Dash from DashFrom to DashTo.
	DashFrom, DashTo int32
	Dash             fixed.Num

	// It hits from Strike for Active frames, as far as Reach from its middle:
	// ahead, or all around if Round.
	Strike, Active     int32
	Reach              fixed.Num
	Round, Unguardable bool
	Armored            bool // blows that do not lift do not interrupt it
	Damage             uint8
	Push, Lift         fixed.Num // the target's speed, away and up
	Stop               int32     // hit-stop, in ticks
}

// A breed is the rule of one kind of fighter.
type breed struct {
	Health    int16
	Potions   uint8
	Walk, Run fixed.Num
	Attack    Action
	// The autopilot attacks from Range, and no more often than every Rest frames.
	Range fixed.Num
	Rest  uint8
}

const always = 1 << 30

var rules = struct {
	Moves  [actions]move
	Breeds [kinds]breed
}{
	Moves: [actions]move{
		Jab: {Frames: 13, Cancel: 6, Chain: Cross, DashFrom: 1, DashTo: 3, Dash: 10 * cm,
			Strike: 3, Active: 2, Reach: 130 * cm, Damage: 4, Push: 10 * cm, Stop: 2},
		Cross: {Frames: 15, Cancel: 7, Chain: Kick, DashFrom: 1, DashTo: 4, Dash: 11 * cm,
			Strike: 4, Active: 2, Reach: 135 * cm, Damage: 5, Push: 12 * cm, Stop: 3},
		Kick: {Frames: 22, DashFrom: 2, DashTo: 6, Dash: 12 * cm,
			Strike: 6, Active: 3, Reach: 150 * cm, Damage: 9, Push: 20 * cm, Lift: 16 * cm, Stop: 5},
		Launcher: {Frames: 24, Cancel: 11, Chain: AirSmash, DashFrom: 4, DashTo: 7, Dash: 10 * cm,
			Strike: 7, Active: 2, Reach: 135 * cm, Damage: 7, Push: 3 * cm, Lift: 36 * cm, Stop: 4},
		AirSmash: {Frames: 22, DashTo: 6, Dash: 12 * cm,
			Strike: 7, Active: 3, Reach: 170 * cm, Damage: 12, Push: 14 * cm, Lift: -45 * cm, Stop: 6},
		Grabbing: {Frames: 20, DashFrom: 1, DashTo: 4, Dash: 10 * cm, Strike: 4, Active: 2, Reach: 110 * cm},
		Throwing: {Frames: 26, Safe: always, Strike: 17, Unguardable: true, Damage: 16, Push: 24 * cm, Lift: 22 * cm, Stop: 3},
		Held:     {Frames: 26, Safe: always},
		Dodging:  {Frames: 15, Safe: 10, DashTo: 6, Dash: 30 * cm},
		Ultimate: {Frames: 34, Safe: 22, Strike: 14, Active: 3, Reach: 300 * cm, Round: true, Unguardable: true,
			Damage: 28, Push: 22 * cm, Lift: 30 * cm, Stop: 8},
		Hurt:     {Frames: 12},
		Down:     {Frames: 14, Safe: always, Then: Rising},
		Rising:   {Frames: 10, Safe: always},
		Out:      {Safe: always},
		Cheering: {Safe: always},

		Hop: {Frames: 34, DashFrom: 14, DashTo: 18, Dash: 20 * cm,
			Strike: 14, Active: 5, Reach: 95 * cm, Damage: 9, Push: 20 * cm, Stop: 3},
		Pounce: {Frames: 44, Armored: true, DashFrom: 17, DashTo: 23, Dash: 40 * cm,
			Strike: 17, Active: 7, Reach: 95 * cm, Damage: 13, Push: 18 * cm, Lift: 15 * cm, Stop: 4},
		Slam: {Frames: 54, Armored: true, Strike: 24, Active: 2, Reach: 210 * cm, Round: true, Unguardable: true,
			Damage: 22, Push: 18 * cm, Lift: 26 * cm, Stop: 6},
	},
	Breeds: [kinds]breed{
		Hero:  {Health: 100, Potions: 2, Walk: 13 * cm, Run: 20 * cm, Attack: Jab, Range: 130 * cm, Rest: 24},
		Slime: {Health: 90, Walk: 7 * cm, Attack: Hop, Range: 170 * cm, Rest: 44},
		Wolf:  {Health: 100, Walk: 14 * cm, Attack: Pounce, Range: 320 * cm, Rest: 60},
		Ogre:  {Health: 110, Walk: 6 * cm, Attack: Slam, Range: 170 * cm, Rest: 70},
	},
}

func (f *Fighter) rule() *move { return &rules.Moves[f.Action] }

func (f *Fighter) safe() bool {
	return f.Health <= 0 || f.Combo >= comboLimit || max(f.move.Frame(), 0) < f.rule().Safe
}
