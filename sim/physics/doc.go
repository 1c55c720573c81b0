// Package physics moves and collides bodies for an action game, with the same
// bits on every machine. Outlines are 2D, in X and Y; Z is height, for jumps
// and air combos. Time is counted in ticks, so a velocity is units per tick.
//
// A [World] is plain state: keep it in a simulation's state, and its bodies,
// contacts and triggers roll back. A [Scratch] goes beside the state and never
// changes a result. Neither may be used by two goroutines at once.
//
// Of Evenstep's packages it imports only sim/fixed. The manual is
// docs/physics.md.
package physics
