package compress

import (
	"bytes"
	stdzlib "compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

var codecs = []Codec{LZ4, Zstd, Zlib, Snappy}

func eachCodec(t *testing.T, test func(*testing.T, Codec)) {
	for _, c := range codecs {
		t.Run(c.String(), func(t *testing.T) { test(t, c) })
	}
}

// text returns n bytes that every codec can shrink.
func text(n int) []byte {
	var b []byte
	for i := 0; len(b) < n; i++ {
		b = fmt.Appendf(b, "sword sword sword sword sword sword sword %d ", i*i)
	}
	return b[:n]
}

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func pack(t testing.TB, c Codec, body []byte) []byte {
	t.Helper()
	packed, ok := c.Append(nil, body)
	if !ok {
		t.Fatalf("%v did not shrink %d bytes", c, len(body))
	}
	return packed
}

func stating(length uint64, data []byte) []byte {
	return append(binary.AppendUvarint(nil, length), data...)
}

func unprefixed(packed []byte) []byte {
	_, n := binary.Uvarint(packed)
	return packed[n:]
}

func roundTrip(t *testing.T, c Codec, body []byte) {
	packed, ok := c.Append([]byte("head"), body)
	if !ok || string(packed[:4]) != "head" || len(packed)-4 >= len(body) {
		t.Errorf("Append of %d bytes gave %d, %v", len(body), len(packed)-4, ok)
		return
	}
	got, err := c.Inflate([]byte("head"), packed[4:], len(body))
	if err != nil || string(got) != "head"+string(body) {
		t.Errorf("Inflate of %d bytes gave %d, %v", len(body), len(got)-4, err)
	}
}

func TestNamesAndNumbersAreThoseOfTheProtocol(t *testing.T) {
	for name, want := range map[string]Codec{"lz4": 1, "zstd": 2, "zlib": 3, "snappy": 4} {
		if got, ok := Parse(name); !ok || got != want || got.String() != name {
			t.Errorf("Parse(%q) = %v, %v", name, got, ok)
		}
	}
	for _, name := range []string{"", "none", "LZ4", "gzip"} {
		if _, ok := Parse(name); ok {
			t.Errorf("Parse accepted %q", name)
		}
	}
}

func TestBodiesComeBack(t *testing.T) {
	eachCodec(t, func(t *testing.T, c Codec) {
		var wg sync.WaitGroup
		for _, n := range []int{200, 257, 1200, 1 << 16, 1<<16 + 1, 1 << 17, maxScratch + 1} {
			wg.Go(func() { roundTrip(t, c, text(n)) })
		}
		wg.Wait()
	})
}

func TestPooledStateCrossesSynctestBubbles(t *testing.T) {
	runtime.GC() // twice, to empty the pools
	runtime.GC()
	eachCodec(t, func(t *testing.T, c Codec) {
		for _, body := range [][]byte{text(500), text(300_000)} {
			for range 2 {
				synctest.Test(t, func(t *testing.T) { roundTrip(t, c, body) })
			}
			roundTrip(t, c, body)
		}
	})
}

func TestWhatDoesNotShrinkIsLeftAlone(t *testing.T) {
	eachCodec(t, func(t *testing.T, c Codec) {
		for _, n := range []int{0, 1, 64, 5000} {
			if got, ok := c.Append([]byte("head"), noise(n)); ok || string(got) != "head" {
				t.Errorf("%d bytes of noise gave %d, %v", n, len(got), ok)
			}
		}
	})
}

func TestABodyCanBePackedInPlace(t *testing.T) {
	eachCodec(t, func(t *testing.T, c Codec) {
		body := text(1000)
		packed, _ := c.Append(body[:0], body)
		if got, err := c.Inflate(nil, packed, 1000); err != nil || !bytes.Equal(got, text(1000)) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestUnknownCodecsAreRefused(t *testing.T) {
	for _, c := range []Codec{None, 5, 255} {
		if _, ok := c.Append(nil, text(1000)); ok {
			t.Errorf("%v compressed", c)
		}
		if _, err := c.Inflate(nil, pack(t, LZ4, text(1000)), 1000); err != ErrUnknown {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestDamagedBodiesAreRefused(t *testing.T) {
	eachCodec(t, func(t *testing.T, c Codec) {
		packed := pack(t, c, text(1000))
		data := unprefixed(packed)
		cases := map[string][]byte{
			"stated too short": stating(999, data),
			"stated too long":  stating(1001, data),
			"stated empty":     stating(0, data),
			"trailing byte":    append(slices.Clone(packed), 0),
			"two in a row":     stating(2000, slices.Concat(data, data)),
			"endless varint":   bytes.Repeat([]byte{0xFF}, 11),
		}
		for n := range packed {
			cases[fmt.Sprint("cut at ", n)] = packed[:n]
		}
		for name, bad := range cases {
			if got, err := c.Inflate([]byte("head"), bad, 4000); err != ErrCorrupt || string(got) != "head" {
				t.Errorf("%s: got %d bytes, %v", name, len(got), err)
			}
		}
		roundTrip(t, c, text(1000))
	})
}

func TestZlibIsThatOfTheStandardLibrary(t *testing.T) {
	body := text(1000)
	r, err := stdzlib.NewReader(bytes.NewReader(unprefixed(pack(t, Zlib, body))))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, body) {
		t.Errorf("it read %q, %v", got, err)
	}

	var theirs sink
	packed := stating(1000, theirs.collect(nil, stdzlib.NewWriter(&theirs), body))
	if got, err := Zlib.Inflate(nil, packed, 1000); err != nil || !bytes.Equal(got, body) {
		t.Errorf("we read %q, %v", got, err)
	}
	packed[len(packed)-1]++
	if _, err := Zlib.Inflate(nil, packed, 1000); err != ErrCorrupt {
		t.Errorf("a wrong checksum gave %v", err)
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

const (
	bombSize  = 16 << 20
	bombLimit = 64 << 10
	// bombBudget is the limit and a decoder's working space.
	bombBudget = 1 << 20
)

func TestBombsAreRefusedInBoundedMemory(t *testing.T) {
	zeros := make([]byte, bombSize)
	eachCodec(t, func(t *testing.T, c Codec) {
		honest := pack(t, c, zeros)
		for _, packed := range [][]byte{honest, stating(bombLimit+1, nil), stating(math.MaxUint64, nil)} {
			var err error
			allocs := testing.AllocsPerRun(10, func() { _, err = c.Inflate(nil, packed, bombLimit) })
			if err != ErrTooLarge || allocs != 0 {
				t.Errorf("over the limit: %v after %v allocations", err, allocs)
			}
		}
		var err error
		lying := stating(bombLimit, unprefixed(honest))
		if n := allocated(func() { _, err = c.Inflate(nil, lying, bombLimit) }); err != ErrCorrupt || n > bombBudget {
			t.Errorf("understated: %v after %d bytes", err, n)
		}
	})
}

// zstdRuns returns a frame that states no length, claims a window of
// 1<<windowLog, and holds runs of size zeros each.
func zstdRuns(windowLog byte, runs, size int) []byte {
	frame := []byte{0x28, 0xB5, 0x2F, 0xFD, 0, (windowLog - 10) << 3}
	for i := range runs {
		header := size<<3 | 1<<1
		if i == runs-1 {
			header |= 1
		}
		frame = append(frame, byte(header), byte(header>>8), byte(header>>16), 0)
	}
	return frame
}

func TestAZstdWindowCostsNothing(t *testing.T) {
	for _, tt := range []struct {
		name  string
		frame []byte
		want  error
	}{
		{"256 MiB window", zstdRuns(28, 1, bombLimit), nil},
		{"256 MiB window, filled", zstdRuns(28, 2048, 128<<10), ErrCorrupt},
		{"2 TiB window", zstdRuns(41, 1, bombLimit), ErrCorrupt},
	} {
		var err error
		packed := stating(bombLimit, tt.frame)
		if n := allocated(func() { _, err = Zstd.Inflate(nil, packed, bombLimit) }); err != tt.want || n > bombBudget {
			t.Errorf("%s: %v after %d bytes", tt.name, err, n)
		}
	}
}

func FuzzInflate(f *testing.F) {
	for _, c := range codecs {
		f.Add(uint8(c), pack(f, c, text(300)))
	}
	f.Add(uint8(Zstd), stating(200, zstdRuns(20, 2, 100)))
	f.Fuzz(func(t *testing.T, codec uint8, data []byte) {
		const limit = 4096
		c := Codec(codec % 6)
		// What was in a recycled buffer must never show through.
		clean, err := c.Inflate(nil, data, limit)
		dirty, dirtyErr := c.Inflate(bytes.Repeat([]byte{0xAA}, limit+1)[:1], data, limit)
		if err != dirtyErr || dirty[0] != 0xAA || !bytes.Equal(clean, dirty[1:]) {
			t.Fatalf("%x, %v in a new buffer, but %x, %v in a used one", clean, err, dirty[1:], dirtyErr)
		}
		if stated, _ := binary.Uvarint(data); err == nil && (uint64(len(clean)) != stated || stated > limit) {
			t.Fatalf("%d bytes, stated as %d", len(clean), stated)
		}
		if _, ok := c.Append(nil, data); ok {
			roundTrip(t, c, data)
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	body := text(1024)
	for _, c := range codecs {
		b.Run(c.String(), func(b *testing.B) {
			var packed, out []byte
			for b.Loop() {
				packed, _ = c.Append(packed[:0], body)
				out, _ = c.Inflate(out[:0], packed, len(body))
			}
			b.ReportMetric(float64(len(packed)), "packed-bytes")
		})
	}
}
