package sim_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

func planOf[T any](t testing.TB) *sim.Plan[T] {
	t.Helper()
	p, err := sim.NewPlan[T]()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

type fighter struct {
	Alive bool
	HP    int32
	Name  string
	Path  []int16
}

type arena struct {
	Round    uint8
	Speed    fixed.Num
	Fighters []fighter
}

// odd has runs of 3, 7, 23 and 53 bytes, which take every width of move.
type odd struct {
	A [3]uint8
	B uint32
	C [3]int8
	D [2]int64
	E [7]uint8
	F uint64
	G [45]uint8
}

type everything struct {
	Arena  arena
	Bodies []body
	Odd    []odd
	Fixed  [5]body
	Teams  [2]fighter
	Nested [][]string
	Empty  struct{}
	Last   uint16
}

// slowEncode is the encoding as the manual states it.
func slowEncode(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			b = slowEncode(b, v.Field(i))
		}
	case reflect.String, reflect.Slice:
		b = binary.LittleEndian.AppendUint32(b, uint32(v.Len()))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			b = slowEncode(b, v.Index(i))
		}
	default:
		b, _ = binary.Append(b, binary.LittleEndian, v.Interface())
	}
	return b
}

func TestEveryOperationAgreesWithTheStatedEncoding(t *testing.T) {
	plan, values := planOf[everything](t), rapid.Make[everything]()
	rapid.Check(t, func(t *rapid.T) {
		state, other := values.Draw(t, "state"), values.Draw(t, "other")
		want, encoded := slowEncode(nil, reflect.ValueOf(state)), plan.Encode(nil, &state)
		if !bytes.Equal(encoded[9:], want) {
			t.Fatalf("encoded\n%x, want\n%x", encoded[9:], want)
		}
		same := bytes.Equal(want, slowEncode(nil, reflect.ValueOf(other)))
		if (len(plan.Diff(&state, &other)) == 0) != same || (plan.Hash(&state) == plan.Hash(&other)) != same {
			t.Fatalf("Diff or Hash disagrees that equality is %v", same)
		}
		var snapshot, restored, decoded everything
		for _, dst := range []*everything{&snapshot, &restored, &decoded} {
			plan.Snapshot(dst, &other)
		}
		plan.Snapshot(&snapshot, &state)
		plan.Restore(&restored, &snapshot)
		if err := plan.Decode(&decoded, encoded); err != nil {
			t.Fatal(err)
		}
		// A shallow copy would follow these.
		plan.Restore(&state, &other)
		clear(encoded)
		for i, got := range []everything{snapshot, restored, decoded} {
			if !bytes.Equal(slowEncode(nil, reflect.ValueOf(got)), want) {
				t.Fatalf("copy %d is %+v", i, got)
			}
		}
	})
}

func TestPaddingIsNeverHashedInRowsOfAnyLength(t *testing.T) {
	plan, r := planOf[[]odd](t), sim.NewRand(1)
	for n := 1; n < 300; n++ {
		row := make([]odd, n)
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&row[0])), n*int(unsafe.Sizeof(odd{})))
		for i := range raw {
			raw[i] = byte(r.Uint64())
		}
		clean := make([]odd, n)
		for i, o := range row {
			c := &clean[i]
			c.A, c.B, c.C, c.D, c.E, c.F, c.G = o.A, o.B, o.C, o.D, o.E, o.F, o.G
		}
		want, _ := binary.Append(nil, binary.LittleEndian, clean[n-1])
		if plan.Hash(&row) != plan.Hash(&clean) || !bytes.HasSuffix(plan.Encode(nil, &row), want) {
			t.Fatalf("a row of %d depends on its padding", n)
		}
	}
}

func sample() *arena {
	return &arena{7, fixed.One, []fighter{{true, -2, "Io", []int16{1, -1}}, {}, {HP: 40}}}
}

func TestTheEncodingAndItsHashAreFrozen(t *testing.T) {
	plan := planOf[arena](t)
	const layout = "{Round uint8; Speed int64; Fighters []{Alive bool; HP int32; Name string; Path []int16}}"
	if got := plan.Layout().String(); got != layout {
		t.Errorf("layout %s", got)
	}
	want := "01" + "c20cb004178ced26" + "07" + "0000000001000000" + "03000000" +
		"01" + "feffffff" + "02000000496f" + "020000000100ffff" +
		"00" + "00000000" + "00000000" + "00000000" +
		"00" + "28000000" + "00000000" + "00000000"
	if got := hex.EncodeToString(plan.Encode(nil, sample())); got != want {
		t.Errorf("encoding %s", got)
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if got := plan.Hash(sample()); got != 0x7c6605a3278447a5 {
				t.Errorf("hash %#x", got)
			}
		})
	}
	wg.Wait()
}

func refusal[T any]() error {
	_, err := sim.NewPlan[T]()
	return err
}

type holder[T any] struct{ Items []struct{ Bad T } }

type tree struct{ Children []tree }

type eight[T any] [1][1][1][1][1][1][1][1]T

func TestWhatIsNotPlainIsRefusedByName(t *testing.T) {
	for want, err := range map[string]error{
		".Items[].Bad is float32, which differs between CPUs; use fixed.Num": refusal[holder[float32]](),
		".Items[].Bad[] is float64":             refusal[holder[[2]float64]](),
		".Items[].Bad is int, whose width":      refusal[holder[int]](),
		".Items[].Bad is uint, whose width":     refusal[holder[uint]](),
		".Items[].Bad is map[int8]bool, a map":  refusal[holder[map[int8]bool]](),
		".Items[].Bad is *int32, a pointer":     refusal[holder[*int32]](),
		".Items[].Bad is error, an interface":   refusal[holder[error]](),
		".Items[].Bad is func(), which is not":  refusal[holder[func()]](),
		".Items is a slice of elements without": refusal[holder[struct{}]](),
		"tree.Children[] contains itself":       refusal[tree](),
		"is nested more than 32 deep":           refusal[eight[eight[eight[eight[bool]]]]](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDiffNamesFields(t *testing.T) {
	a, b := sample(), sample()
	b.Speed, b.Fighters[2].HP = fixed.One*3/2, 55
	b.Fighters[0] = fighter{false, -2, "Jo", []int16{2}}
	var got []string
	for _, d := range planOf[arena](t).Diff(a, b) {
		got = append(got, d.String())
	}
	want := []string{
		"Speed: 1 vs 1.5", "Fighters[0].Alive: true vs false", `Fighters[0].Name: "Io" vs "Jo"`,
		"Fighters[0].Path: length 2 vs length 1", "Fighters[0].Path[0]: 1 vs 2", "Fighters[2].HP: 40 vs 55",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if n := len(planOf[[]byte](t).Diff(new(make([]byte, 99)), new(bytes.Repeat([]byte{1}, 99)))); n != sim.MaxDifferences {
		t.Errorf("%d differences", n)
	}
}

func TestRestoreIsNotFooledByTheTwinThatARemovalLeaves(t *testing.T) {
	plan := planOf[[][]int32](t)
	state, snapshot := [][]int32{{1}, {2}, {3}}, new([][]int32)
	plan.Snapshot(snapshot, &state)
	state = append(state[:0], state[1:]...)
	plan.Restore(&state, snapshot)
	if d := plan.Diff(&state, snapshot); d != nil {
		t.Errorf("after Restore: %v", d)
	}
	state = append(state[:0], state[1:]...)
	if err := plan.Decode(&state, plan.Encode(nil, snapshot)); err != nil || plan.Diff(&state, snapshot) != nil {
		t.Errorf("after Decode: %v, %v", state, err)
	}
}

func TestBadEncodingsAreRefusedAndChangeNothing(t *testing.T) {
	plan := planOf[arena](t)
	good := plan.Encode(nil, sample())
	with := func(at int, b ...byte) []byte { return slices.Concat(good[:at], b, good[min(at+len(b), len(good)):]) }
	refuse := func(data []byte, want string) {
		t.Helper()
		state := arena{Round: 1}
		if err := plan.Decode(&state, data); err == nil || !strings.Contains(err.Error(), want) || !reflect.DeepEqual(state, arena{Round: 1}) {
			t.Errorf("got %v and %v, want %q", err, state, want)
		}
	}
	for n := range good {
		refuse(good[:n], "")
	}
	refuse(make([]byte, sim.MaxEncodedSize+1), "larger than")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	refuse(with(0, 2), "version 2 of the encoding")
	refuse(with(1, ^good[1]), "other fields")
	refuse(with(18, 255, 255, 255, 255), "arena.Fighters claims a length of 4294967295")
	refuse(with(22, 2), "Fighters[0].Alive is 2")
	refuse(with(27, 0, 0, 0, 8), "Fighters[0].Name claims")
	refuse(with(33, 0, 0, 0, 128), "Fighters[0].Path claims")
	refuse(with(len(good), 0), "followed by 1 more")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("refusing took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

// kit has every container, so that the fuzzer also reaches their insides.
type kit struct {
	Arena  arena
	Scores sim.Map[uint8, int8]
	Shots  sim.Pool[int8]
	Later  sim.Timers[int8]
	Clock  sim.Clock
	Move   sim.Timeline
}

func (k *kit) use() {
	for key := range k.Scores.All() {
		k.Scores.Delete(key + 1)
		k.Scores.Set(key+100, 1)
	}
	for i := range uint8(5) {
		k.Scores.Set(i, 1)
		k.Shots.Add(1)
		k.Later.Every(int32(i), 1)
	}
	for h := range k.Shots.All() {
		k.Shots.Remove(h)
	}
	k.Later.Advance(1)
	for id := range k.Later.Due() {
		k.Later.Cancel(id)
	}
	k.Move.Advance(k.Clock.Step())
	for range k.Move.Cues([]sim.Cue{{Frame: 1}}) {
		k.Clock.SetSpeed(1, 2, 3)
	}
}

func FuzzDecode(f *testing.F) {
	plan, seed := planOf[kit](f), kit{Arena: *sample()}
	f.Add(plan.Encode(nil, new(kit)))
	seed.use()
	f.Add(plan.Encode(nil, &seed))
	f.Fuzz(func(t *testing.T, data []byte) {
		var k kit
		if plan.Decode(&k, data) != nil {
			return
		}
		if again := plan.Encode(nil, &k); !bytes.Equal(again, data) {
			t.Fatalf("accepted %x, which encodes as %x", data, again)
		}
		k.use()
	})
}
