package fight

// An event is recognised after a rollback by its tick and bytes. So these name
// fighters by index and hold no exact position, which the smallest correction
// would change: draw an effect where its fighter is.

// Swing is the start of an attack, and so a monster's warning.
type Swing struct {
	Fighter uint8
	Action  Action
}

// Hit is a blow that landed, on the cell (X, Y).
type Hit struct {
	Attacker, Target uint8
	Action           Action
	Damage           uint8
	Guarded          bool
	X, Y             uint8
}

// Launch follows the Hit of a launcher.
type Launch struct{ Attacker, Target uint8 }

// Grab is the start of a throw, and of the time to escape it.
type Grab struct{ Attacker, Target uint8 }

// Throw follows the Hit of a throw.
type Throw struct{ Attacker, Target uint8 }

// Escape is Target breaking out of a throw.
type Escape struct{ Attacker, Target uint8 }

// Dodge is the start of a roll.
type Dodge struct{ Fighter uint8 }

// Heal is a potion drunk.
type Heal struct{ Fighter uint8 }

// Land is a tumbling fighter meeting the ground.
type Land struct{ Fighter uint8 }

// Break is the end of the crate on the cell (X, Y).
type Break struct{ X, Y uint8 }

// KnockOut follows the Hit that took the last of Target's health.
type KnockOut struct{ Attacker, Target uint8 }

// Spawn is a newcomer, or in sparring one of the fallen getting up.
type Spawn struct{ Fighter uint8 }

// Finisher is the knock-out that decides the fight. Slow motion starts with it.
type Finisher struct{ Attacker, Target uint8 }

// Result ends the match.
type Result struct {
	// Winner is a team, which may be MonsterTeam, or Draw.
	Winner int8
	// TimeUp is set if the time limit ended it.
	TimeUp bool
	// Scores is by player.
	Scores [MaxPlayers]Score
}
