// Package syspb holds Evenstep's own messages, generated from proto/evenstep.
// Their MarshalVT, UnmarshalVT and SizeVT methods use no reflection, and so
// little stack.
package syspb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen ../../proto --system --go-out . --wire-out ../../wire --ts-out ../../sdk/ts/src/gen
