// Package matchmaking puts players who wait into matches, across a cluster.
//
// [Define] makes a queue with a hook that starts a match. A handler enters a
// player or a party with [Queue.Enter], another takes them out with [Cancel],
// and [Config.OnEnd] tells each player how the wait ended. A running match finds
// newcomers with [Queue.Offer]. docs/matchmaking.md is the guide.
//
// The package builds on package cluster, and knows nothing of battles.
package matchmaking

// How it holds together. A user has one session in the fleet, and its gateway
// keeps at most one berth for it: the player's share of a ticket. Only that
// gateway changes the berth, under one lock. A queue's matcher has just a copy
// of the tickets. Before it starts a match it claims every berth in it, and a
// claimed berth waits again only on that matcher's word that nothing started.
// So two matchers at once, or a stale copy, cost time and nothing else.
