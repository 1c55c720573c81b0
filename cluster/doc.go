// Package cluster makes a server one node of a fleet that runs the same game.
// Gateways hold the sessions, and game nodes the rooms, worlds and battles. By
// default a node is both, on a NATS server of its own, so the same code runs as
// one process on a laptop.
//
// [Join] is the one call that a game adds. The packages below this one are the
// services. docs/cluster.md is the guide.
//
// The package builds on the root package, and links NATS and gRPC.
package cluster
