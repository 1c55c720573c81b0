package game

import "time"

// Figures are what the Evenstep server says of itself after a window.
type Figures struct {
	// Lateness has, for each time that a tick was due in the window, how much
	// later the room's next tick began.
	Lateness []time.Duration
	// Faults are the lines of its metrics that honest players must leave at 0.
	Faults []string
	// Moves is how many paths the world has accepted since it opened.
	Moves int
}
