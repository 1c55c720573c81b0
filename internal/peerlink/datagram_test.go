package peerlink

import (
	"bytes"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/internal/replay"
)

func sealerOf(controlling bool, id byte) (*sealer, *[]Drop) {
	var drops []Drop
	return newSealer(secret, controlling, linkID{id}, func(d Drop) { drops = append(drops, d) }), &drops
}

func opens(s *sealer, sealed []byte) bool {
	_, _, ok := s.open(bytes.Clone(sealed))
	return ok
}

func TestDatagramMatchesItsSpecification(t *testing.T) {
	const want = "060700000000000000010000000000c338609ab1ee9e7647875116b0ed48c200dd32"
	from, _ := sealerOf(true, 7)
	if got := hex.EncodeToString(from.seal(kindData, []byte("hi"))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyThePeersUnalteredDatagramOpensAndOnlyOnce(t *testing.T) {
	from, _ := sealerOf(true, 1)
	to, drops := sealerOf(false, 2)
	sealed := from.seal(kindData, []byte("punch"))
	for i := range sealed {
		altered := bytes.Clone(sealed)
		altered[i] ^= 0x40
		if opens(to, altered) || opens(to, sealed[:i]) {
			t.Fatalf("it opened though altered or cut at byte %d", i)
		}
	}
	stranger := newSealer([32]byte{9}, true, from.id, nil)
	if opens(to, stranger.seal(kindData, nil)) || opens(to, to.seal(kindData, nil)) {
		t.Fatal("another pair's datagram opened, or our own")
	}
	if len(to.senders) != 0 || len(*drops) != 2*len(sealed)+2 {
		t.Fatalf("forgeries left %d senders and %d drops", len(to.senders), len(*drops))
	}
	if *drops = nil; !opens(to, sealed) || opens(to, sealed) {
		t.Fatal("it did not open exactly once")
	}

	late, next := from.seal(kindData, nil), from.seal(kindData, nil)
	farAhead := bytes.Clone(next)
	farAhead[headerSize-1] = 0xff
	if opens(to, farAhead) || !opens(to, next) {
		t.Fatal("a forgery moved the window")
	}
	from.number += replay.Size
	if !opens(to, from.seal(kindData, nil)) || opens(to, late) {
		t.Fatal("the window did not move")
	}
	if !slices.Equal(*drops, []Drop{Duplicate, Forged, Duplicate}) {
		t.Errorf("drops were %v", *drops)
	}
}

func TestEachOfThePeersLinksHasItsOwnKeyAndWindow(t *testing.T) {
	to, drops := sealerOf(false, 0)
	var all [][]byte
	ciphertexts := map[string]bool{}
	for i := range maxSenders {
		from, _ := sealerOf(true, byte(i))
		all = append(all, from.seal(kindData, []byte("the same")))
		if ciphertexts[string(all[i][headerSize:headerSize+9])] = true; !opens(to, all[i]) || len(ciphertexts) != i+1 {
			t.Fatalf("link %d is refused or repeats a key", i)
		}
	}
	oneMore := newSealer(secret, true, linkID{0, 1}, nil)
	if opens(to, all[0]) || opens(to, oneMore.seal(kindData, nil)) || !slices.Equal(*drops, []Drop{Duplicate, TooManyLinks}) {
		t.Errorf("drops were %v", *drops)
	}
}

func FuzzDatagram(f *testing.F) {
	from, _ := sealerOf(true, 1)
	genuine := from.seal(kindData, []byte("punch"))
	f.Add(genuine)
	f.Add(genuine[:overhead])
	f.Fuzz(func(t *testing.T, b []byte) {
		to, _ := sealerOf(false, 2)
		same := bytes.Equal(b, genuine)
		if opens(to, b) != same || opens(to, genuine) == same {
			t.Fatal("a forgery opened or displaced the real one, or that opened twice")
		}
	})
}
