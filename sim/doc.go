// Package sim is what deterministic game logic is written with.
//
// A match's state is a plain struct of sized integers, bools, strings, arrays,
// slices and structs. A [Plan] snapshots, restores, hashes, encodes and
// compares it; a [Game] says how it starts and steps; a [Match] runs it. [Rand],
// [Map], [Pool], [Timer], [Timers], [Clock], [Timeline] and [Masked] are plain
// structs too, ready at their zero value, and roll back with the rest. Package
// simtest checks a game for the mistakes that cause a desync.
//
// The package reads no clock, starts no goroutine and does no I/O. A
// WebAssembly build of it links neither fmt nor the protobuf runtime.
package sim
