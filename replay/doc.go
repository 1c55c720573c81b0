// Package replay records matches, stores them, and proves what happened in them.
//
// A kind of battle records into a [Store] by itself, and a [Writer] records any
// other match. [Parse] gives a [Replay], which [Verify] re-simulates, a
// [Playback] seeks in, [Diff] compares and [Export] turns into JSON Lines. A
// [Worker] verifies whatever arrives in a store. docs/replays.md has the format.
//
// The hash or key frame "of tick n" is always that of the state after tick n.
//
// It imports package sim, but neither the server nor a client, a WebAssembly
// runtime or an S3 library.
package replay
