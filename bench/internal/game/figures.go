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
	// Logouts counts the sessions that their clients ended. Rooms and Seats are as of now.
	Logouts, Rooms, Seats int
	// Down and Up count what the node has had from its trunks and sent on them.
	Down, Up Flow
}

// A Flow is one direction of a node's trunks, without gRPC's and TLS's framing.
type Flow struct{ Bytes, Batches int }

// Add takes in the figures of another process of the same fleet.
func (f *Figures) Add(g Figures) {
	f.Lateness, f.Faults = append(f.Lateness, g.Lateness...), append(f.Faults, g.Faults...)
	f.Moves, f.Logouts, f.Rooms, f.Seats = f.Moves+g.Moves, f.Logouts+g.Logouts, f.Rooms+g.Rooms, f.Seats+g.Seats
	f.Down, f.Up = g.Down, g.Up // the gateway is the last
}
