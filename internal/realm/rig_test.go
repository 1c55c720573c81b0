package realm_test

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

const (
	tickMs = 50
	window = 2000
	speed  = 5 * motion.Unit
)

// A rig is a realm and its shell. An entity's state is one number, its Outer.
type rig struct {
	*realm.Realm
	cells *grid.Map
	now   int64
	send  func(v *realm.Viewer, packed []byte)
}

// newRig has a wall down x=40.
func newRig() *rig {
	cells, _ := grid.New(4000, 30)
	for y := range int32(30) {
		cells.SetBlocked(grid.Cell{X: 40, Y: y}, true)
	}
	r := &rig{cells: &cells, now: 10_000, send: func(*realm.Viewer, []byte) {}}
	r.Realm = realm.New(realm.Config{
		Rules:  motion.Rules{Window: window, Interval: 100, MaxHeight: 4 * motion.Unit},
		TickMs: tickMs, Tiers: []realm.Tier{{Radius: 12, Period: 1}, {Radius: 36, Period: 20}},
		Hysteresis: 0.1, MaxVisible: 1024, Bytes: 750, Updates: 45, Rewind: 500,
	}, r, &grid.Terrain{Map: &cells}, 4000, 30)
	return r
}

func (r *rig) Encode(buf []byte, e *realm.Entity) ([]byte, bool) {
	return protowire.AppendVarint(append(buf, 1<<3), e.Outer.(uint64)), true
}

func (r *rig) Send(v *realm.Viewer, packed []byte) { r.send(v, packed) }

func (r *rig) Weak(*realm.Viewer) bool { return false }

func (r *rig) spawn(x float64) *realm.Entity {
	e := &realm.Entity{Outer: uint64(0)}
	r.Spawn(e, motion.Point{X: x, Y: 10}, speed, r.now)
	return e
}

func (r *rig) player(x float64) *realm.Entity {
	e := r.spawn(x)
	r.Watch(e)
	r.request(e)
	return e
}

func (r *rig) tick() {
	r.now += tickMs
	r.Tick(r.now)
}

// request sends moves as a client would that knows all that the server does.
func (r *rig) request(e *realm.Entity, moves ...motion.Move) {
	in := worldpack.Input{Generation: 1, Epoch: e.Epoch, First: e.Heard + 1, Moves: moves}
	r.Receive(e.Viewer, in.Append(nil), r.now, r.now)
}

func (r *rig) refusals() (all []motion.Refusal) {
	for _, h := range r.Happenings {
		if h.Kind == realm.Refused {
			all = append(all, h.Refusal)
		}
	}
	r.Happenings = nil
	return all
}

func (r *rig) at(e *realm.Entity) motion.Point { return e.Pose(float64(r.now)).Point }

func spot(x, y float64) motion.Spot { return motion.Round(motion.Point{X: x, Y: y}) }

// A phone is the client's core, 50 ms from the server, with a clock that is off.
type phone struct {
	*avatar.View
	rig      *rig
	entity   *realm.Entity
	clock    avatar.Clock
	skew     float64
	up, down []parcel
}

type parcel struct {
	due    int64
	packed []byte
}

func (r *rig) phone(x float64) *phone {
	p := &phone{rig: r, entity: r.spawn(x)}
	p.restart()
	r.send = func(_ *realm.Viewer, packed []byte) {
		p.down = append(p.down, parcel{r.now + 50, slices.Clone(packed)})
	}
	return p
}

func (p *phone) restart() {
	terms := avatar.Terms{Generation: p.rig.Watch(p.entity), Entity: p.entity.ID, TickMs: tickMs, TierMs: []float64{50, 1000}, Interval: 100, BodyLength: 1}
	p.View, p.clock = avatar.New(terms, &grid.Terrain{Map: p.rig.cells}), avatar.Clock{}
}

func (p *phone) read(atLeast float64) float64 {
	return p.clock.Read(float64(p.rig.now), float64(p.rig.now)+p.skew, atLeast)
}

func (p *phone) run(ms int64) {
	r := p.rig
	for end := r.now + ms; r.now < end; {
		r.now += 10
		for ; len(p.up) > 0 && p.up[0].due <= r.now; p.up = p.up[1:] {
			r.Receive(p.entity.Viewer, p.up[0].packed, r.now, r.now)
		}
		if r.now%tickMs == 0 {
			r.Tick(r.now)
		}
		for ; len(p.down) > 0 && p.down[0].due <= r.now; p.down = p.down[1:] {
			p.Receive(p.down[0].packed, p.read)
		}
		if packed, _ := p.Flush(nil, p.read(math.Inf(-1))); len(packed) > 0 {
			p.up = append(p.up, parcel{r.now + 50, packed})
		}
	}
}
