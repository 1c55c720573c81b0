// Package once makes requests idempotent across a cluster. A request that comes
// again with the same key, on any session or node or over HTTP, gets the first
// answer, and its handler does not run again.
//
// A node can die between a handler's work and the storing of its answer, so work
// that must never be doubled also puts [Attempt].Key in its own transaction.
// docs/idempotency.md says what holds at each point.
//
// The package builds on package cluster.
package once
