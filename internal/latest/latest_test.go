package latest

import (
	"encoding/binary"
	"math/rand/v2"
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

func TestFilterRemembersEverySlotWhicheverCameLast(t *testing.T) {
	var f Filter
	random, newest := rand.New(rand.NewPCG(1, 1)), map[uint64]uint64{}
	for n := range uint64(2000) {
		key, stamp, want := random.Uint64N(3), 1+n+random.Uint64N(8), drop.Stale
		if stamp > newest[key] {
			newest[key], want = stamp, ""
		}
		wantPass(t, &f, keyed(wire.Realtime, key, stamp), want)
		if n%100 == 0 {
			f.ForgetSeat(1)
			clear(newest)
		}
	}
}

func TestAWaitingMessageIsReplacedWhereverItStands(t *testing.T) {
	var q Queue
	var keys []uint64
	random := rand.New(rand.NewPCG(1, 1))
	for n := range uint64(2000) {
		if len(keys) > 0 && random.IntN(2) == 0 {
			if got := q.Front().slot.Key; got != keys[0] {
				t.Fatalf("step %d: key %d is in front, want %d", n, got, keys[0])
			}
			q.Pop()
			keys = keys[1:]
			continue
		}
		key := random.Uint64N(3)
		waits := slices.Contains(keys, key)
		if q.Put(keyed(wire.Realtime, key, n+1), 0) != waits {
			t.Fatalf("step %d: key %d, with %v waiting", n, key, keys)
		}
		if !waits {
			keys = append(keys, key)
		}
	}
}
