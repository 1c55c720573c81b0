// Package handpacked relays players' poses in a body that is packed by hand
// with package bits: 7 bytes for a player who only stands or walks.
package handpacked

import (
	"math"

	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/wire/bits"
)

// A Pose is where a player is and what others see of it.
type Pose struct {
	Seat      uint64  // whose it is; the server fills it in
	X, Y      float64 // metres from the middle of the field
	Heading   float64 // radians, from -π to π
	Crouching bool
	Weapon    uint8  // 0 for none, else 1 to 31
	Shout     string // shown above the player's head
}

// The layout. Both ends must agree on it.
var (
	ground  = bits.Axis{Min: -500, Max: 500, Step: 1.0 / 64}             // 16 bits
	compass = bits.Axis{Min: -math.Pi, Max: math.Pi, Step: math.Pi / 90} // 8 bits
)

const (
	weaponBits = 5
	maxShout   = 40 // bytes
)

// The flags of the mask.
const (
	hasWeapon = iota
	hasShout
	flagCount
)

// The Raw codec leaves the body to AppendBinary and UnmarshalBinary.
var poseType = wire.Type{ID: 0x03000103, Name: "Pose", Class: wire.Soft, Codec: wire.Raw()}

// WireType returns the message's id and how it travels.
func (*Pose) WireType() *wire.Type { return &poseType }

// WireKey lets a pose replace only older ones of the same player.
func (p *Pose) WireKey() uint64 { return p.Seat }

// AppendBinary appends the body to dst.
func (p *Pose) AppendBinary(dst []byte) ([]byte, error) {
	w := bits.NewWriter(dst)
	w.Uvarint(p.Seat)
	w.Coord(p.X, ground)
	w.Coord(p.Y, ground)
	w.Coord(p.Heading, compass)
	w.Bool(p.Crouching)
	mask := w.Mask(p.Weapon != 0, p.Shout != "")
	if mask.Has(hasWeapon) {
		w.Uint(uint64(p.Weapon), weaponBits)
	}
	if mask.Has(hasShout) {
		w.Text(p.Shout, maxShout)
	}
	return w.Finish()
}

// UnmarshalBinary fills the zero Pose p from body.
func (p *Pose) UnmarshalBinary(body []byte) error {
	r := bits.NewReader(body)
	p.Seat = r.Uvarint()
	p.X = r.Coord(ground)
	p.Y = r.Coord(ground)
	p.Heading = r.Coord(compass)
	p.Crouching = r.Bool()
	mask := r.Mask(flagCount)
	if mask.Has(hasWeapon) {
		p.Weapon = uint8(r.Uint(weaponBits))
	}
	if mask.Has(hasShout) {
		p.Shout = r.Text(maxShout)
	}
	return r.Finish()
}
