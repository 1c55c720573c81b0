// Package worldvectors has only tests. They check testdata/world-vectors.json,
// which pins the world's clients in other languages to the Go one, and with
// -update write it. docs/world-protocol.md describes the file.
package worldvectors
