package view

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/internal/vectors"
)

type golden struct {
	Name                  string
	Before, Update, After vectors.Hex
}

func TestGoldenUpdates(t *testing.T) {
	for _, v := range vectors.Load[golden](t, "views") {
		if got, err := AppendChange(nil, v.Before, v.After); err != nil || !bytes.Equal(got, v.Update) {
			t.Errorf("%s: update %x, %v; want %x", v.Name, got, err, v.Update)
		}
		if got, err := Apply(v.Before, v.Update); err != nil || !bytes.Equal(got, v.After) {
			t.Errorf("%s: applied %x, %v; want %x", v.Name, got, err, v.After)
		}
	}
}

func TestAChainOfUpdatesTracksTheView(t *testing.T) {
	word := rapid.SampledFrom([]string{"", "a", "a much longer word"})
	rapid.Check(t, func(t *rapid.T) {
		var published, held []byte
		for range 10 {
			want := &descriptorpb.FileDescriptorProto{
				Name: rapid.Ptr(word, true).Draw(t, "name"), Dependency: rapid.SliceOfN(word, 0, 3).Draw(t, "list"),
				Syntax: rapid.Ptr(word, true).Draw(t, "syntax"),
			}
			if rapid.Bool().Draw(t, "nested") {
				want.Options = &descriptorpb.FileOptions{GoPackage: rapid.Ptr(word, true).Draw(t, "inner")}
			}
			next, _ := proto.Marshal(want)
			update, err := AppendChange(nil, published, next)
			if err != nil || len(update) > len(next)+1 || (len(update) == 0) != bytes.Equal(published, next) {
				t.Fatalf("update %x, %v from %x to %x", update, err, published, next)
			}
			if published = next; len(update) > 0 {
				held, err = Apply(held, update)
			}
			got := new(descriptorpb.FileDescriptorProto)
			if err != nil || proto.Unmarshal(held, got) != nil || !proto.Equal(got, want) {
				t.Fatalf("holding %v (%v), want %v", got, err, want)
			}
		}
	})
}

func FuzzApply(f *testing.F) {
	for _, v := range vectors.Load[golden](f, "views") {
		f.Add([]byte(v.Before), []byte(v.Update))
	}
	f.Fuzz(func(t *testing.T, before, update []byte) {
		if after, _ := Apply(before, update); len(after) > len(before)+len(update) {
			t.Fatalf("%d and %d bytes became %d", len(before), len(update), len(after))
		}
	})
}
