package latest

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

func keyed(class wire.Class, key, stamp uint64) *frame.Message {
	return &frame.Message{ID: 0x01000103, Class: class, Seat: 1, Keyed: true, Key: key, Stamp: stamp}
}

func wantPass(t *testing.T, f *Filter, m *frame.Message, want drop.Reason) {
	t.Helper()
	if got := f.Pass(m); got != want {
		t.Fatalf("key %d, stamp %d: got %q, want %q", m.Key, m.Stamp, got, want)
	}
}

func TestFullFilterForgetsRealtimeWithoutLettingOldValuesIn(t *testing.T) {
	var f Filter
	for n := range uint64(maxSlots + 1) {
		wantPass(t, &f, keyed(wire.Realtime, n, n+2), "")
	}
	wantPass(t, &f, keyed(wire.Realtime, 0, 1), drop.Stale)
	wantPass(t, &f, keyed(wire.Realtime, 0, 2*maxSlots), "")
	if len(f.realtime) != 2 {
		t.Errorf("%d slots are held", len(f.realtime))
	}
}

func TestFullFilterRefusesNewSoftSlotsUntilASeatEnds(t *testing.T) {
	var f Filter
	for n := range uint64(maxSlots) {
		wantPass(t, &f, keyed(wire.Soft, n, 1), "")
	}
	wantPass(t, &f, keyed(wire.Soft, maxSlots, 1), drop.TooManyKeys)
	wantPass(t, &f, keyed(wire.Soft, 0, 2), "")
	f.ForgetSeat(1)
	wantPass(t, &f, keyed(wire.Soft, maxSlots, 1), "")
}

func TestRealtimeExpiresInTheQueue(t *testing.T) {
	var drops []drop.Reason
	s := Sender{Dropped: func(reason drop.Reason) { drops = append(drops, reason) }}
	_ = s.Put(keyed(wire.Realtime, 0, 1), 0)
	if s.Peek(maxAge-1) == nil || s.Peek(maxAge) != nil || s.Size() != 0 || !slices.Equal(drops, []drop.Reason{drop.Expired}) {
		t.Errorf("%d bytes are left, and the drops are %v", s.Size(), drops)
	}
}

func TestSoftIsResentEverMoreSlowlyUntilItsOwnStampIsSettled(t *testing.T) {
	const ms = time.Millisecond
	s := Sender{Dropped: func(drop.Reason) {}}
	now := time.Hour
	_, _ = s.Put(keyed(wire.Soft, 0, 1), now), s.Put(keyed(wire.Soft, 0, 2), now)
	s.Settled(binary.AppendUvarint(nil, 1))
	for _, want := range []time.Duration{400 * ms, 800 * ms, 1600 * ms, 3200 * ms, 4000 * ms, 4000 * ms} {
		next := s.Release(50*ms, 100*ms, now)
		if s.Peek(now) == nil || next-now != want {
			t.Fatalf("the next is due in %v, want %v", next-now, want)
		}
		s.Pop()
		now = next
	}
	s.Settled(binary.AppendUvarint(nil, 2))
	if s.Release(50*ms, 100*ms, now) != never || s.Waiting() || s.Size() != 0 {
		t.Error("a settled message is still held")
	}
}

func TestAnUnsealedCopyDisplacesNoSealedMessage(t *testing.T) {
	for _, hasKey := range []bool{true, false} {
		var f Filter
		forged, real := keyed(wire.Realtime, 1, 1<<40), keyed(wire.Realtime, 1, 1)
		forged.Keyed, real.Keyed, real.Sealed = hasKey, hasKey, true
		wantPass(t, &f, forged, "")
		wantPass(t, &f, real, "")
	}
}
