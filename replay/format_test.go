package replay_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func firstFormat(t testing.TB) []byte {
	text := golden.File(t, "v1.hex", func() (text []byte) {
		for _, part := range split(take{}.bytes(t)) {
			for line := range slices.Chunk(part, 48) {
				text = append(hex.AppendEncode(text, line), '\n')
			}
		}
		return text
	})
	return must(hex.DecodeString(strings.Join(strings.Fields(string(text)), "")))
}

// split returns a file's first 8 bytes, and then its chunks.
func split(file []byte) [][]byte {
	parts := [][]byte{file[:8]}
	for file = file[8:]; len(file) >= 10; {
		n := int(min(uint64(binary.LittleEndian.Uint32(file[1:]))+10, uint64(len(file))))
		parts, file = append(parts, file[:n]), file[n:]
	}
	return parts
}

// resealed mends the checksums, as a forger would.
func resealed(parts [][]byte) []byte {
	file, sum := bytes.Clone(parts[0]), crc32.ChecksumIEEE(parts[0])
	for _, c := range parts[1:] {
		c = bytes.Clone(c[:len(c)-4])
		binary.LittleEndian.PutUint32(c[1:], uint32(len(c)-6))
		c[5] = ^(c[0] ^ c[1] ^ c[2] ^ c[3] ^ c[4])
		sum = crc32.Update(sum, crc32.IEEETable, c)
		file = binary.LittleEndian.AppendUint32(append(file, c...), sum)
	}
	return file
}

func TestTheGoldenFilePinsTheFormat(t *testing.T) {
	fresh := take{}.bytes(t)
	r := must(replay.Parse(firstFormat(t)))
	got, want := r.Header, header("m1")
	if got.Description.State.String() != want.Description.State.String() {
		t.Errorf("the state is %v", got.Description.State)
	}
	if got.Description, want.Description = nil, nil; !reflect.DeepEqual(got, want) {
		t.Errorf("header %+v", got)
	}
	for tick := range uint64(100) {
		in, _ := r.Inputs(tick)
		if want := inputsOf(tick); !bytes.Equal(in.Held, want.Held) || !slices.Equal(in.Presence, want.Presence) || !slices.Equal(in.Commands, want.Commands) {
			t.Fatalf("tick %d: %+v", tick, in)
		}
	}
	// DEFLATE may choose other bytes in another Go, and then the checksums differ.
	old, now := split(firstFormat(t)), split(fresh)
	if !slices.EqualFunc(old, now, func(a, b []byte) bool {
		return a[0] == 'K' && b[0] == 'K' || bytes.Equal(a[:len(a)-4], b[:len(b)-4])
	}) {
		t.Error("the writer no longer gives the golden file's chunks")
	}
	if !bytes.Equal(must(r.KeyFrame(79)), must(must(replay.Parse(fresh)).KeyFrame(79))) || !bytes.Equal(resealed(old), firstFormat(t)) {
		t.Error("the key frame or the checksums are not as specified")
	}
}

func TestAnyChangedByteIsNamedAsDamage(t *testing.T) {
	file := firstFormat(t)
	for i := range file {
		changed := bytes.Clone(file)
		changed[i] ^= 1 << (i % 8)
		if _, err := replay.Parse(changed); !errors.Is(err, replay.ErrDamaged) && (i != 7 || !errors.Is(err, replay.ErrVersion)) {
			t.Fatalf("byte %d: %v", i, err)
		}
	}
	if _, err := replay.Parse(append(file, '\n')); !errors.Is(err, replay.ErrDamaged) {
		t.Errorf("an added byte: %v", err)
	}
}

func TestEveryPrefixIsCutShortAndKeepsItsWholeChunks(t *testing.T) {
	file := firstFormat(t)
	var lengths []uint64
	for n := range file {
		r, err := replay.Parse(file[:n])
		if !errors.Is(err, replay.ErrCutShort) || r != nil && r.End != nil {
			t.Fatalf("%d bytes: %v", n, err)
		}
		if r != nil {
			lengths = append(lengths, r.Ticks())
		}
	}
	if got := slices.Compact(lengths); !slices.Equal(got, []uint64{0, 40, 80, 100}) {
		t.Errorf("the prefixes hold %v ticks", got)
	}
}

func TestDroppedSwappedAndSplicedChunksShow(t *testing.T) {
	parts := split(take{}.bytes(t))
	other := split(take{header: func(h *replay.Header) { h.Match = "m2" }}.bytes(t))
	for i := 1; i < len(parts)-1; i++ {
		swapped := slices.Clone(parts)
		swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
		for what, changed := range map[string][][]byte{
			"dropped": slices.Concat(parts[:i], parts[i+1:]), "doubled": slices.Concat(parts[:i+1], parts[i:]),
			"swapped": swapped, "spliced": slices.Concat(parts[:i+1], other[i+1:]),
		} {
			if _, err := replay.Parse(slices.Concat(changed...)); !errors.Is(err, replay.ErrDamaged) {
				t.Errorf("chunk %d %s: %v", i, what, err)
			}
		}
	}
}

func TestAKeyFrameUnpacksToNoMoreThanItDeclares(t *testing.T) {
	var file bytes.Buffer
	w := must(replay.NewWriter(&file, header("bomb")))
	check(t, errors.Join(w.Tick(inputsOf(0)), w.KeyFrame(0, make([]byte, 1<<20)), w.End(replay.End{})))
	parts := split(file.Bytes())
	parts[3] = slices.Concat(parts[3][:7], []byte{50}, parts[3][10:]) // its size took three bytes
	if v := must(replay.Verify(t.Context(), must(replay.Parse(resealed(parts))), duel)); v.Status != replay.Damaged || !strings.Contains(v.Reason, "its 50 bytes") {
		t.Errorf("%+v", v)
	}
}

func TestARefusedRecordChangesNothing(t *testing.T) {
	var file bytes.Buffer
	w := must(replay.NewWriter(&file, header("m")))
	check(t, w.Tick(inputsOf(0)))
	stranger := inputsOf(1)
	stranger.Commands = []sim.Command{{Player: 3}}
	for want, err := range map[string]error{
		"tick 1 is due":          w.Tick(inputsOf(2)),
		"not those of 3 players": w.Tick(&sim.Inputs{Number: 1}),
		"command from player 3":  w.Tick(stranger),
		"a hash is of tick 1":    w.Hash(1, 7),
		"key frame is of tick 5": w.KeyFrame(5, nil),
		"that of player 3":       w.Place(replay.Place{Player: 3}),
		"length in ticks is 9":   w.End(replay.End{Ticks: 9}),
		"the reason is 5000":     w.End(replay.End{Abort: strings.Repeat("x", 5000)}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	check(t, w.End(replay.End{Abort: "left"}))
	if r := must(replay.Parse(file.Bytes())); r.Ticks() != 1 || r.End.Abort != "left" || w.Tick(inputsOf(1)) == nil {
		t.Errorf("%d ticks, end %+v", r.Ticks(), r.End)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(firstFormat(f))
	f.Add(take{header: func(h *replay.Header) { h.FirstTick = 85 }}.bytes(f))
	honest := take{}.replay(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := replay.Parse(data)
		if errors.Is(err, replay.ErrDamaged) && len(data) >= 8 { // get past the checksums
			r, err = replay.Parse(resealed(split(data)))
		}
		if err == nil && r.End == nil {
			t.Fatal("a whole replay has no end")
		}
		if r == nil || r.Ticks()-r.Header.FirstTick > 1000 {
			return
		}
		check(t, replay.Export(t.Context(), io.Discard, r, nil))
		if d, _ := replay.Diff(r, r); d != nil {
			t.Fatalf("it differs from itself: %v", d)
		}
		_, _ = replay.Diff(r, honest)
		if v, _ := replay.Verify(t.Context(), r, duel); err != nil && v.Status == replay.Verified {
			t.Fatalf("verified despite %v", err)
		}
		if p, err := replay.NewPlayback(r, duel); err == nil {
			_, _ = p.Seek(r.Ticks()), p.Seek(r.Ticks()/2)
		}
	})
}
