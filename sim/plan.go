package sim

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strconv"
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/evenstep/evenstep/sim/internal/plan"
)

const (
	// MaxEncodedSize is the longest encoding that Decode accepts, in bytes.
	MaxEncodedSize = 64 << 20
	// MaxDifferences is the most that Diff reports.
	MaxDifferences = 64
)

// An encoding starts with this header; the state's fields follow.
//
//	0  1 byte   encodingVersion
//	1  8 bytes  the layout's hash, little endian
const (
	encodingVersion = 1
	headerSize      = 9
)

// A Plan snapshots, hashes, encodes and compares values of the plain type T.
// Goroutines may share one. A nil slice and an empty one are the same to it.
type Plan[T any] struct {
	root   *plan.Node
	layout uint64
	spare  atomic.Pointer[[]byte] // Hash's buffer, while no call has it
}

// NewPlan inspects T. It refuses floats, maps, pointers, interfaces, bare int
// and uint, types that contain themselves and nesting deeper than 32, and the
// error names the field.
func NewPlan[T any]() (*Plan[T], error) {
	root, err := plan.Compile(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return &Plan[T]{root: root, layout: layoutOf(root).Hash()}, nil
}

// Snapshot makes snapshot a deep copy of state. It reuses all of the memory
// that snapshot has, so nothing else may write to it: to copy into a value
// that is stepped or edited, use Restore.
func (p *Plan[T]) Snapshot(snapshot, state *T) {
	p.root.Copy(unsafe.Pointer(snapshot), unsafe.Pointer(state), false)
}

// Restore makes state a deep copy of snapshot, reusing the memory of its slices.
func (p *Plan[T]) Restore(state, snapshot *T) {
	p.root.Copy(unsafe.Pointer(state), unsafe.Pointer(snapshot), true)
}

// Hash returns the 64-bit XXH3 of the state's encoding, which is the same on
// every machine. It finds accidents; it is not a cryptographic hash.
func (p *Plan[T]) Hash(state *T) uint64 {
	buf := p.spare.Swap(nil)
	if buf == nil {
		buf = new([]byte)
	}
	*buf = p.Encode((*buf)[:0], state)
	sum := xxh3.Hash(*buf)
	p.spare.Store(buf)
	return sum
}

// Encode appends the state's portable encoding to buf.
func (p *Plan[T]) Encode(buf []byte, state *T) []byte {
	buf = binary.LittleEndian.AppendUint64(append(buf, encodingVersion), p.layout)
	return p.root.Append(buf, unsafe.Pointer(state))
}

// Decode replaces state with what Encode wrote, and keeps no reference to
// data. After an error state is unchanged. It checks the form of the data, and
// cannot know whether the game could have reached such a state.
func (p *Plan[T]) Decode(state *T, data []byte) error {
	switch {
	case len(data) < headerSize:
		return errors.New("sim: the encoded state is shorter than its header")
	case len(data) > MaxEncodedSize:
		return errors.New("sim: the encoded state is larger than " + strconv.Itoa(MaxEncodedSize) + " bytes")
	case data[0] != encodingVersion:
		return errors.New("sim: the state is in version " + strconv.Itoa(int(data[0])) +
			" of the encoding, and this build reads version " + strconv.Itoa(encodingVersion))
	case binary.LittleEndian.Uint64(data[1:]) != p.layout:
		return errors.New("sim: the state was encoded with other fields than " + p.root.Type.String() +
			" has; load it with the build that saved it")
	}
	return p.root.Decode(unsafe.Pointer(state), data[headerSize:])
}

// A Difference is a field on which two states disagree, with its value in each.
type Difference struct{ Field, A, B string }

// String returns a line such as "Fighters[2].HP: 40 vs 55".
func (d Difference) String() string { return d.Field + ": " + d.A + " vs " + d.B }

// Diff returns the first MaxDifferences fields that differ, in the order of
// their declaration. It returns none exactly when the encodings are equal.
func (p *Plan[T]) Diff(a, b *T) []Difference {
	var all []Difference
	for _, d := range p.root.Diff(unsafe.Pointer(a), unsafe.Pointer(b), MaxDifferences) {
		all = append(all, Difference(d))
	}
	return all
}

// Layout describes T's encoding.
func (p *Plan[T]) Layout() Layout { return layoutOf(p.root) }
