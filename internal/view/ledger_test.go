package view

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"pgregory.net/rapid"
)

// A reader may hold any state from the acknowledged one on.
func TestALedgerBringsAnyReaderUpToDate(t *testing.T) {
	word := rapid.SampledFrom([]string{"", "a", "a word that is so long that the other fields are little beside it"})
	const packageField = 2
	rapid.Check(t, func(t *rapid.T) {
		var l Ledger
		owner := rapid.Bool().Draw(t, "owner")
		held := [][]byte{nil} // by tick
		for tick := uint32(1); tick < 8; tick++ {
			want := &descriptorpb.FileDescriptorProto{
				Name: rapid.Ptr(word, true).Draw(t, "name"), Package: rapid.Ptr(word, true).Draw(t, "private"),
				Dependency: rapid.SliceOfN(word, 0, 2).Draw(t, "list"),
			}
			encoded, _ := proto.Marshal(want)
			public, changed, err := l.Record(encoded, tick, []protowire.Number{packageField})
			if !owner {
				want.Package, changed = nil, public
			}
			encoded, _ = proto.Marshal(want)
			if err != nil || changed == bytes.Equal(encoded, held[tick-1]) {
				t.Fatalf("changed is %v, %v", changed, err)
			}
			held = append(held, encoded)
			acked := rapid.Uint32Range(0, tick).Draw(t, "acked")
			applied, err := Apply(held[rapid.Uint32Range(acked, tick).Draw(t, "holds")], l.AppendSince(nil, acked, owner))
			got := new(descriptorpb.FileDescriptorProto)
			if err != nil || proto.Unmarshal(applied, got) != nil || !proto.Equal(got, want) {
				t.Fatalf("got %v, %v; want %v", got, err, want)
			}
		}
	})
}

func TestALedgerSendsTheWholeWhenOverHalfHasChanged(t *testing.T) {
	var l Ledger
	for i, step := range []struct{ encoded, update []byte }{
		{[]byte{8, 1, 16, 1, 24, 1}, []byte{0, 8, 1, 16, 1, 24, 1}},
		{[]byte{8, 1, 16, 2, 24, 1}, []byte{1, 2, 16, 2}},
		{[]byte{8, 3, 16, 3, 24, 1}, []byte{0, 8, 3, 16, 3, 24, 1}},
		{[]byte{16, 3, 24, 1}, []byte{1, 1}},
		{[]byte{16, 9, 24}, []byte{0, 16, 3, 24, 1}}, // malformed, so not recorded
	} {
		_, _, _ = l.Record(step.encoded, uint32(i+1), nil)
		if got := l.AppendSince(nil, uint32(i), false); !bytes.Equal(got, step.update) {
			t.Errorf("step %d: %v, want %v", i, got, step.update)
		}
	}
}
