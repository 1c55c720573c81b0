// Package verification shares out the replays of deferred battles among any
// number of workers, through a work queue on NATS.
//
// A game node gives [Queue.Store] to battle.Config.Replays. Each [Worker] takes
// one replay at a time for each of its cores, and stores the verdict where the
// battle looks for it. The queue holds only ids, and the store is the truth: what
// the queue has missed, a worker finds by listing the store. docs/trust.md is the
// guide.
//
// The package builds on cluster and replay, and links NATS.
package verification
